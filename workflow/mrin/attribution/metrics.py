"""How well attribution scores predict what retraining does."""

import numpy as np
from scipy.stats import rankdata


def spearman(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rank correlation along the last axis. It is 0 where either side is constant."""
    a, b = (ranks - ranks.mean(axis=-1, keepdims=True) for ranks in (rankdata(x, axis=-1) for x in (first, second)))
    norms = np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))
    return (a * b).sum(axis=-1) / np.where(norms > 0, norms, 1)


def linear_datamodeling_scores(scores: np.ndarray, subsets: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Each query's LDS: the rank correlation of a subset's summed scores with the outcome of training on it.

    `scores` is (queries, instances), `subsets` is (subsets, instances) of bool, `outcomes` is (subsets, queries).
    """
    return spearman(scores.astype(float) @ subsets.T, outcomes.T)


def shapley_values(orders: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """(players, queries): each player's mean gain on joining, over some orders of the players.

    `orders` is (orders, players), and `outcomes` is (orders, players + 1, queries), from no player to all.
    """
    gains = np.diff(outcomes, axis=1)
    return np.take_along_axis(gains, np.argsort(orders, axis=1)[..., None], axis=1).mean(axis=0)
