tags: [recursion]
sizes:
  small: {args: ["300"]}
