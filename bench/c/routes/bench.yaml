tags: [pointers]
sizes:
  small: {args: ["3"]}
