# mrin run --profile cluster, for any scheduler with a submit command. It needs the `cluster` extra.
# Copy this folder and put in your own command, or pass --cluster-generic-submit-cmd. This one is for PBS.
# Also give a status command and a cancel command, for example:
#
#   --cluster-generic-status-cmd ./status.sh --cluster-generic-cancel-cmd qdel
#
# The status command gets a job's id, and prints running, success or failed. For `sbatch --parsable`, mrin supplies both.
executor: cluster-generic
cluster-generic-submit-cmd: qsub -V -l select=1:ncpus={threads}:mem={resources.mem_mb}mb -l walltime=00:{resources.runtime}:00
jobs: 50
cores: 8  # the most that one submission asks for; lower it if your nodes have fewer
group-components:  # small jobs per submission
  - replays=200
  - explanations=200
latency-wait: 60
rerun-incomplete: true
