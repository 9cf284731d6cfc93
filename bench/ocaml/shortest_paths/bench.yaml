tags: [graph]
sizes:
  small: {args: ["12"]}
