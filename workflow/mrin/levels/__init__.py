"""Sprites, the level, its files, its tensors and the local overlap ratio."""
