"""TracIn (Pruthi et al. 2020): over checkpoints, the sum of ∇output(query) · −∇loss(example).

The learning rate is taken as constant, and so left out.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mrin.attribution.method import Method, Queries, Subject


@dataclass(frozen=True)
class TracIn(Method):
    """On a linear last layer. Both gradients have rank 1 there, so their product is that of two dot products."""

    features: np.ndarray  # (epochs, examples, features)
    deltas: np.ndarray  # (epochs, examples, outputs)

    @classmethod
    def fit(cls, subject: Subject, **options: Any) -> Self:
        return cls(*map(np.stack, zip(*subject.epochs, strict=True)))

    def scores(self, queries: Queries) -> np.ndarray:
        return self.variants(queries)["all"]

    def variants(self, queries: Queries) -> dict[str, np.ndarray]:
        """As `tracin_variants` gives them. The bias is a feature that is always 1."""
        return tracin_variants(
            (
                (asked.features @ features.T + 1) * ((queries.chosen * asked.deltas) @ deltas.T),
                np.sqrt((np.square(features).sum(axis=1) + 1) * np.square(deltas).sum(axis=1)),
            )
            for asked, features, deltas in zip(queries.epochs, self.features, self.deltas, strict=True)
        )


@dataclass(frozen=True)
class DeepTracIn(Method):
    """Through all layers."""

    weights: np.ndarray  # (epochs, weights)
    gradients: np.ndarray  # (epochs, examples, weights)

    @classmethod
    def fit(cls, subject: Subject, **options: Any) -> Self:
        weights, inputs, targets = np.stack(subject.epochs), subject.inputs(), subject.targets()
        gradients = np.empty((len(weights), inputs.shape[0], weights.shape[1]), np.float32)
        for own, then in zip(gradients, weights, strict=True):
            own[:] = subject.network().of_likelihoods(inputs, targets, then)
        return cls(weights, gradients)

    def scores(self, queries: Queries) -> np.ndarray:
        return self.variants(queries)["all"]

    def variants(self, queries: Queries) -> dict[str, np.ndarray]:
        """As `tracin_variants` gives them."""
        asked = (queries.network().of_queries(queries, each) for each in self.weights)
        return tracin_variants(
            (ours @ theirs.T, np.linalg.norm(theirs, axis=1))
            for ours, theirs in zip(asked, self.gradients, strict=True)
        )


def tracin_variants(checkpoints: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, np.ndarray]:
    """Scores (queries, examples), from each checkpoint's products of gradients and the examples' gradient norms.

    `all` is the published sum. The others are for tuning: one checkpoint alone, and unit-length gradients.
    """
    variants: dict[str, np.ndarray] = {}
    for epoch, (products, norms) in enumerate(checkpoints, 1):
        for suffix, scaled in ("", products), ("_unit", products / np.maximum(norms, 1e-30)):
            variants[f"epoch{epoch}{suffix}"] = scaled
            variants[f"all{suffix}"] = variants.get(f"all{suffix}", 0) + scaled
    return variants
