"""What the Snakefile needs to know: the config, the studies, and when a result is out of date."""
