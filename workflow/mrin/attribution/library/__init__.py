"""The library for a user's own Keras model."""
