tags: [pointers]
sizes:
  small: {args: ["1"]}
