"""The paper's two evaluations, their controls and their statistics."""
