"""Instances as tensors, and the training set."""
