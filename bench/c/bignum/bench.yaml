tags: [arithmetic]
sizes:
  small: {args: ["300"]}
