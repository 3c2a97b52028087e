"""Accumulated local effects (Apley and Zhu 2020), for all of a model's outputs at once."""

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
        shares = _shares([axis.places[present] for axis in axes], values.shape[:-1])
        values = values - np.tensordot(shares / shares.sum(), values, len(axes))
    method = "accumulated local effect" if len(axes) == 1 else "interaction (ALE)"
    return effect_of(box, positions, [axis.edges for axis in axes], values, method)


def _accumulate(box: BlackBox, axes: list[Bins]) -> np.ndarray:
    """(edges, ..., outputs), starting at zero. A cell without rows takes the local effect of the nearest with some."""
    ways = [np.array(steps) for steps in product(*(axis.steps for axis in axes))]
    taken = [np.flatnonzero((steps >= 0).all(axis=0)) for steps in ways]
    rows, steps = np.concatenate(taken), np.hstack([way[:, some] for way, some in zip(ways, taken, strict=True)])
    if not len(rows):
        raise InputError("no row has a value for both features")
    batches = [slice(start, start + box.batch_rows) for start in range(0, len(rows), box.batch_rows)]
    changes = np.concatenate([_differences(box, axes, rows[batch], steps[:, batch]) for batch in batches])
    shape = [len(axis.edges) - 1 for axis in axes]
    cells = np.ravel_multi_index(tuple(steps), shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(*shape, 1)
    sums = np.transpose([np.bincount(cells, output, counts.size) for output in changes.T]).reshape(*shape, -1)
    nearest = tuple(ndimage.distance_transform_edt(counts[..., 0] == 0, return_distances=False, return_indices=True))
    values = sums[nearest] / counts[nearest]
    for axis in range(len(axes)):
        values = np.insert(values.cumsum(axis=axis), 0, 0, axis=axis)
    return values


def _differences(box: BlackBox, axes: list[Bins], rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(rows, outputs): the first difference across each row's bin, or the second across its cell."""
    batch, total = box.matrix.take(rows, axis=0), np.zeros(())
    for corner in product((1, 0), repeat=len(axes)):
        for axis, step, side in zip(axes, steps, corner, strict=True):
            batch[:, axis.position] = axis.edges[step + side]
        total = total + (-1) ** corner.count(0) * box.predict(batch)
    return total


def _own_effect(surface: np.ndarray, first: Bins, second: Bins) -> np.ndarray:
    """(edges, outputs): the ALE of the first feature, with the surface itself as the model."""
    ways, rows = np.nonzero((first.steps >= 0) & ~np.isnan(second.places))
    changes = np.diff(surface, axis=0)
    shares = _shares([first.steps[ways, rows], second.places[rows]], surface.shape[:2])[:-1]
    local_effects = np.einsum("se,seo->so", shares / shares.sum(axis=1, keepdims=True).clip(1), changes)
    return np.insert(local_effects.cumsum(axis=0), 0, 0, axis=0)


def _shares(places: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """How many rows lie at each point of a grid, where one between points is shared as linear interpolation would."""
    cells, weights = np.zeros(1, int), np.ones(1)
    for place, size in zip(places, shape, strict=True):
        low = np.minimum(place.astype(int), size - 2)
        cells = np.stack([cells * size + low, cells * size + low + 1])
        weights = np.stack([weights * (low + 1 - place), weights * (place - low)])
    return np.bincount(cells.ravel(), weights.ravel(), np.prod(shape)).reshape(shape)
