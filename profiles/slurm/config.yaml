# mrin run --profile slurm. It needs the `slurm` extra.
# Add your site's settings with, for example: --default-resources slurm_partition=short slurm_account=mine
# If Slurm has no accounting database, add: --slurm-status-command squeue
# You can also put your site's settings in a second --profile, or name a default one in $SNAKEMAKE_PROFILE.
# If you have a profile of your own called slurm, mrin uses yours instead of this one.
executor: slurm
jobs: 50
cores: 8  # the most that one submission asks for; lower it if your nodes have fewer
group-components:  # small jobs per submission
  - replays=200
  - explanations=200
slurm-init-seconds-before-status-checks: 10
latency-wait: 60
rerun-incomplete: true
