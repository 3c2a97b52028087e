"""TracIn (Pruthi et al. 2020): over checkpoints, the sum of ∇output(query) · −∇loss(example).

The learning rate is taken as constant, and so left out.
"""

from collections.abc import Iterable

import numpy as np


def tracin_variants(checkpoints: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, np.ndarray]:
    """Scores (queries, examples), from each checkpoint's products of gradients and the examples' gradient norms.

    `all` is the published sum. The others are for tuning: one checkpoint alone, and unit-length gradients.
    """
    variants: dict[str, np.ndarray] = {}
    for epoch, (products, norms) in enumerate(checkpoints, 1):
        for suffix, scaled in ("", products), ("_unit", products / np.maximum(norms, 1e-30)):
            variants[f"epoch{epoch}{suffix}"] = scaled
            variants[f"all{suffix}"] = variants.get(f"all{suffix}", 0) + scaled
    return variants
