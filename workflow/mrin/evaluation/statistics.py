"""Means with 95% intervals."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest


def mean_with_interval(
    name: str,
    values: Sequence[float] | np.ndarray,
    groups: Sequence | np.ndarray,
    *,
    resamples: int,
    seed: int,
    share: bool = False,
) -> dict[str, float | None]:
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
            wilson = binomtest(round(sums.sum()), len(values)).proportion_ci(method="wilson")
            low, high = min(low, float(wilson.low)), max(high, float(wilson.high))
    return {name: mean, f"{name}_low": low, f"{name}_high": high}
