sources: [chains.ll, ../start.ll]
args: [4000000]
sizes:
  small: {args: [20000]}
