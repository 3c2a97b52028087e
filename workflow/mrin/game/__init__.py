"""A tile game as data: its definition, its file, and its art."""
