"""Where a counterfactual may lie, and how far away it is."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mrin.blackbox.features import Key
from mrin.blackbox.model import BlackBox
from mrin.errors import InputError


@dataclass(frozen=True)
class Space:
    """The legal points around each of several rows. Points are (rows, candidates, features)."""

    origin: np.ndarray  # (rows, 1, features), like `low` and `high`
    low: np.ndarray
    high: np.ndarray
    scales: np.ndarray  # (features,), like the two masks
    integer: np.ndarray
    categorical: np.ndarray
    max_changes: int

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, origin=self.origin[rows], low=self.low[rows], high=self.high[rows])

    def costs(self, points: np.ndarray) -> np.ndarray:
        """Each feature's share of the distance."""
        costs = np.abs(points - self.origin) / self.scales
        costs[..., self.categorical] = costs[..., self.categorical] > 0
        return costs

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Infinite for a point that changes too many features."""
        costs = self.costs(points)
        if self.max_changes >= len(self.scales):
            return costs.sum(axis=2)
        return np.where(np.count_nonzero(costs, axis=2) > self.max_changes, np.inf, costs.sum(axis=2))

    def legalise(self, points: np.ndarray) -> np.ndarray:
        """Points with whole integers, within their ranges, and with only their largest changes."""
        points = np.clip(points, self.low, self.high)
        points[..., self.integer] = points[..., self.integer].round()
        if self.max_changes < len(self.scales):
            ranks = np.argsort(-self.costs(points), axis=2).argsort(axis=2)
            points = np.where(ranks < self.max_changes, points, self.origin).clip(self.low, self.high)
        return points

    def stretch(self, points: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Multiply the changes. A category is kept or, below a half, given up."""
        stretched = self.origin + (points - self.origin) * factors
        if not self.categorical.any():
            return stretched
        return np.where(self.categorical, np.where(factors < 0.5, self.origin, points), stretched)


def typical_deviations(matrix: np.ndarray) -> np.ndarray:
    """Each feature's median absolute deviation; where that is zero its standard deviation, or else 1."""
    median = np.median(np.abs(matrix - np.median(matrix, axis=0)), axis=0)
    return np.where(median > 0, median, np.where(np.ptp(matrix, axis=0) > 0, matrix.std(axis=0), 1))


def make_space(
    box: BlackBox,
    rows: np.ndarray,
    *,
    fixed: Collection[Key] = (),
    ranges: Mapping[Key, tuple[float, float]] | None = None,
    scales: Mapping[Key, float] | None = None,
    max_changes: int | None = None,
) -> Space:
    features = box.features
    low, high = np.minimum(box.matrix.min(axis=0), rows), np.maximum(box.matrix.max(axis=0), rows)
    frozen, units = features.mask(fixed), typical_deviations(box.matrix)
    for key, ends in (ranges or {}).items():
        j = _numeric_position(box, key)
        least, most = (np.ceil(ends[0]), np.floor(ends[1])) if features.integer[j] else ends
        if frozen[j]:
            raise InputError(f"feature {key!r} is fixed, so it cannot have a range")
        if not least <= most:
            raise InputError(f"the range of feature {key!r} holds no value")
        low[:, j], high[:, j] = least, most
    for key, scale in (scales or {}).items():
        if not 0 < scale < np.inf:
            raise InputError(f"the scale of feature {key!r} must be a positive number")
        units[_numeric_position(box, key)] = scale
    if max_changes is not None and max_changes < 1:
        raise InputError("max_changes must be at least 1")
    low, high = (np.where(frozen, rows, end)[:, None] for end in (low, high))
    limit = max_changes or len(features)
    return Space(rows[:, None], low, high, units, features.integer, features.categorical, limit)


def _numeric_position(box: BlackBox, key: Key) -> int:
    position = box.features.position(key)
    if box.features.categorical[position]:
        raise InputError(f"feature {key!r} is categorical, so it has no range or scale")
    return position
