# The cluster profile: snakemake --profile slurm. Partition and account are settings (`cluster` in config.yaml).
executor: slurm
jobs: 100
retries: 3                    # a pre-empted or timed-out training resumes, with more time and memory
keep-going: true
latency-wait: 60              # NFS shows new files late
slurm-status-command: squeue  # sacct never answers on a cluster without accounting
slurm-init-seconds-before-status-checks: 10
