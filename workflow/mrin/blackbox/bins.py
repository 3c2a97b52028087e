"""A feature cut into the steps over which ALE measures local effects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.model import BlackBox
from mrin.errors import InputError


@dataclass(frozen=True)
class Bins:
    position: int
    edges: np.ndarray  # codes; step k leads from edge k to edge k + 1
    places: np.ndarray  # (rows,): where each row lies, counted in edges; NaN if its number is missing
    steps: np.ndarray  # (ways, rows): the steps that each row takes, or −1


def cut(box: BlackBox, position: int, bins: Any) -> Bins:
    """A number crosses its own bin. A category steps to each of its two neighbours."""
    feature, codes = box.features[position], np.ascontiguousarray(box.matrix[:, position])
    if feature.categorical:
        distinct, indices = np.unique(codes, return_inverse=True)
        order = np.arange(len(distinct)) if feature.ordered else _by_similarity(box, position, indices)
        ranks = np.argsort(order)[indices]
        return Bins(
            position, distinct[order], ranks, np.stack([np.where(ranks < len(order) - 1, ranks, -1), ranks - 1])
        )
    missing = np.isnan(codes)
    ordered = np.sort(codes)[: max(len(codes) - np.count_nonzero(missing), 1)]  # NaN is sorted last
    if not ordered[0] < ordered[-1]:
        return Bins(position, ordered[:1], 0 * codes, np.full((1, len(codes)), -1))
    edges = _given_edges(box, position, ordered, bins) if np.iterable(bins) else _quantile_edges(ordered, bins)
    steps = _count_below(edges[1:-1], codes)  # bins are (low, high], and the first holds its low edge too
    places = steps + (codes - edges.take(steps)) / np.diff(edges).take(steps)
    steps[missing] = -1
    return Bins(position, edges, places, steps[None])


def _count_below(edges: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """How many edges lie below each code. For few edges, comparing with each is several times as fast as bisection."""
    if len(edges) > np.iinfo(np.int8).max:
        return np.searchsorted(edges, codes)
    return (codes > edges[:, None]).sum(axis=0, dtype=np.int8).astype(int)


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


def _given_edges(box: BlackBox, position: int, ordered: np.ndarray, given: Any) -> np.ndarray:
    """The user's edges, with each empty bin joined to the next."""
    feature = box.features[position]
    edges = np.unique(feature.encode(pd.Series(list(given), dtype=object)))
    if len(edges) < 2 or np.isnan(edges).any() or edges[0] > ordered[0] or edges[-1] < ordered[-1]:
        least, most = feature.decode(ordered[[0, -1]])
        raise InputError(f"the edges must reach from {least} to {most}")
    counts = np.diff(np.searchsorted(ordered, edges[1:], side="right"), prepend=0)
    return edges[np.r_[True, counts > 0]]


def _by_similarity(box: BlackBox, position: int, indices: np.ndarray) -> np.ndarray:
    """Categories along the main axis of their other features' means, so that a step stays near the data."""
    counts = np.bincount(indices)
    means = [np.zeros((len(counts), 1))]
    for j, values in enumerate(box.matrix.T):
        present = values[~np.isnan(values)]
        if j == position or not len(present) or not np.ptp(present):
            continue
        if box.features.categorical[j]:
            others = np.unique(values, return_inverse=True)[1]
            shares = np.bincount(others) / len(others)
            together = np.bincount(indices * len(shares) + others, minlength=len(counts) * len(shares))
            means.append(
                (together.reshape(len(counts), -1) / counts[:, None] - shares) / np.sqrt(shares * (1 - shares))
            )
        else:
            standard = np.nan_to_num((values - present.mean()) / present.std())
            means.append((np.bincount(indices, standard) / counts)[:, None])
    axes, sizes, _ = np.linalg.svd(np.hstack(means), full_matrices=False)
    axis = axes[:, 0] * sizes[0]
    return np.argsort(axis if axis[0] <= axis[-1] else -axis, kind="stable")
