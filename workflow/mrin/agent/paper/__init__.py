"""The paper's network, and its two training engines."""
