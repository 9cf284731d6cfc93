# snakemake --profile profiles/slurm
executor: slurm
jobs: 100
latency-wait: 60

# This works on any cluster. Remove it to ask the accounting database instead.
slurm-status-command: squeue

default-resources:
  mem_mb: 2000
  runtime: 60
  # slurm_account: my-account
  # slurm_partition: my-partition

set-threads:
  measure: 1

set-resources:
  measure:
    nodes: 1
    # Timing takes a whole node. Remove the next line if it must share one.
    slurm_extra: "'--exclusive'"
    # Keep timing on one kind of node.
    # constraint: my-node-feature

# Builds are short, so a Slurm job takes several.
groups:
  build: builds
group-components:
  builds: 8
