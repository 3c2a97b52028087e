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

import numpy as np

from mrin.attribution.method import Method, Queries, Subject
from mrin.attribution.solver import dual_inverse
from mrin.attribution.whitening import SAMPLE, Whitening

DAMPING = 10.0  # λ, in mean diagonals of GGᵀ


@dataclass(frozen=True)
class WhitenedInfluence(Method):
    weights: np.ndarray  # where the gradients are taken
    bases: np.ndarray  # of the whitening, like the next
    scales: np.ndarray
    gradients: np.ndarray  # (examples, weights): G
    mixing: np.ndarray  # (examples, examples): λ (GGᵀ + λI)⁻¹
    damping: float  # λ

    @classmethod
    def fit(cls, subject: Subject, damping: float = DAMPING, **options: Any) -> Self:
        network, inputs, weights = subject.network(), subject.inputs(), subject.mean_weights()
        whitening = Whitening.fit(network, inputs, weights)
        gradients = whitening(network.of_likelihoods(inputs, subject.targets(), weights))
        kernel = gradients @ gradients.T
        damping = float(damping * kernel.diagonal().mean()) or 1.0
        mixing = np.float32(damping) * dual_inverse(kernel, damping)
        return cls(weights, whitening.bases, whitening.scales, gradients, mixing, damping)

    def scores(self, queries: Queries) -> np.ndarray:
        return self._whitened(queries) @ self.gradients.T @ self.mixing

    def split(self, queries: Queries) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each query: its scores, and H⁻¹ ∇output, whose product with an example's gᵢ is that one's score."""
        asked = self._whitened(queries)
        scores = asked @ self.gradients.T @ self.mixing
        solved = asked - scores @ self.gradients / np.float32(self.damping)
        return zip(scores, self._whitening(queries).steps(solved), strict=True)

    def parts(self, queries: Queries, direction: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(examples, outputs): what some examples' scores owe to each target, for a `direction` that `split` gave."""
        network = queries.network()
        return network.loss_weights * targets * network.along(inputs, self.weights, direction)

    def _whitened(self, queries: Queries) -> np.ndarray:
        return self._whitening(queries)(queries.network().of_outputs(queries.inputs(), queries.chosen, self.weights))

    def _whitening(self, queries: Queries) -> Whitening:
        return Whitening(self.bases, self.scales, queries.network().shapes)


def memory_needed(examples: int, weights: int) -> int:
    """Bytes to fit it: the gradients, copies of the sample's, and the matrix between examples as it is inverted."""
    return 4 * (weights * (examples + 4 * min(examples, SAMPLE)) + 3 * examples**2)
