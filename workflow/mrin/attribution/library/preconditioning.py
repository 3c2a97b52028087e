"""Coordinates in which the training examples' gradients are of one size, for the sketches of a structured output.

A small matrix is whitened on both sides, as in K-FAC. Any other weight's gradient is divided by its root mean square,
as in Adam, so that a rare word counts for more than a common one. A matrix that is too large to form has such a factor
for each row and each column, as in Adafactor.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from mrin.attribution.library.copies import Copy, finite
from mrin.attribution.library.data import Batch
from mrin.attribution.library.ensemble import Weights
from mrin.attribution.library.labelled_passes import LabelledPasses
from mrin.attribution.library.network import Network
from mrin.attribution.sketching import random_sides, random_signs

FLOOR = 0.01  # added to each weight's mean square gradient, as a share of the mean in its array
SIDE_FLOOR = 0.1  # and to those along one side of a matrix
_WIDEST = 320  # side of a matrix that is whitened
_NEGLIGIBLE = 1e-11  # of the largest mean square: only rounding errors, as for the bias of attention's keys


class Scales(NamedTuple):
    """What all copies share."""

    factors: list[np.ndarray]  # for each of the network's `numbers`
    sides: list[list[np.ndarray]]  # for its `large` matrices
    whitened: list[int]  # the places of the matrices that each copy whitens for itself
    square: float  # the mean squared length of all but those, once they are scaled


def fit_scales(passes: LabelledPasses, changed: Weights, batches: Iterable[Batch]) -> Scales:
    """At one copy's weights."""
    network, seen = passes.network, 0
    weights, sides = network.adapter.tensors(changed), _any_sides(network)
    sums = [np.zeros(size, np.float32) for size in network.numbers]
    side_sums = [[np.zeros(size) for size in shape] for shape in network.large.values()]
    for batch in batches:
        pulls, seen = passes.pulls(weights, batch), seen + len(batch.rows)
        for total, gradients in zip(sums, network.gradients(weights, sides, batch.x, pulls).others, strict=True):
            total += np.einsum("ij,ij->j", gradients, gradients)
        for totals, found in zip(side_sums, network.side_squares(weights, batch.x, pulls), strict=True):
            totals[0] += found[0]
            totals[1] += found[1]
    means = finite(np.array([each.mean(dtype=float) for each in sums]))
    large, scales, square = dict(zip(network.large, side_sums, strict=True)), Scales([], [], [], 0), 0.0
    for place, total, matters in zip(network.others, sums, means > _NEGLIGIBLE * means.max(), strict=True):
        shape = network.matrices.get(place, (1,))
        scales.factors.append(np.full(len(total), matters, np.float32))
        if place in large:
            factors, own = _side_factors([each / seen for each in large[place]])
            scales.sides.append(factors)
            square += own * matters
        elif matters and 1 < min(shape) <= max(shape) <= _WIDEST:
            scales.whitened.append(place)
        elif matters:
            scales.factors[-1] /= np.sqrt((total + FLOOR * total.mean()) / seen)
            square += float(total @ np.square(scales.factors[-1])) / seen
    return scales._replace(square=square)


def preconditioned_copy(
    passes: LabelledPasses,
    changed: Weights,
    scales: Scales,
    sample: list[Batch],
    width: int,
    random: np.random.Generator,
) -> Copy:
    """Its sketches have a mean square length of about 1. Its matrices are whitened on a `sample` of batches."""
    network, square, bases = passes.network, scales.square, {}
    for place, moments in _side_moments(passes, changed, scales.whitened, sample):
        values, vectors = zip(*(linalg.eigh(finite(each), driver="evd") for each in moments), strict=True)
        factors, own = _side_factors([each.clip(min=0) for each in values])
        bases[place] = [(each * factor).astype(np.float32) for each, factor in zip(vectors, factors, strict=True)]
        square += own
    signs = [each * random_signs(len(each), random) for each in scales.factors]
    pairs = zip(scales.sides, random_sides(network.large.values(), random), strict=True)
    sides = [list(map(np.multiply, *pair)) for pair in pairs]
    return Copy(changed, np.empty(0), signs, [], width, square**0.5 or 1.0, sides, bases)


def _side_moments(
    passes: LabelledPasses, changed: Weights, places: list[int], sample: list[Batch]
) -> Iterator[tuple[int, list[np.ndarray]]]:
    """For each of some matrices, with the gradient G: the means of G Gᵀ and of Gᵀ G."""
    network, seen = passes.network, sum(len(batch.rows) for batch in sample)
    weights, sides = network.adapter.tensors(changed), _any_sides(network)
    sums = {place: [np.zeros((size, size)) for size in network.matrices[place]] for place in places}
    for batch in sample if places else []:
        found = network.gradients(weights, sides, batch.x, passes.pulls(weights, batch)).others
        for place, totals in sums.items():
            matrices = found[network.others.index(place)].reshape(-1, *network.matrices[place])
            for total, own in zip(totals, (matrices.mT, matrices), strict=True):
                flat = own.reshape(-1, len(total))
                total += flat.T @ flat / seen
    yield from sums.items()


def _side_factors(squares: list[np.ndarray]) -> tuple[list[np.ndarray], float]:
    """From a matrix's mean squares, summed along its rows and its columns: their factors, and its square after them."""
    if not (total := float(squares[0].sum())):
        return [np.zeros(len(each), np.float32) for each in squares], 0.0
    inverses = [total**0.5 / (each + SIDE_FLOOR * each.mean()) for each in squares]
    square = np.prod([each @ inverse for each, inverse in zip(squares, inverses, strict=True)]) / total
    return [np.sqrt(each).astype(np.float32) for each in inverses], float(square)


def _any_sides(network: Network) -> list:
    return network.backend.to_tensors(random_sides(network.large.values(), np.random.default_rng(0)))
