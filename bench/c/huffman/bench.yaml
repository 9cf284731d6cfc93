tags: [bytes]
sizes:
  small: {args: ["1"]}
