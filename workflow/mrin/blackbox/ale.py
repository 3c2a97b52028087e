"""Accumulated local effects (Apley and Zhu 2020), for all of a model's outputs at once."""

from functools import reduce
from itertools import product
from typing import Any

import numpy as np
from scipy import ndimage

from mrin.blackbox.bins import Bins, cut
from mrin.blackbox.dependence import effect_of, one_or_two
from mrin.blackbox.model import BlackBox
from mrin.errors import InputError


def accumulated_local_effects(box: BlackBox, feature: Any, *, bins: Any = 20) -> Any:
    """Move each row across its own bin only, average the changes in each bin, and add the averages up.

    One feature gives an `Effect` whose mean over the rows is zero; if it is constant, that is one point. Two give
    a `Surface` of their interaction alone: what they do together beyond their own two effects. Rows in which
    such a number is missing are left out.

    Args:
        box: The model and its data.
        feature: A name or a position, or a pair of them.
        bins: A number of bins with about equally many rows, or their edges. For two features, one number or a
            pair of either. Categories need none.
    """
    positions, options = one_or_two(box, feature, bins)
    axes = [cut(box, position, option) for position, option in zip(positions, options, strict=True)]
    if any(len(axis.edges) == 1 for axis in axes):
        values = np.zeros((*(len(axis.edges) for axis in axes), box.predict(box.matrix[:1]).shape[1]))
    else:
        values = _accumulate(box, axes)
        if len(axes) == 2:
            values = values - _own_effect(values, *axes)[:, None] - _own_effect(values.swapaxes(0, 1), *axes[::-1])
        # The mean is taken where the rows lie. Ties sit on the edges, far from the middles of their bins.
        present = ~np.isnan(sum(axis.places for axis in axes))
        shares = _shares([axis.places if present.all() else axis.places[present] for axis in axes], values.shape[:-1])
        values = values - np.tensordot(shares / shares.sum(), values, len(axes))
    method = "accumulated local effect" if len(axes) == 1 else "interaction (ALE)"
    return effect_of(box, positions, [axis.edges for axis in axes], values, method)


def _accumulate(box: BlackBox, axes: list[Bins]) -> np.ndarray:
    """(edges, ..., outputs), starting at zero. A cell without rows takes the local effect of the nearest with some."""
    shape = [len(axis.edges) - 1 for axis in axes]
    size, counts, sums = int(np.prod(shape)), np.zeros(1), np.zeros(1)
    for way in product(*(axis.steps for axis in axes)):
        taken = np.flatnonzero(reduce(np.minimum, way) >= 0)
        for start in range(0, len(taken), box.batch_rows):
            rows = taken[start : start + box.batch_rows]
            steps = [each.take(rows) for each in way]
            cells = steps[0] if len(axes) == 1 else steps[0] * shape[1] + steps[1]
            counts = counts + np.bincount(cells, minlength=size)
            sums = sums + [np.bincount(cells, output, size) for output in _differences(box, axes, rows, steps).T]
    if not counts.any():
        raise InputError("no row has a value for both features")
    counts, sums = counts.reshape(*shape, 1), sums.T.reshape(*shape, -1)
    nearest = tuple(ndimage.distance_transform_edt(counts[..., 0] == 0, return_distances=False, return_indices=True))
    values = sums[nearest] / counts[nearest]
    for axis in range(len(axes)):
        values = np.insert(values.cumsum(axis=axis), 0, 0, axis=axis)
    return values


def _differences(box: BlackBox, axes: list[Bins], rows: np.ndarray, steps: list[np.ndarray]) -> np.ndarray:
    """(rows, outputs): the first difference across each row's bin, or the second across its cell."""
    batch = box.matrix.take(rows, axis=0)

    def across(k: int) -> np.ndarray:
        if k == len(axes):
            return box.predict(batch)
        batch[:, axes[k].position] = axes[k].edges[1:].take(steps[k])
        upper = across(k + 1)
        batch[:, axes[k].position] = axes[k].edges.take(steps[k])
        return upper - across(k + 1)

    return across(0)


def _own_effect(surface: np.ndarray, first: Bins, second: Bins) -> np.ndarray:
    """(edges, outputs): the ALE of the first feature, with the surface itself as the model."""
    ways, rows = np.nonzero((first.steps >= 0) & ~np.isnan(second.places))
    changes = np.diff(surface, axis=0)
    shares = _shares([first.steps[ways, rows], second.places[rows]], surface.shape[:2])[:-1]
    local_effects = np.einsum("se,seo->so", shares / shares.sum(axis=1, keepdims=True).clip(1), changes)
    return np.insert(local_effects.cumsum(axis=0), 0, 0, axis=0)


def _shares(places: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """How many rows lie at each point of a grid, where one between points is shared as linear interpolation would."""
    lows = [np.minimum(place.astype(int), size - 2) for place, size in zip(places, shape, strict=True)]
    parts = [place - low for place, low in zip(places, lows, strict=True)]
    cells, shares = lows[0] if len(lows) == 1 else lows[0] * shape[1] + lows[1], np.zeros(shape)
    for corner in product((0, 1), repeat=len(shape)):
        weights = reduce(np.multiply, [part if side else 1 - part for part, side in zip(parts, corner, strict=True)])
        shares += np.roll(np.bincount(cells, weights, shares.size).reshape(shape), corner, range(len(shape)))
    return shares
