"""`mmtcheck check`: models on test sets in one process, without Snakemake."""
