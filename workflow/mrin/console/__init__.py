"""`mrin run`: starting Snakemake, and what a run shows while it works and when it ends."""
