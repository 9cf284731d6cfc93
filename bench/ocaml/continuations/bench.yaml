tags: [higher-order, interpreter]
sizes:
  small: {args: ["16"]}
