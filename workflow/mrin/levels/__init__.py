"""The level, its files, its tensors, whether it can be crossed, and the local overlap ratio."""
