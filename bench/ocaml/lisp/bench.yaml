tags: [default, interpreter]
sizes:
  small: {args: ["4"]}
