"""Whole levels from the local agent, and their measures."""
