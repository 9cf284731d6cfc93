tags: [default, float]
sizes:
  small: {args: ["3"]}
