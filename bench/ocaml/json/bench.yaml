tags: [parser, text]
sizes:
  small: {args: ["2"]}
