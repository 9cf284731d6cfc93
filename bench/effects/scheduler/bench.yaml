tags: [effects]
sizes:
  small: {args: ["6"]}
