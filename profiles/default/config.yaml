# Snakemake's defaults for this workflow.
cores: all
rerun-incomplete: true
scheduler: greedy
# The ledger in workflow_scripts/mmtcheck/workflow/ decides what is stale, so Snakemake needs no checks of its own.
rerun-triggers: [mtime]
max-checksum-file-size: 1B
