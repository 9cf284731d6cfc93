tags: [symbolic, text]
sizes:
  small: {args: ["2"]}
