tags: [pointers]
sizes:
  small: {args: ["500"]}
