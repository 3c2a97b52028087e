"""Influence through a linear last layer: what leaving an instance out would do to a ridge regression.

Early-stopped training of a linear layer on features H behaves like ridge regression. With targets Y and
A = (HHᵀ + λI)⁻¹, leaving instance i out lowers output j for the features h by exactly

    (A H h)ᵢ × (A Y)ᵢⱼ / Aᵢᵢ

which is how much of h only i accounts for, times what the other instances fail to predict of i's target.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from mrin.attribution.method import Method, Queries, Subject

DAMPINGS = 2.0 ** np.arange(-1, 5.5, 0.5)  # λ, in mean diagonals of HHᵀ
_TUNING_INSTANCES = 1500
_BLOCK = 1024


@dataclass(frozen=True)
class RidgeInfluence(Method):
    projection: np.ndarray  # (instances, features): A H
    residuals: np.ndarray  # (outputs, instances): the leave-one-out errors (A Y)ᵢⱼ / Aᵢᵢ
    outputs: np.ndarray  # those that are ever a target; no instance has an effect on any other
    damping: float

    @classmethod
    def fit(cls, subject: Subject, **options: Any) -> Self:
        return cls.solve(subject.features(), subject.targets(), **options)

    @classmethod
    def solve(cls, features: np.ndarray, targets: sparse.csr_array, damping: float | None = None) -> Self:
        """`features` becomes the projection, in place, since at scale there is no room for both."""
        outputs = np.unique(targets.indices)
        targets = targets[:, outputs]
        kernel = features @ features.T
        scale = kernel.diagonal().mean() or 1.0
        if damping is None:
            some = np.sort(np.random.default_rng(0).permutation(len(kernel))[:_TUNING_INSTANCES])
            damping = best_damping(kernel[np.ix_(some, some)] / scale, targets[some])
        kernel.flat[:: len(kernel) + 1] += damping * scale
        inverse = linalg.inv(kernel.T, overwrite_a=True).T  # LAPACK works in place on the transpose
        for first in range(0, features.shape[1], _BLOCK):
            features[:, first : first + _BLOCK] = inverse @ features[:, first : first + _BLOCK]
        residuals = targets.T @ inverse
        residuals /= inverse.diagonal()
        return cls(features, residuals, outputs, damping)

    def scores(self, queries: Queries) -> np.ndarray:
        chosen = sparse.csr_array(queries.chosen[:, self.outputs], dtype=np.float32)
        return (queries.features() @ self.projection.T) * (chosen @ self.residuals)


def best_damping(kernel: np.ndarray, targets: sparse.csr_array) -> float:
    """The damping with the least leave-one-out error on the training data."""
    values, vectors = linalg.eigh(kernel)
    products = vectors.T @ (targets @ targets.T @ vectors)  # the error depends on the targets only through YYᵀ

    def error(damping: float) -> float:
        weighted = vectors / (values + np.float32(damping))
        diagonal = (weighted * vectors).sum(axis=1)
        return float((((weighted @ products) * weighted).sum(axis=1) / diagonal**2).sum())

    return float(min(DAMPINGS, key=error))
