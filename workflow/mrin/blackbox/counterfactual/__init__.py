"""The nearest input that gets a wanted class or value."""
