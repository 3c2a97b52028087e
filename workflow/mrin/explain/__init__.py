"""From a state and some outputs to their teachers, and what would prevent a suggestion."""
