tags: [exceptions, solver]
sizes:
  small: {args: ["1"]}
