tags: [integer, text]
sizes:
  small: {args: ["1500"]}
