"""Tests of the explanations against what retraining really does."""
