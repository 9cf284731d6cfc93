tags: [higher-order, parser]
sizes:
  small: {args: ["2"]}
