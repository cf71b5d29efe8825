# Snakemake's defaults for this workflow.
__use_yte__: true
__definitions__: [import sys]
# On a cluster, this would cap each job's threads at the login node's cores.
?if not {"slurm", "--profile=slurm", "--executor=slurm"} & set(sys.argv):
  cores: all
scheduler: greedy
# Receipts decide what is stale (see rules/common.smk), so Snakemake needs no checks of its own,
rerun-triggers: [mtime]
max-checksum-file-size: 1B
# and a job that is killed or cancelled need not lose the outputs that it had before.
rerun-incomplete: true
keep-incomplete: true
