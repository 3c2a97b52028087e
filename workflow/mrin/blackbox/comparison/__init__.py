"""The Iris experiment, and the comparison of the five methods."""
