tags: [higher-order, float]
sizes:
  small: {args: ["60"]}
