tags: [allocation]
sizes:
  small: {args: ["200"]}
