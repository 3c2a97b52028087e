"""Whitened sketches for the members of an ensemble, for outputs that are sequences, images or several heads.

Each member has its own bases for the small matrices, and for the projections of the large ones. Before that, every
weight is scaled. All members share those scales, because it takes many examples to see a rare word.
"""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from mrin.attribution.adapters.taps import Sides, projected
from mrin.attribution.library.data import Batch
from mrin.attribution.library.ensemble import Weights
from mrin.attribution.library.labelled_passes import LabelledPasses
from mrin.attribution.library.likelihoods import Arrays
from mrin.attribution.library.members import Member, finite
from mrin.attribution.sketching import random_sides, random_signs
from mrin.attribution.trees import map_leaves
from mrin.attribution.whitening import estimate_fishers, side_scales, side_whiteners

FLOOR = 0.1  # added to an array's Fisher diagonal, as a share of its mean
_WIDEST, _WIDEST_PROJECTED = 320, 1024  # side of a matrix that gets bases
_NEGLIGIBLE = 1e-11  # of the largest mean square: only rounding errors, as for the bias of attention's keys


class Scales(NamedTuple):
    """What all members share."""

    factors: dict[int, np.ndarray]  # by place, for each of the network's `numbers`
    sides: list[list[np.ndarray]]  # for its `large` matrices
    small: list[int]  # the places of the matrices that each member whitens for itself


def shared_scales(passes: LabelledPasses, changed: Weights, batches: Iterable[Batch]) -> Scales:
    """Estimate the scales at one member's weights, reading the `batches` once."""
    network, weights, seen = passes.network, passes.network.adapter.tensors(changed), 0
    squares = [[np.zeros(size) for size in shape] for shape in network.large.values()]
    sides = network.backend.to_tensors(random_sides(network.large.values(), np.random.default_rng(0)))

    def sample() -> Iterator[list[np.ndarray]]:
        nonlocal seen
        for batch, directions in _sampled(passes, weights, batches):
            seen += len(batch.rows)
            for totals, found in zip(squares, network.side_squares(weights, batch.x, directions), strict=True):
                totals[:] = map(np.add, totals, found)
            yield network.gradients(weights, sides, batch.x, directions).others

    fishers = estimate_fishers(sample, [(1, size) for size in network.numbers], widest=0)
    means = finite(np.array([each.diagonal.mean(dtype=float) for each in fishers]))
    scales = Scales({}, [side_scales([each / seen for each in pair], FLOOR) for pair in squares], [])
    for place, fisher, matters in zip(network.others, fishers, means > _NEGLIGIBLE * means.max(), strict=True):
        shape, is_large = network.matrices.get(place, (1,)), place in network.large
        scales.factors[place] = matters * (np.ones_like(fisher.diagonal) if is_large else fisher.scales(FLOOR))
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
    """A member whose sketches have a length of about 1, with bases estimated from a `sample` of batches."""
    network, factors, bases = passes.network, dict(scales.factors), {}
    pairs = zip(network.large, scales.sides, random_sides(network.large.values(), random), strict=True)
    sides = {place: list(map(np.multiply, own, signs)) for place, own, signs in pairs}
    weights, tensors = network.adapter.tensors(changed), network.backend.to_tensors(sides)

    def small() -> Iterator[list[np.ndarray]]:
        for batch, directions in _sampled(passes, weights, sample):
            gradients = network.gradients(weights, list(tensors.values()), batch.x, directions).others
            yield [finite(gradients[network.others.index(place)]) for place in scales.small]

    fishers = estimate_fishers(small, [network.matrices[place] for place in scales.small], _WIDEST)
    for place, fisher in zip(scales.small, fishers, strict=True):
        bases[place], factors[place] = list(map(np.asarray, fisher.bases)), fisher.scales(FLOOR)
    narrow = {at: tensors[at] for at, shape in network.large.items() if max(projected(shape)) <= _WIDEST_PROJECTED}
    for place, moments in _projected_moments(passes, weights, narrow, sample).items() if narrow else []:
        sides[place] += side_whiteners(list(map(finite, moments)), FLOOR)
    signs = [each * random_signs(len(each), random) for each in factors.values()]
    return Member(changed, np.empty(0), signs, [], width, sum(network.numbers) ** 0.5, list(sides.values()), bases)


def _projected_moments(
    passes: LabelledPasses, weights: list[Any], sides: dict[int, Sides], sample: list[Batch]
) -> dict[int, Sides]:
    """The second moments of the projected matrices' sides, averaged over the `sample`."""
    found = (
        passes.network.side_moments(weights, sides, batch.x, own) for batch, own in _sampled(passes, weights, sample)
    )
    seen = sum(len(batch.rows) for batch in sample)
    return map_leaves(lambda total: total / seen, reduce(partial(map_leaves, np.add), found))


def _sampled(passes: LabelledPasses, weights: list[Any], batches: Iterable[Batch]) -> Iterator[tuple[Batch, Arrays]]:
    """Each batch with the gradients at its outputs of labels that are drawn from the model."""
    for batch in batches:
        yield batch, passes.likelihoods.sampled(*passes.network.masked_logits(weights, batch.x), batch)
