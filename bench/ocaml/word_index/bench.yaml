tags: [default, internalize, text]
sizes:
  small: {args: ["40"]}
