tags: [default, internalize, allocation]
sizes:
  small: {args: ["6"]}
