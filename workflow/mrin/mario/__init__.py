"""What only the built-in game has: its constants, and its levels as text."""
