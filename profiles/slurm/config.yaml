# mrin run --profile slurm. It needs the `slurm` extra.
# Add your site's own with, say: --default-resources slurm_partition=short slurm_account=mine
executor: slurm
jobs: 50
cores: 8  # the most that one submission asks for; lower it if your nodes have fewer
group-components:  # small jobs per submission
  - replays=200
  - explanations=200
slurm-init-seconds-before-status-checks: 10
latency-wait: 60
rerun-incomplete: true
