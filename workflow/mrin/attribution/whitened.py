"""Influence through all layers of a network of many yes-or-no outputs.

An example i raises an output by about ∇output · H⁻¹ gᵢ, where gᵢ is the gradient of its log-likelihood. H is the Fisher
matrix, which is taken in two stages:

1. Each array of weights has a basis for its inputs and one for its outputs, in which the Fisher is about diagonal, as
   in EK-FAC (George et al. 2018). Dividing by that diagonal's root whitens the gradients.
2. What the whitened gradients G still share is taken out exactly: the scores are λ (GGᵀ + λI)⁻¹ G ∇output.

A likelihood is a sum over outputs, so an example's score splits over its outputs too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit

from mrin.attribution.method import Method, Queries, Subject

FLOOR = 0.01  # added to an array's diagonal, as a share of its mean
DAMPING = 10.0  # λ, in mean diagonals of GGᵀ
_SAMPLE = 400  # examples that the first stage is estimated from
_WIDEST = 1024  # of the bases; a wider side keeps the one that it has


@dataclass(frozen=True)
class WhitenedInfluence(Method):
    bases: np.ndarray  # each array's two, flat and end to end
    scales: np.ndarray  # (weights,): in those bases
    gradients: np.ndarray  # (examples, weights): G
    mixing: np.ndarray  # (examples, examples): λ (GGᵀ + λI)⁻¹
    damping: float  # λ

    @classmethod
    def fit(cls, subject: Subject, floor: float = FLOOR, damping: float = DAMPING, **options: Any) -> Self:
        network = subject.network()
        inputs, targets = subject.inputs(), subject.targets()
        count, random = inputs.shape[0], np.random.default_rng(0)
        sample = inputs[random.permutation(count)[:_SAMPLE]]
        # The Fisher is of targets that are drawn from the model's own chances.
        chances = expit(network.outputs(sample.toarray()))
        drawn = sparse.csr_array(random.random(chances.shape, np.float32) < chances)
        fisher = network.of_likelihoods(sample, drawn, fisher=True)
        bases = np.concatenate([basis.ravel() for block in _blocks(fisher, network.shapes) for basis in _bases(block)])
        moments = np.square(_rotated(fisher, bases, network.shapes)).mean(axis=0)
        floors = [np.full(each.size, floor * each.mean() or np.inf) for each in _blocks(moments[None], network.shapes)]
        scales = (1 / np.sqrt(count * (moments + np.concatenate(floors)))).astype(np.float32)

        gradients = network.of_likelihoods(inputs, targets)
        for first in range(0, count, _SAMPLE):
            rows = slice(first, first + _SAMPLE)
            gradients[rows] = _rotated(gradients[rows], bases, network.shapes) * scales
        kernel = gradients @ gradients.T
        damping = float(damping * kernel.diagonal().mean()) or 1.0
        kernel.flat[:: count + 1] += damping
        return cls(bases, scales, gradients, np.float32(damping) * linalg.inv(kernel), damping)

    def scores(self, queries: Queries) -> np.ndarray:
        return self._whitened(queries) @ self.gradients.T @ self.mixing

    def split(self, queries: Queries) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each query: its scores, and H⁻¹ ∇output, whose product with an example's gᵢ is that one's score."""
        asked = self._whitened(queries)
        scores = asked @ self.gradients.T @ self.mixing
        solved = (asked - scores @ self.gradients / np.float32(self.damping)) * self.scales
        return zip(scores, _rotated(solved, self.bases, queries.network().shapes, back=True), strict=True)

    def parts(self, queries: Queries, direction: np.ndarray, inputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """(examples, outputs): some examples' scores by output, for a `direction` that `split` gave."""
        network = queries.network()
        log_odds, changes = network.along(inputs, direction)
        return network.loss_weights * (targets - expit(log_odds)) * changes

    def _whitened(self, queries: Queries) -> np.ndarray:
        network = queries.network()
        return _rotated(network.of_outputs(queries.inputs(), queries.chosen), self.bases, network.shapes) * self.scales


def memory_needed(examples: int, weights: int) -> int:
    """Bytes to fit it: the gradients, copies of the sample's, and the matrix between examples as it is inverted."""
    return 4 * (weights * (examples + 4 * min(examples, _SAMPLE)) + 3 * examples**2)


def _blocks(rows: np.ndarray, shapes: Iterable[tuple[int, ...]]) -> Iterator[np.ndarray]:
    """Views (n, inputs, outputs) of each array of weights in some flat rows."""
    end = 0
    for shape in shapes:
        first, end = end, end + int(np.prod(shape))
        yield rows[:, first:end].reshape(len(rows), -1, shape[-1] if shape else 1)


def _bases(block: np.ndarray) -> Iterator[np.ndarray]:
    for axis in 1, 2:
        if block.shape[axis] <= _WIDEST:
            flat = np.moveaxis(block, axis, 0).reshape(block.shape[axis], -1)
            yield linalg.eigh(flat @ flat.T)[1]


def _rotated(
    rows: np.ndarray, bases: np.ndarray, shapes: Sequence[tuple[int, ...]], *, back: bool = False
) -> np.ndarray:
    """Flat rows in the bases, or `back` out of them."""
    parts, end = [], 0
    for block in _blocks(rows, shapes):
        for _ in range(2):  # the side of its inputs, then that of its outputs
            block = block.swapaxes(1, 2)
            if (size := block.shape[2]) <= _WIDEST:
                first, end = end, end + size * size
                basis = bases[first:end].reshape(size, size)
                block = (block.reshape(-1, size) @ (basis.T if back else basis)).reshape(block.shape)
        parts.append(block.reshape(len(rows), -1))
    return np.concatenate(parts, axis=1)
