tags: [objects, mutation]
sizes:
  small: {args: ["4"]}
