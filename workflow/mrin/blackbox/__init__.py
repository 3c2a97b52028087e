"""Model-agnostic explanations."""
