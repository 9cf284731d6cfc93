tags: [floats]
libraries: [m]
sizes:
  small: {args: ["1"]}
