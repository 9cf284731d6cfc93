tags: [several-files, interpreter, parser]
sizes:
  small: {args: ["1"]}
