tags: [text]
sizes:
  small: {args: ["2"]}
