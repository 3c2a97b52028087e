# Snakemake reads this for every run of this workflow.
show-failed-logs: true
scheduler: greedy  # the default solves an integer program for each of hundreds of tiny jobs
scheduler-subsample: 32  # else each choice of a job works out every waiting job's resources again
