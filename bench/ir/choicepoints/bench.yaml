sources: [choicepoints.ll, ../start.ll]
args: [12]
sizes:
  small: {args: [7]}
