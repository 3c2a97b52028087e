"""Influence through all layers of a network of many yes-or-no outputs.

An example i raises an output by about ∇output · H⁻¹ gᵢ, where gᵢ is the gradient of its log-likelihood. H is the Fisher
matrix, which is taken in two stages:

1. The gradients are whitened, as whitening.py does it.
2. What the whitened gradients G still share is taken out exactly: the scores are λ (GGᵀ + λI)⁻¹ G ∇output.

Gradients are taken at the mean of the weights over training. At its end, an example that has been learned by heart has
hardly any gradient left, though it has taught much.

A likelihood is a sum over outputs, so an example's score splits over its targets. To turn one from 1 to 0 changes gᵢ by
the gradient of that log-odds, however well it has been learned. That is the target's part.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import h5py
import numpy as np
from scipy import linalg

from mrin.attribution.method import Method, Queries, Subject
from mrin.attribution.solver import Solver, mean_square
from mrin.attribution.whitening import SAMPLE, Whitening

DAMPING = 10.0  # λ, in mean diagonals of GGᵀ


@dataclass(frozen=True)
class WhitenedInfluence(Method):
    weights: np.ndarray  # where the gradients are taken
    bases: np.ndarray  # of the whitening, like the next
    scales: np.ndarray
    gradients: np.ndarray  # (examples, weights): G
    factor: np.ndarray  # the fields of the `Solver` for G
    damping: float  # λ
    dual: bool

    @classmethod
    def fit(cls, subject: Subject, damping: float = DAMPING, **options: Any) -> Self:
        network, inputs, weights = subject.network(), subject.inputs(), subject.mean_weights()
        whitening = Whitening.fit(network, inputs, weights)
        gradients = whitening(network.of_likelihoods(inputs, subject.targets(), weights))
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
        return self._solver().effects(self._asked(queries), self.gradients)

    def split(self, queries: Queries) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each query: its scores, and H⁻¹ ∇output, whose product with an example's gᵢ is that one's score."""
        asked, solver = self._asked(queries), self._solver()
        steps = self._whitening(queries).steps(solver.solve(asked, self.gradients))
        return zip(solver.effects(asked, self.gradients), steps, strict=True)

    def parts(self, queries: Queries, direction: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(examples, outputs): what some examples' scores owe to each target, for a `direction` that `split` gave."""
        network = queries.network()
        return network.loss_weights * targets * network.along(inputs, self.weights, direction)

    def _solver(self) -> Solver:
        return Solver(self.factor, self.damping, self.dual)

    def _asked(self, queries: Queries) -> np.ndarray:
        """Their whitened gradients, times λ."""
        gradients = queries.network().of_outputs(queries.inputs(), queries.chosen, self.weights)
        return np.float32(self.damping) * self._whitening(queries)(gradients)

    def _whitening(self, queries: Queries) -> Whitening:
        return Whitening(self.bases, self.scales, queries.network().shapes)


def memory_needed(examples: int, weights: int) -> int:
    """Bytes to fit it: the gradients, copies of the sample's, and the matrix between examples as it is inverted."""
    return 4 * (weights * (examples + 4 * min(examples, SAMPLE)) + 3 * examples**2)
