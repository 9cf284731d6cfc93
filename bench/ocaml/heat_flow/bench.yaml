tags: [float]
sizes:
  small: {args: ["10"]}
