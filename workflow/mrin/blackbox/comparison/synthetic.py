"""Simulated data whose true effects are known. Every feature is uniform from −1 to 1."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr

FEATURES = "line", "unused", "square", "wave", "left", "right"
FORMULA = "2 line + 2 square² + sin(π wave) + 1.5 left × right"
ROWS = 1000
NOISE = 0.2
CORRELATION = 0.95  # of line with unused, and of square with wave
TRUE, NEAR_DATA = "true function", "true near the data"

# Shuffling a feature adds twice its term's variance to the squared error. Var u = 1/3 and Var u² = 4/45.
IMPORTANCES = 2 * np.array([4 / 3, 0, 4 * 4 / 45, 1 / 2, 1.5**2 / 9, 1.5**2 / 9])


def main_effect(position: int, values: np.ndarray) -> np.ndarray:
    """A feature's average effect, up to a constant. Those of left and right cancel out."""
    terms = {0: 2 * values, 2: 2 * values**2, 3: np.sin(np.pi * values)}
    return terms.get(position, np.zeros_like(values))


def true_function(x: np.ndarray) -> np.ndarray:
    return sum(main_effect(j, x[:, j]) for j in (0, 2, 3)) + 1.5 * x[:, 4] * x[:, 5]


def reference_models(data: np.ndarray) -> dict[str, Callable[[np.ndarray], np.ndarray]]:
    """Two models that are right on every row, so any error is the method's. One is wrong away from the data."""
    widest = np.abs(data[:, 0] - data[:, 1]).max()
    return {
        TRUE: true_function,
        NEAR_DATA: lambda x: true_function(x) + 10 * np.maximum(np.abs(x[:, 0] - x[:, 1]) - widest, 0),
    }


def sample(*, correlated: bool, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(seed)
    normal = rng.normal(size=(ROWS, len(FEATURES)))
    if correlated:
        normal[:, [1, 3]] = CORRELATION * normal[:, [0, 2]] + np.sqrt(1 - CORRELATION**2) * normal[:, [1, 3]]
    x = 2 * ndtr(normal) - 1
    return pd.DataFrame(x, columns=list(FEATURES)), true_function(x) + NOISE * rng.normal(size=ROWS)
