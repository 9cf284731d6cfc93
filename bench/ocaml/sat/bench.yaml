tags: [solver, mutation]
sizes:
  small: {args: ["30"]}
