tags: [default, symbolic]
sizes:
  small: {args: ["2"]}
