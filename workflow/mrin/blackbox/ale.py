"""Accumulated local effects (Apley and Zhu 2020), for all of a model's outputs at once."""

from typing import Any

import numpy as np

from mrin.blackbox.features import Key
from mrin.blackbox.model import BATCH_ROWS, BlackBox
from mrin.blackbox.results import Effect
from mrin.errors import InputError


def accumulated_local_effects(box: BlackBox, feature: Key, *, bins: Any = 20) -> Effect:
    """Move each row across its own bin only, average the changes in each bin, and add the averages up.

    `bins` is a number of bins with about equally many rows, or their edges. The curve's mean over the rows
    is zero. A constant feature gives one point.
    """
    position = box.features.position(feature)
    column, values = box.features[position], box.matrix[:, position]
    if values.min() == values.max():
        grid, curve = values[:1], np.zeros_like(box.predict(box.matrix[:1]))
    elif column.categories is None:
        grid, curve = _over_numbers(box, position, bins)
    else:
        grid, curve = _over_categories(box, position)
    return Effect(column.name, box.output_names(curve.shape[1]), column.decode(grid), curve)


def _over_numbers(box: BlackBox, position: int, bins: Any) -> tuple[np.ndarray, np.ndarray]:
    values = np.ascontiguousarray(box.matrix[:, position])
    ordered = np.sort(values)
    if np.ndim(bins):
        edges = _given_edges(ordered, bins, integer=box.features[position].integer)
    else:
        edges = _quantile_edges(ordered, bins)
    steps = np.searchsorted(edges[1:], values)  # bins are (low, high], and the first holds its low edge too
    curve = _accumulate(box, position, box.matrix, edges, steps)
    # The mean is taken where the rows lie. Ties sit on the edges, far from the middles of their bins.
    return edges, curve - [np.interp(ordered, edges, output).mean() for output in curve.T]


def _quantile_edges(ordered: np.ndarray, bins: int) -> np.ndarray:
    """Edges are values of the data, so no bin is empty and whole numbers stay whole."""
    if bins < 1:
        raise InputError("ALE needs at least 1 bin")
    edges = _quantiles(ordered, bins)
    if len(edges) > bins:
        return edges
    # Ties have merged some edges. Spend those on the other values, or a mostly-zero feature has one bin.
    distinct = np.unique(ordered)
    if len(distinct) <= bins + 1:
        return distinct
    return np.union1d(edges, _quantiles(distinct, bins + 2 - len(edges)))


def _quantiles(ordered: np.ndarray, bins: int) -> np.ndarray:
    ranks = -(-np.arange(bins + 1) * len(ordered) // bins)
    return np.unique(ordered[np.maximum(ranks - 1, 0)])


def _given_edges(ordered: np.ndarray, given: Any, *, integer: bool) -> np.ndarray:
    """The user's edges, with each empty bin joined to the next."""
    edges = np.unique(np.asarray(given, dtype=float))
    if len(edges) < 2 or not np.isfinite(edges).all() or edges[0] > ordered[0] or edges[-1] < ordered[-1]:
        raise InputError(f"the edges must be finite, and reach from {ordered[0]:g} to {ordered[-1]:g}")
    if integer and (edges % 1).any():
        raise InputError("the edges of an integer feature must be whole numbers")
    counts = np.diff(np.searchsorted(ordered, edges[1:], side="right"), prepend=0)
    return edges[np.r_[True, counts > 0]]


def _over_categories(box: BlackBox, position: int) -> tuple[np.ndarray, np.ndarray]:
    """The step between two neighbouring categories is averaged over the rows of both."""
    codes = box.matrix[:, position].astype(int)
    order = np.unique(codes) if box.features[position].ordered else _by_similarity(box, position)
    ranks = np.argsort(order)[codes]
    up, down = ranks < len(order) - 1, ranks > 0
    rows = np.vstack([box.matrix[up], box.matrix[down]])
    curve = _accumulate(box, position, rows, order, np.r_[ranks[up], ranks[down] - 1])
    return order, curve - curve[ranks].mean(axis=0)


def _by_similarity(box: BlackBox, position: int) -> np.ndarray:
    """Categories along the main axis of their other features' means, so that a step stays near the data."""
    codes = box.matrix[:, position].astype(int)
    counts = np.bincount(codes)
    means = [np.zeros(len(counts))]
    for j, values in enumerate(box.matrix.T):
        if j != position and values.std() > 0:
            parts = np.unique(values)[:, None] == values if box.features.categorical[j] else [values]
            means += [np.bincount(codes, (part - part.mean()) / part.std()) / counts for part in parts]
    axes, sizes, _ = np.linalg.svd(np.transpose(means), full_matrices=False)
    axis = axes[:, 0] * sizes[0]
    return np.argsort(axis if axis[0] <= axis[-1] else -axis, kind="stable")


def _accumulate(box: BlackBox, position: int, rows: np.ndarray, edges: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(edges, outputs), starting at zero. Row i is moved from edge `steps[i]` to the next."""
    changes = []
    for start in range(0, len(rows), BATCH_ROWS):
        batch, step = rows[start : start + BATCH_ROWS].copy(), steps[start : start + BATCH_ROWS]
        batch[:, position] = edges[step + 1]
        high = box.predict(batch)
        batch[:, position] = edges[step]
        changes.append(high - box.predict(batch))
    sums = np.transpose([np.bincount(steps, output) for output in np.concatenate(changes).T])
    local_effects = sums / np.bincount(steps)[:, None]
    return np.vstack([np.zeros(sums.shape[1]), local_effects.cumsum(axis=0)])
