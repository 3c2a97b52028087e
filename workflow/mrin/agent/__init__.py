"""What an agent is, how it suggests, and how it is trained."""
