tags: [lazy]
sizes:
  small: {args: ["60"]}
