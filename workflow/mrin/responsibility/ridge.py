"""Influence through a linear last layer: what leaving each instance out would do to a ridge regression."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse


@dataclass(frozen=True)
class RidgeInfluence:
    projection: np.ndarray  # (n, features)
    residuals: np.ndarray  # (outputs, n)
    outputs: np.ndarray
    damping: float

    @classmethod
    def fit(cls, features: np.ndarray, targets: sparse.csr_array) -> "RidgeInfluence":
        outputs = np.unique(targets.indices)
        kernel = features @ features.T
        damping = 3 * kernel.diagonal().mean() + 1e-30
        inverse = linalg.inv(kernel + damping * np.eye(len(kernel), dtype="f4"))
        return cls(inverse @ features, targets[:, outputs].T @ inverse / inverse.diagonal(), outputs, damping)

    def scores(self, features: np.ndarray, weights: sparse.csr_array) -> np.ndarray:
        return (features @ self.projection.T) * (weights[:, self.outputs] @ self.residuals)
