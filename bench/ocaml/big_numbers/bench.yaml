tags: [integer]
sizes:
  small: {args: ["40"]}
