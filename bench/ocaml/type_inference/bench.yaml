tags: [symbolic]
sizes:
  small: {args: ["3"]}
