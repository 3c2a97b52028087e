"""What every single change to a state does to a few of the agent's outputs, from their rows alone."""

from collections.abc import Callable
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from mrin.agent.paper.network import CONVOLUTIONS

# A cell changes the features of SPAN columns and rows, which begin _BEFORE before its own.
SPAN = 1 + sum(size - 1 for _, size in CONVOLUTIONS.values())
_BEFORE = sum(size // 2 for _, size in CONVOLUTIONS.values())


def toggle_effects(features: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, state: np.ndarray) -> np.ndarray:
    """(x, y, channel, rows): how each row's sum changes when that one entry of the state is toggled.

    Cells SPAN apart share no feature, so one pass through the convolutions measures a whole lattice of them.
    """
    width, height, channels = state.shape
    base = features(state[None])
    weights = rows.reshape(-1, *base.shape[1:])
    effects = np.empty((*state.shape, len(weights)), np.float32)
    each = np.arange(channels)
    with threadpool_limits(1, "blas"):  # on small products, its threads only wait for each other
        for left, bottom in product(range(SPAN), repeat=2):
            toggled = np.repeat(state[None], channels, axis=0)
            toggled[each, left::SPAN, bottom::SPAN, each] ^= 1
            change = features(toggled) - base
            for x, y in product(range(left, width, SPAN), range(bottom, height, SPAN)):
                reached = slice(None), _reach(x), _reach(y)
                effects[x, y] = np.tensordot(change[reached], weights[reached], ([1, 2, 3], [1, 2, 3]))
    return effects


def _reach(cell: int) -> slice:
    return slice(max(0, cell - _BEFORE), cell - _BEFORE + SPAN)
