"""Where a counterfactual may lie, and how far away it is."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from mrin.blackbox.model import BlackBox
from mrin.blackbox.table.feature import Feature
from mrin.blackbox.table.features import Key
from mrin.blackbox.table.times import Time
from mrin.errors import InputError


@dataclass(frozen=True)
class Space:
    """The allowed points around each of several rows. Points are (rows, candidates, features)."""

    origin: np.ndarray  # (rows, 1, features), like the next four
    low: np.ndarray
    high: np.ndarray
    missing: np.ndarray  # the row's number is missing; `origin` then holds a placeholder, which means missing
    exempt: np.ndarray  # the row may keep this value, though it is out of range: missing, or an unseen category
    scales: np.ndarray  # (features,), like the two masks
    integer: np.ndarray
    categorical: np.ndarray
    max_changes: int

    def __getitem__(self, rows: Any) -> Self:
        return replace(
            self, **{name: getattr(self, name)[rows] for name in ("origin", "low", "high", "missing", "exempt")}
        )

    @property
    def movable(self) -> np.ndarray:
        return (self.low < self.origin) | (self.origin < self.high)

    def points(self, examples: np.ndarray) -> np.ndarray:
        """Rows of the data as points. What one of them lacks, it takes from the origin."""
        return np.where(np.isnan(examples) | (self.categorical & (examples < 0)), self.origin, examples)

    def inputs(self, points: np.ndarray) -> np.ndarray:
        """Points as the model gets them."""
        return np.where(self.missing & (points == self.origin), np.nan, points) if self.missing.any() else points

    def costs(self, points: np.ndarray) -> np.ndarray:
        """Each feature's share of the distance."""
        costs = np.abs(points - self.origin) / self.scales
        costs[..., self.categorical] = costs[..., self.categorical] > 0
        return costs + (self.missing & (costs > 0)) if self.missing.any() else costs

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Infinite for a point that changes too many features."""
        costs = self.costs(points)
        if self.max_changes >= len(self.scales):
            return costs.sum(axis=2)
        return np.where(np.count_nonzero(costs, axis=2) > self.max_changes, np.inf, costs.sum(axis=2))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points with whole integers, within their ranges, and with only their largest changes."""
        points = self.clip(points)
        if self.max_changes < len(self.scales):
            ranks = np.argsort(-self.costs(points), axis=2).argsort(axis=2)
            points = self.clip(np.where(ranks < self.max_changes, points, self.origin))
        return points

    def clip(self, points: np.ndarray) -> np.ndarray:
        """Points with whole integers, within their ranges."""
        clipped = np.clip(
            np.where(self.integer, points.round(), points) if self.integer.any() else points, self.low, self.high
        )
        return np.where(self.exempt & (points == self.origin), self.origin, clipped) if self.exempt.any() else clipped

    def stretch(self, points: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """Multiply the changes. A category is kept or, below a half, given up."""
        stretched = self.origin + (points - self.origin) * factors
        if not self.categorical.any():
            return stretched
        return np.where(self.categorical, np.where(factors < 0.5, self.origin, points), stretched)


def make_space(
    box: BlackBox,
    rows: np.ndarray,
    *,
    fixed: Collection[Key] = (),
    ranges: Mapping[Key, tuple[Any, Any]] | None = None,
    scales: Mapping[Key, Any] | None = None,
    max_changes: int | None = None,
) -> Space:
    """The space around encoded rows. `counterfactuals` describes the options."""
    features = box.features
    if max_changes is not None and max_changes < 1:
        raise InputError("max_changes must be at least 1")
    frozen = np.isin(np.arange(len(features)), features.positions(fixed)) | np.isnan(box.matrix).all(axis=0)
    least, most, medians, units = np.transpose([_summary(codes) for codes in box.matrix.T])
    missing = np.isnan(rows)
    # A missing number's placeholder must differ from any value that is filled in, so for an integer it is a fraction.
    origin = np.where(missing, np.where(features.integer, np.floor(medians) + 0.25, medians), rows)
    low = np.where(features.categorical, 0, np.fmin(least, rows))
    high = np.where(features.categorical, most, np.fmax(most, rows))
    frozen |= features.categorical & (most < 0)
    exempt = missing | (origin < low) | (origin > high) | (features.integer & (origin % 1 > 0))
    for key, ends in (ranges or {}).items():
        j = _numeric_position(box, key)
        if j in features.positions(fixed):
            raise InputError(f"feature {key!r} is fixed, so it cannot have a range")
        low[:, j], high[:, j] = _range(features[j], ends)
        exempt[:, j] &= missing[:, j] | ((low[:, j] <= origin[:, j]) & (origin[:, j] <= high[:, j]))
    for key, scale in (scales or {}).items():
        j = _numeric_position(box, key)
        units[j] = scale if isinstance(scale, Real) or not isinstance(features[j], Time) else features[j].span(scale)
        if not 0 < units[j] < np.inf:
            raise InputError(f"the scale of feature {key!r} must be a positive number")
    low, high = (np.where(frozen, origin, end)[:, None] for end in (low, high))
    masks = features.integer, features.categorical
    return Space(
        origin[:, None], low, high, missing[:, None], exempt[:, None], units, *masks, max_changes or len(features)
    )


def _summary(codes: np.ndarray) -> tuple[float, float, float, float]:
    """The least, the greatest, the median, and the median absolute deviation or else the standard one, or else 1."""
    codes = codes[~np.isnan(codes)]
    if not len(codes):
        return 0, 0, 0, 1
    median = np.median(codes)
    unit = np.median(np.abs(codes - median)) or (codes.std() if np.ptp(codes) else 1)
    return codes.min(), codes.max(), median, unit


def _range(feature: Feature, ends: tuple[Any, Any]) -> tuple[float, float]:
    """The codes of a range's ends, rounded inward for an integer. An end may be None or infinite."""
    codes, limit = [], 2.0**62 if feature.integer else np.inf
    for end, unbounded, inward in zip(ends, (-limit, limit), (math.ceil, math.floor), strict=True):
        if end is None or (isinstance(end, float) and math.isinf(end)):
            codes.append(unbounded if end is None else math.copysign(limit, end))
            continue
        value = inward(end) if feature.integer and isinstance(end, float) and not math.isnan(end) else end
        code = feature.encode(pd.Series([value], dtype=object))[0]
        codes.append(inward(code) if feature.integer and not math.isnan(code) else code)
    if not codes[0] <= codes[1]:
        raise InputError(f"the range of feature {feature.name!r} holds no value")
    return codes[0], codes[1]


def _numeric_position(box: BlackBox, key: Key) -> int:
    position = box.features.position(key)
    if box.features.categorical[position]:
        raise InputError(f"feature {key!r} is categorical, so it has no range or scale")
    return position
