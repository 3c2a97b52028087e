# mrin run --profile cluster, for any scheduler with a submit command. It needs the `cluster` extra.
# Copy this folder and put in your own command, or pass --cluster-generic-submit-cmd. This one is for PBS.
# Add cluster-generic-status-cmd and cluster-generic-cancel-cmd too: see docs/running.md.
executor: cluster-generic
cluster-generic-submit-cmd: qsub -V -l select=1:ncpus={threads}:mem={resources.mem_mb}mb -l walltime=00:{resources.runtime}:00
jobs: 50
cores: 8  # the most that one submission asks for; lower it if your nodes have fewer
group-components:  # small jobs per submission
  - replays=200
  - explanations=200
latency-wait: 60
rerun-incomplete: true
