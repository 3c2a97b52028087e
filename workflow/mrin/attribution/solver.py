"""The one solver: products with H⁻¹, where H = XᵀX + λI for some features X, one row for each example.

With fewer examples than features it works in the dual form, since H⁻¹ = (I − Xᵀ (XXᵀ + λI)⁻¹ X) / λ. Otherwise it reads
the features a block at a time, so they may lie in a file that is larger than the memory.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from mrin.attribution.devices import CPU, Cpu

_BLOCK = 2**23  # numbers at a time


@dataclass(frozen=True)
class WeightedRows:
    """Some `rows` of the `features`, each times its one of the `factors`. They are copied only as they are read."""

    features: np.ndarray
    rows: np.ndarray
    factors: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), self.features.shape[1]

    def __getitem__(self, block: slice | np.ndarray) -> np.ndarray:
        found = self.features[self.rows[block]]
        found *= self.factors[block, None]
        return found


Features = np.ndarray | WeightedRows


@dataclass(frozen=True)
class Solver:
    """It does not keep the features, which are large. Its methods must be given those that it was fitted on."""

    factor: np.ndarray  # the lower triangular F for which FᵀF is the inverse of H, or of its dual
    damping: float
    dual: bool

    @classmethod
    def fit(cls, features: Features, damping: float, device: Cpu = CPU) -> "Solver":
        dual = features.shape[0] < features.shape[1]
        gram = device.gram([_read(features).T] if dual else in_blocks(features))
        return cls(device.inverse_factor(gram, damping), damping, dual)

    def solve(self, vectors: np.ndarray, features: Features) -> np.ndarray:
        """Rows times H⁻¹."""
        if not self.dual:
            return self.divide(vectors)
        rows = _read(features)
        return (vectors - self.divide(vectors @ rows.T) @ rows) / np.float32(self.damping)

    def effects(self, vectors: np.ndarray, features: Features) -> np.ndarray:
        """(vectors, examples): v H⁻¹ Xᵢ for each row v."""
        if self.dual:
            return self.divide(vectors @ _read(features).T)
        solved = self.divide(vectors)
        return np.concatenate([solved @ each.T for each in in_blocks(features)], axis=1)

    def effects_and_fit(self, vectors: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `effects`, and those times X: the part of each row that the examples' features account for."""
        if self.dual:
            return (effects := self.effects(vectors, features)), effects @ features
        solved = self.divide(vectors)
        return solved @ features.T, vectors - np.float32(self.damping) * solved

    def errors(self, targets: np.ndarray | sparse.sparray, features: Features) -> np.ndarray:
        """What a ridge regression fails to fit of some `targets`, which are (outputs, examples) like the result."""
        if self.dual:
            return np.float32(self.damping) * self.divide(targets)
        weights = sum(targets[:, rows] @ _read(features, rows) for rows in blocks(*features.shape))
        return targets - self.effects(np.asarray(weights), features)

    def solve_in_place(self, features: np.ndarray) -> np.ndarray:
        """X H⁻¹ in place of the features X themselves, since at scale there may be no room for both."""
        vectors, product = features.T if self.dual else features, linalg.get_blas_funcs("trmm", [self.factor])
        for rows in blocks(*vectors.shape):
            halfway = product(1, self.factor, vectors[rows].T, lower=True)
            vectors[rows] = product(1, self.factor, halfway, lower=True, trans_a=True, overwrite_b=True).T
        return features

    def shares(self, features: Features, device: Cpu = CPU) -> np.ndarray:
        """1 − Xᵢᵀ H⁻¹ Xᵢ for each example: the share that all the others have in its fit."""
        if self.dual:
            return self.damping * np.einsum("ij,ij->j", self.factor, self.factor)
        return 1 - device.squared_lengths(self.factor, in_blocks(features))

    def divide(self, rows: np.ndarray | sparse.sparray) -> np.ndarray:
        """Rows times the inverse of H, or of its dual."""
        return rows @ self.factor.T @ self.factor


def transposed_product(values: np.ndarray, features: Features) -> np.ndarray:
    """valuesᵀ X, for `values` with a row for each example."""
    return sum((values[rows].T @ _read(features, rows) for rows in blocks(*features.shape)), np.zeros(1, np.float32))


def mean_square(features: Features) -> float:
    """The mean squared length of the rows."""
    total = sum(np.einsum("ij,ij->i", each, each).sum(dtype=float) for each in in_blocks(features))
    return float(total) / features.shape[0]


def in_blocks(features: Features) -> Iterator[np.ndarray]:
    return (_read(features, rows) for rows in blocks(*features.shape))


def blocks(count: int, width: int) -> list[slice]:
    """Slices that go through `count` rows of some `width` in bounded memory."""
    rows = max(1, _BLOCK // width)
    return [slice(first, first + rows) for first in range(0, count, rows)]


def _read(features: Features, rows: slice = slice(None)) -> np.ndarray:
    found = features[rows]
    return found.astype(np.float32) if found.dtype == np.float16 else found
