"""Whitened sketches for the members of an ensemble, for outputs that are sequences, images or several heads.

Each member has its own bases for the small matrices. All other weights are only scaled, and all members share those
scales, because it takes many examples to see a rare word.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mrin.attribution.library.data import Batch
from mrin.attribution.library.ensemble import Weights
from mrin.attribution.library.labelled_passes import LabelledPasses
from mrin.attribution.library.members import Member, finite
from mrin.attribution.sketching import random_sides, random_signs
from mrin.attribution.whitening import estimate_fishers, side_scales

_WIDEST = 320  # side of a matrix that gets bases
_NEGLIGIBLE = 1e-11  # of the largest mean square: only rounding errors, as for the bias of attention's keys


class Scales(NamedTuple):
    """What all members share."""

    factors: dict[int, np.ndarray]  # by place, for each of the network's `numbers`
    sides: list[list[np.ndarray]]  # for its `large` matrices
    small: list[int]  # the places of the matrices that each member whitens for itself


def shared_scales(passes: LabelledPasses, changed: Weights, batches: Iterable[Batch]) -> Scales:
    """At one member's weights. The `batches` are read once."""
    network, weights, seen = passes.network, passes.network.adapter.tensors(changed), 0
    squares = [[np.zeros(size) for size in shape] for shape in network.large.values()]

    def sample() -> Iterator[list[np.ndarray]]:
        nonlocal seen
        for batch, directions, gradients in _sampled(passes, changed, batches):
            seen += len(batch.rows)
            for totals, found in zip(squares, network.side_squares(weights, batch.x, directions), strict=True):
                totals[:] = map(np.add, totals, found)
            yield gradients

    fishers = estimate_fishers(sample, [(1, size) for size in network.numbers], widest=0)
    means = finite(np.array([each.diagonal.mean(dtype=float) for each in fishers]))
    scales = Scales({}, [side_scales([each / seen for each in pair]) for pair in squares], [])
    for place, fisher, matters in zip(network.others, fishers, means > _NEGLIGIBLE * means.max(), strict=True):
        shape, is_large = network.matrices.get(place, (1,)), place in network.large
        scales.factors[place] = matters * (np.ones_like(fisher.diagonal) if is_large else fisher.scales())
        if matters and not is_large and 1 < min(shape) <= max(shape) <= _WIDEST:
            scales.small.append(place)
    return scales


def whitened_member(
    passes: LabelledPasses,
    changed: Weights,
    scales: Scales,
    sample: list[Batch],
    width: int,
    random: np.random.Generator,
) -> Member:
    """Its sketches have a length of about 1. Its small matrices are whitened on a `sample` of batches."""
    network, factors, bases = passes.network, dict(scales.factors), {}

    def small() -> Iterator[list[np.ndarray]]:
        for *_, gradients in _sampled(passes, changed, sample):
            yield [finite(gradients[network.others.index(place)]) for place in scales.small]

    fishers = estimate_fishers(small, [network.matrices[place] for place in scales.small], _WIDEST)
    for place, fisher in zip(scales.small, fishers, strict=True):
        bases[place], factors[place] = list(map(np.asarray, fisher.bases)), fisher.scales()
    signs = [each * random_signs(len(each), random) for each in factors.values()]
    pairs = zip(scales.sides, random_sides(network.large.values(), random), strict=True)
    sides, size = [list(map(np.multiply, *pair)) for pair in pairs], sum(network.sizes[each] for each in factors)
    return Member(changed, np.empty(0), signs, [], width, size**0.5, sides, bases)


def _sampled(
    passes: LabelledPasses, changed: Weights, batches: Iterable[Batch]
) -> Iterator[tuple[Batch, list[np.ndarray], list[np.ndarray]]]:
    """Each batch with the gradients of labels that are drawn from the model: at the outputs, and at the weights."""
    network, weights = passes.network, passes.network.adapter.tensors(changed)
    sides = network.backend.to_tensors(random_sides(network.large.values(), np.random.default_rng(0)))
    for batch in batches:
        directions = passes.likelihoods.sampled(*network.masked_logits(weights, batch.x), batch)
        yield batch, directions, network.gradients(weights, sides, batch.x, directions).others
