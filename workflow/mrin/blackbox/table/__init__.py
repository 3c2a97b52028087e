"""A user's table as the matrix of floats that the methods work on, and back without loss."""
