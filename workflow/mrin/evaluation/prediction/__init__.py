"""A second model stands in for the designer, and predicts what the agent adds next."""
