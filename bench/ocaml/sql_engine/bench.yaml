tags: [several-files, mutation, parser]
sizes:
  small: {args: ["60"]}
