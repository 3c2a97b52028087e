"""The dense layer's whole training step, in one pass over its weights.

Given the features h, each output's row is independent of the others. So for each row in turn: take its output and
error, add its share of the gradient with respect to h, and apply Adam. The gradient of the weights never exists.

Memory traffic sets the speed. A row's gradient is one number, its delta, times h, so Adam's moments are written back
only every third step, and in between are rebuilt from the deltas and features since. Rows are taken in pairs, which
halves the reads of h.
"""

from contextlib import suppress
from typing import Any

import numpy as np
from numba import njit, prange

from mrin.agent.paper.simd import LANES, broadcast, load, prefetch, sqrt, store, total

PARTS = 8  # fixed, and summed in order, so that results do not depend on the number of threads
PERIOD = 3  # steps from one write of the moments to the next
BETA_1, BETA_2 = 0.9, 0.999
_AHEAD = 256  # floats from the one in use to the one that is prefetched


def step_size(learning_rate: float, step: int) -> np.float32:
    """Adam's bias-corrected rate at a step counted from 1. As in Keras, ε is added to the uncorrected √v."""
    return np.float32(learning_rate * np.sqrt(1 - BETA_2**step) / (1 - BETA_1**step))


def padded_zeros(rows: int, columns: int) -> np.ndarray:
    """At least so many columns. Each row starts on a cache line and fills whole ones, as `dense_step` needs."""
    columns += -columns % LANES
    memory = np.zeros(rows * columns + LANES, np.float32)
    start = -memory.ctypes.data // 4 % LANES
    return memory[start : start + rows * columns].reshape(rows, columns)


@njit(inline="always")
def _adam(layer: tuple, at: int, deltas: tuple, history: tuple, adam: tuple, phase: int) -> Any:
    """Update one vector of a row's weights. Returns its share of the gradient with respect to the features."""
    weights, momenta, velocities = layer
    rate, epsilon = adam
    prefetch(momenta, at + _AHEAD)
    prefetch(velocities, at + _AHEAD)
    w, m, v = load(weights, at), load(momenta, at), load(velocities, at)
    for step in range(phase + 1):
        delta, h = deltas[step], history[step]
        m = broadcast(BETA_1) * m + broadcast((1 - BETA_1) * delta) * h
        v = broadcast(BETA_2) * v + broadcast((1 - BETA_2) * delta * delta) * (h * h)
    if phase == PERIOD - 1:
        store(momenta, at, m)
        store(velocities, at, v)
    store(weights, at, w - broadcast(rate) * m / (sqrt(v) + broadcast(epsilon)))
    return broadcast(deltas[phase]) * w


@njit(inline="always")
def _update_pair(
    layer: tuple, row: int, following: int, deltas: Any, features: Any, gradient: Any, adam: tuple, phase: int
) -> tuple:
    """Apply Adam to two rows. Meanwhile, so that memory never rests, sum up the outputs of the following two."""
    weights, size = layer[0], len(gradient)
    first = deltas[row, 0], deltas[row, 1], deltas[row, 2]
    second = deltas[row + 1, 0], deltas[row + 1, 1], deltas[row + 1, 2]
    upper = lower = broadcast(0)
    for i in range(0, size, LANES):
        history = load(features, i), load(features, size + i), load(features, 2 * size + i)
        at, ahead = row * size + i, following * size + i
        prefetch(weights, ahead + _AHEAD)
        prefetch(weights, ahead + size + _AHEAD)
        upper = upper + load(weights, ahead) * history[phase]
        lower = lower + load(weights, ahead + size) * history[phase]
        share = load(gradient, i) + _adam(layer, at, first, history, adam, phase)
        store(gradient, i, share + _adam(layer, at + size, second, history, adam, phase))
    return total(upper), total(lower)


@njit(inline="always")
def _dot(weights: np.ndarray, h: np.ndarray) -> np.float32:
    summed = broadcast(0)
    for i in range(0, len(h), LANES):
        summed = summed + load(weights, i) * load(h, i)
    return total(summed)


@njit(parallel=True, error_model="numpy")
def dense_step(
    weights: np.ndarray,
    momenta: np.ndarray,
    velocities: np.ndarray,
    deltas: np.ndarray,
    features: np.ndarray,
    gradients: np.ndarray,
    phase: int,
    targets: np.ndarray,
    scale: np.float32,
    slope: np.float32,
    rate: np.float32,
    epsilon: np.float32,
) -> np.ndarray:
    """Update the first `len(targets)` rows, an even number, for the loss `scale` × Σ error². Returns their errors.

    `deltas` (rows, PERIOD) and `features` (PERIOD, size) have a slot per step of the period, and `phase` is this
    step's. `gradients` (PARTS, size) receives the parts of the loss's gradient with respect to the features.
    """
    pairs, errors = len(targets) // 2, np.empty(len(targets), np.float32)
    for part in prange(PARTS):
        first, end = 2 * (part * pairs // PARTS), 2 * ((part + 1) * pairs // PARTS)
        gradient = gradients[part]
        gradient[:] = 0
        if first == end:
            continue
        sums = _dot(weights[first], features[phase]), _dot(weights[first + 1], features[phase])
        for row in range(first, end, 2):
            for k in range(2):
                gain = np.float32(1) if sums[k] > 0 else slope  # at exactly 0 too, as in TensorFlow
                errors[row + k] = gain * sums[k] - targets[row + k]
                deltas[row + k, phase] = np.float32(2) * scale * gain * errors[row + k]
            layer, following, adam = (weights, momenta, velocities), min(row + 2, end - 2), (rate, epsilon)
            if phase == 0:  # a constant phase gives each its own loop, without branches
                sums = _update_pair(layer, row, following, deltas, features, gradient, adam, 0)
            elif phase == 1:
                sums = _update_pair(layer, row, following, deltas, features, gradient, adam, 1)
            else:
                sums = _update_pair(layer, row, following, deltas, features, gradient, adam, 2)
    return errors


with suppress(RuntimeError):  # no folder is writable, so it is compiled each time
    dense_step.enable_caching()
