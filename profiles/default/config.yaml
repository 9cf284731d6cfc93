# What bare `snakemake` and `passlab run` use. These settings also hold under another profile.
cores: all
keep-going: true
rerun-incomplete: true
scheduler: greedy
# passlab holds its own lock on the results folder, which unlike Snakemake's ends with a killed run.
nolock: true
# Each job prints a line of its own.
quiet: [rules, host, reason]
