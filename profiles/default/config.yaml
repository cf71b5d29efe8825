# Snakemake's defaults for this workflow.
cores: all
rerun-incomplete: true
scheduler: greedy
# Compare large files by content too, so that touching one reruns nothing.
max-checksum-file-size: 100GB
# Each stage has a version among its params, so an upgrade of the code or a library alone reruns nothing.
rerun-triggers: [input, mtime, params]
