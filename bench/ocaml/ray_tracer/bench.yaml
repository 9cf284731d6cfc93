tags: [float]
sizes:
  small: {args: ["8"]}
