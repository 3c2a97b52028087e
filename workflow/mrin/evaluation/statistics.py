"""Means with 95% intervals."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit  # scipy.stats takes longer to import than an evaluation does to run

Columns = dict[str, float | None]


def mean_with_interval(
    name: str,
    values: Sequence[float] | np.ndarray,
    groups: Sequence | np.ndarray,
    *,
    resamples: int,
    seed: int,
    share: bool = False,
) -> Columns:
    """Columns `name`, `name_low` and `name_high`, by a percentile bootstrap that resamples whole groups.

    One participant's examples are not independent, so they are a group. With one group there is no interval.
    A bootstrap of three wins in three is sure of 100%, so the interval of a `share` is at least Wilson's.
    """
    mean = float(np.mean(values)) if len(values) else None
    low = high = None
    labels, group = np.unique(groups, return_inverse=True)
    if len(labels) > 1:
        sums, sizes = np.bincount(group, values), np.bincount(group)
        drawn = np.random.default_rng(seed).integers(len(labels), size=(resamples, len(labels)))
        low, high = np.percentile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [2.5, 97.5]).tolist()
        if share:
            least, most = wilson_interval(round(sums.sum()), len(values))
            low, high = min(low, least), max(high, most)
    return _columns(name, mean, low, high)


def wilson_interval(wins: int, n: int) -> tuple[float, float]:
    z = float(ndtri(0.975))
    centre, margin = 2 * wins + z**2, z * (4 * wins * (n - wins) / n + z**2) ** 0.5
    low, high = ((centre + sign * margin) / (2 * (n + z**2)) for sign in (-1, 1))
    return 0.0 if wins == 0 else low, 1.0 if wins == n else high


def jackknife_interval(
    name: str,
    value: float | None,
    without: np.ndarray | None = None,
    chance: float = 0,
    *,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Columns:
    """Columns for a `value` and Student's interval, from what the value is `without` each group in turn.

    With a handful of groups this holds its level, where a percentile bootstrap is too narrow. If all groups agree on
    a value other than `chance`, there is no spread to judge it by, and so no interval.
    """
    if value is None or without is None:
        return _columns(name, value, None, None)
    degrees = len(without) - 1
    margin = stdtrit(degrees, 0.975) * np.sqrt(degrees * without.var())
    if np.isclose(margin, 0) and not np.isclose(value, chance):
        return _columns(name, value, None, None)
    return _columns(name, value, *np.clip([value - margin, value + margin], *limits).tolist())


def jackknife_mean(
    name: str, values: np.ndarray, groups: np.ndarray, chance: float, *, limits: tuple[float, float]
) -> Columns:
    """As `jackknife_interval`, for the mean of values in two groups or more."""
    group = np.unique(groups, return_inverse=True)[1]
    without = (values.sum() - np.bincount(group, values)) / (len(values) - np.bincount(group))
    return jackknife_interval(name, values.mean(), without, chance, limits=limits)


def _columns(name: str, value: float | None, low: float | None, high: float | None) -> Columns:
    return {name: value, f"{name}_low": low, f"{name}_high": high}
