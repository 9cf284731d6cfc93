tags: [higher-order, allocation]
sizes:
  small: {args: ["12"]}
