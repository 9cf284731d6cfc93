tags: [several-files, interpreter, exceptions]
sizes:
  small: {args: ["1"]}
