"""Results that are safe: made in folders named by what they are made from, and published when they are whole."""
