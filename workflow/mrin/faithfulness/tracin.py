"""TracIn (Pruthi et al. 2020) on the dense layer, from a checkpoint at the end of each epoch.

A checkpoint adds ∇Q(query) · −∇loss(instance). Both gradients have rank 1, so that is the product of the two feature
vectors times the product of the two error vectors. The learning rate is constant, and so left out.
"""

import numpy as np

from mrin.agent.paper.model import Agent
from mrin.data.examples import Examples


class TracIn:
    def __init__(self, training: Examples, queries: Examples) -> None:
        self._training, self._queries = training, queries
        self._checkpoints: list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]] = []

    def checkpoint(self, agent: Agent) -> None:
        seen, asked = (agent.forward(each.dense_states()) for each in (self._training, self._queries))
        errors = (self._training.targets - seen.q) * _gain(seen.q, agent.slope)
        products = asked.features @ seen.features.T + 1  # the bias is a feature that is always 1
        norms = np.sqrt((np.square(seen.features).sum(axis=1) + 1) * np.square(errors).sum(axis=1))
        self._checkpoints.append((products, _gain(asked.q, agent.slope), errors, norms))

    def variants(self, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """Scores for the outputs that `chosen` (queries, outputs) marks.

        `all` is the published sum. The others are for tuning: one checkpoint alone, and unit-length gradients.
        """
        variants: dict[str, np.ndarray] = {}
        for epoch, (products, gains, errors, norms) in enumerate(self._checkpoints, 1):
            scores = products * ((chosen * gains) @ errors.T)
            for suffix, scaled in ("", scores), ("_unit", scores / np.maximum(norms, 1e-30)):
                variants[f"epoch{epoch}{suffix}"] = scaled
                variants[f"all{suffix}"] = variants.get(f"all{suffix}", 0) + scaled
        return variants


def _gain(q: np.ndarray, slope: float) -> np.ndarray:
    """LeakyReLU's derivative."""
    return np.where(q > 0, np.float32(1), np.float32(slope))
