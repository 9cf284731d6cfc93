sources: [leftist.ll, ../start.ll]
args: [400000]
sizes:
  small: {args: [3000]}
