"""Influence through all layers of a network of many yes-or-no outputs.

An example i raises an output by about ∇output · H⁻¹ gᵢ, where gᵢ is the gradient of its log-likelihood. H is the Fisher
matrix, which is taken in two stages:

1. The gradients are whitened, as whitening.py does it.
2. What the whitened gradients G still share is taken out exactly: the scores are λ (GGᵀ + λI)⁻¹ G ∇output.

Gradients are taken at a mean of the weights over training, in which the early epochs count most. At its end, an example
that has been learned by heart has hardly any gradient left, though it has taught much.

A likelihood is a sum over outputs, so an example's score splits over its targets. To turn one from 1 to 0 changes gᵢ by
the gradient of that log-odds, however well it has been learned. That is the target's part.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from math import isqrt
from typing import Any, Self

import h5py
import numpy as np
from scipy import linalg, sparse

from mrin.attribution.method import Method, Queries, Subject
from mrin.attribution.solver import Solver, blocks, mean_square
from mrin.attribution.threads import side_by_side
from mrin.attribution.whitening import SAMPLE, Whitening

DAMPING = 4.0  # λ, in mean diagonals of GGᵀ
MAX_NUMBERS = 80_000_000  # in G and the solver. Where that is too few, each gradient is folded into a random sketch.
_NARROWEST = 4096  # of such a sketch


@dataclass(frozen=True)
class WhitenedInfluence(Method):
    weights: np.ndarray  # where the gradients are taken
    bases: np.ndarray  # of the whitening, like the next
    scales: np.ndarray
    gradients: np.ndarray  # (examples, weights or fewer): G
    factor: np.ndarray  # the fields of the `Solver` for G
    damping: float  # λ
    dual: bool

    @classmethod
    def fit(cls, subject: Subject, damping: float = DAMPING, **options: Any) -> Self:
        network, weights = subject.network(), subject.mean_weights()
        inputs, targets = subject.inputs(), subject.targets()
        whitening = Whitening.fit(network, inputs, targets, weights)
        gradients = np.empty((inputs.shape[0], _width(inputs.shape[0], len(weights))), np.float32)

        def fill(rows: slice) -> None:
            whole = whitening(network.of_likelihoods(inputs[rows], targets[rows], weights))
            gradients[rows] = _sketched(whole, gradients.shape[1])

        list(side_by_side(fill, blocks(len(gradients), len(weights))))
        solver = Solver.fit(gradients, damping * mean_square(gradients) or 1.0)
        return cls(weights, whitening.bases, whitening.scales, gradients, solver.factor, solver.damping, solver.dual)

    @classmethod
    def load(cls, group: h5py.Group) -> Self:
        if "mixing" not in group:
            return super().load(group)
        # Earlier releases stored λ (GGᵀ + λI)⁻¹ in place of the factor.
        values = {name: group[name][()] for name in ("weights", "bases", "scales", "gradients", "damping")}
        return cls(**values, factor=linalg.cholesky(group["mixing"][()] / np.float32(values["damping"])), dual=True)

    def scores(self, queries: Queries) -> np.ndarray:
        return self._solver.effects(_sketched(self._asked(queries), self.gradients.shape[1]), self.gradients)

    def split(self, queries: Queries) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each query: its scores, and H⁻¹ ∇output, whose product with an example's gᵢ is that one's score."""
        asked = self._asked(queries)
        scores, shared = self._solver.effects_and_fit(_sketched(asked, self.gradients.shape[1]), self.gradients)
        rest = (asked - _unsketched(shared, asked.shape[1])) / np.float32(self.damping)
        return zip(scores, self._whitening(queries).steps(rest), strict=True)

    def parts(
        self, queries: Queries, direction: np.ndarray, inputs: sparse.csr_array, targets: sparse.csr_array
    ) -> np.ndarray:
        """(examples, outputs): what some examples' scores owe to each target, for a `direction` that `split` gave."""
        return queries.network().along(inputs, targets, self.weights, direction)

    @property
    def _solver(self) -> Solver:
        return Solver(self.factor, self.damping, self.dual)

    def _asked(self, queries: Queries) -> np.ndarray:
        """Their whitened gradients, times λ."""
        gradients = queries.network().of_queries(queries, self.weights)
        return np.float32(self.damping) * self._whitening(queries)(gradients)

    def _whitening(self, queries: Queries) -> Whitening:
        return Whitening(self.bases, self.scales, queries.network().shapes)


def memory_needed(examples: int, weights: int) -> int:
    """Bytes to fit it: the gradients, copies of the sample's, and the matrix between examples as it is inverted."""
    width = _width(examples, weights)
    return 4 * (examples * width + 4 * weights * min(examples, SAMPLE) + 3 * min(examples, width) ** 2)


def _width(examples: int, weights: int) -> int:
    """The largest for which G and the solver's matrix fit. That is square, with the shorter of G's sides."""
    dual, primal = MAX_NUMBERS // examples - examples, (isqrt(examples**2 + 4 * MAX_NUMBERS) - examples) // 2
    return min(weights, max(dual, primal, _NARROWEST))


def _sketched(rows: np.ndarray, width: int) -> np.ndarray:
    """Narrower rows whose dot products are, on average, those of the `rows`."""
    if (size := rows.shape[1]) == width:
        return rows
    folded, signs = np.zeros((len(rows), width), rows.dtype), _signs(size)
    for first in range(0, size, width):
        folded[:, : size - first] += rows[:, first : first + width] * signs[first : first + width]
    return folded


def _unsketched(rows: np.ndarray, size: int) -> np.ndarray:
    """The transpose of that map."""
    return rows if rows.shape[1] == size else np.tile(rows, -(-size // rows.shape[1]))[:, :size] * _signs(size)


@cache
def _signs(count: int) -> np.ndarray:
    # NumPy promises the same stream in every release only for this generator, and stored sketches depend on it.
    return np.random.RandomState(0).choice(np.array([-1, 1], np.float32), count)
