"""The one solver: products with H⁻¹, where H = XᵀX + λI for some features X, one row for each example.

With fewer examples than features it works in the dual form, since H⁻¹ = (I − Xᵀ (XXᵀ + λI)⁻¹ X) / λ.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg

_BLOCK = 2**23  # numbers at a time


@dataclass(frozen=True)
class Solver:
    """It does not keep the features, which are large. Its methods must be given those that it was fitted on."""

    factor: np.ndarray  # the `inverse_factor` of H, or of its dual
    damping: float
    dual: bool

    @classmethod
    def fit(cls, features: np.ndarray, damping: float) -> "Solver":
        dual = len(features) < features.shape[1]
        return cls(inverse_factor(features @ features.T if dual else features.T @ features, damping), damping, dual)

    def solve(self, vectors: np.ndarray, features: Callable[[], np.ndarray]) -> np.ndarray:
        """Rows times H⁻¹. Only the dual form asks for the `features`."""
        if not self.dual:
            return self._divide(vectors)
        rows = features()
        return (vectors - self._divide(vectors @ rows.T) @ rows) / np.float32(self.damping)

    def effects(self, vectors: np.ndarray, features: np.ndarray) -> np.ndarray:
        """(vectors, examples): v H⁻¹ Xᵢ for each row v."""
        return self._divide(vectors @ features.T) if self.dual else self._divide(vectors) @ features.T

    def shares(self, features: np.ndarray) -> np.ndarray:
        """1 − Xᵢᵀ H⁻¹ Xᵢ for each example: the share that all the others have in its fit."""
        if self.dual:
            return self.damping * np.einsum("ij,ij->j", self.factor, self.factor)
        multiply = linalg.get_blas_funcs("trmm", [self.factor])
        products = (multiply(1, self.factor, features[rows].T, lower=True) for rows in blocks(*features.shape))
        return 1 - np.concatenate([np.einsum("ij,ij->j", each, each) for each in products])

    def _divide(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.factor.T @ self.factor


def inverse_factor(gram: np.ndarray, damping: float) -> np.ndarray:
    """The lower triangular F with FᵀF = (gram + damping × I)⁻¹. `gram` is used up."""
    if not len(gram):
        return gram
    gram.flat[:: len(gram) + 1] += damping
    lower = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.get_lapack_funcs("trtri", [lower])(lower, lower=True, overwrite_c=True)[0]


def blocks(count: int, width: int) -> list[slice]:
    """Slices that go through `count` rows of some `width` in bounded memory."""
    rows = max(1, _BLOCK // width)
    return [slice(first, first + rows) for first in range(0, count, rows)]
