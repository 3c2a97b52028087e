"""From config files to the checked settings of every run."""
