# What bare `snakemake` and `passlab run` use. These settings also hold under another profile.
cores: all
keep-going: true
show-failed-logs: true
scheduler: greedy
# passlab holds its own lock on the results folder, which unlike Snakemake's ends with a killed run.
nolock: true
# A job writes its record last and atomically, so one that a killed run left behind is whole.
ignore-incomplete: true
# Changes to sources, settings and code are in the digests that name each job's files.
rerun-triggers: [mtime]
