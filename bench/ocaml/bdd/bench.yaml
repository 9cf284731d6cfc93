tags: [solver, symbolic]
sizes:
  small: {args: ["4"]}
