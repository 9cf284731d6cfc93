# What bare `snakemake` and `passlab run` use. These settings also hold under another profile.
cores: all
keep-going: true
rerun-incomplete: true
show-failed-logs: true
scheduler: greedy
# passlab holds its own lock on the results folder, which unlike Snakemake's ends with a killed run.
nolock: true
