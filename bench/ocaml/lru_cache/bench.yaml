tags: [default, mutation]
sizes:
  small: {args: ["3000"]}
