"""The dense layer's whole training step, in one pass over its weights.

Given the features h, each output's row is independent of the others. So for each row in turn: take its output and
error, add its share of the gradient with respect to h, and apply Adam. The gradient of the weights never exists.

Memory traffic sets the speed. A row's gradient is one number, its delta, times h, so Adam's moments are written back
only every third step, and in between are rebuilt from the deltas and features since.
"""

from contextlib import suppress

import numpy as np
from numba import njit, prange

PARTS = 8  # fixed, and summed in order, so that results do not depend on the number of threads
PERIOD = 3  # steps from one write of the moments to the next; `_update` is unrolled for it
BETA_1, BETA_2 = 0.9, 0.999
_NEW_1, _NEW_2 = np.float32(1 - BETA_1), np.float32(1 - BETA_2)
_FAST = {"reassoc", "contract"}  # vectorised sums and FMA, while NaN stays NaN

Row = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # weights, momenta, velocities, deltas


def step_size(learning_rate: float, step: int) -> np.float32:
    """Adam's bias-corrected rate at a step counted from 1. As in Keras, ε is added to the uncorrected √v."""
    return np.float32(learning_rate * np.sqrt(1 - BETA_2**step) / (1 - BETA_1**step))


@njit(inline="always")
def _moments(momentum: np.float32, velocity: np.float32, gradient: np.float32) -> tuple[np.float32, np.float32]:
    return momentum + (gradient - momentum) * _NEW_1, velocity + (gradient * gradient - velocity) * _NEW_2


@njit(inline="always")
def _update(
    row: Row,
    following: np.ndarray,
    features: np.ndarray,
    gradient: np.ndarray,
    adam: tuple,
    phase: int,
) -> np.float32:
    """Apply Adam to a row. Meanwhile, so that memory never rests, sum up the following row's output."""
    w, m, v, deltas = row
    rate, epsilon = adam
    h0, h1, h = features[0], features[1], features[phase]
    delta0, delta1, delta = deltas[0], deltas[1], deltas[phase]
    summed = np.float32(0)
    for i in range(len(w)):
        summed += following[i] * h[i]
        gradient[i] += delta * w[i]
        momentum, velocity = m[i], v[i]
        if phase > 0:
            momentum, velocity = _moments(momentum, velocity, delta0 * h0[i])
        if phase > 1:
            momentum, velocity = _moments(momentum, velocity, delta1 * h1[i])
        momentum, velocity = _moments(momentum, velocity, delta * h[i])
        if phase == PERIOD - 1:
            m[i], v[i] = momentum, velocity
        w[i] -= rate * momentum / (np.sqrt(velocity) + epsilon)
    return summed


@njit(parallel=True, fastmath=_FAST, error_model="numpy")
def dense_step(
    weights: np.ndarray,
    momenta: np.ndarray,
    velocities: np.ndarray,
    deltas: np.ndarray,
    features: np.ndarray,
    phase: int,
    targets: np.ndarray,
    scale: np.float32,
    slope: np.float32,
    rate: np.float32,
    epsilon: np.float32,
) -> tuple[np.ndarray, np.ndarray]:
    """Update the first `len(targets)` rows for the loss `scale` × Σ error².

    `deltas` (rows, PERIOD) and `features` (PERIOD, size) have a slot per step of the period, and `phase` is this
    step's. Returns each row's error, and the loss's gradient with respect to the features in `PARTS` parts.
    """
    rows, h = len(targets), features[phase]
    errors = np.empty(rows, np.float32)
    gradients = np.empty((PARTS, len(h)), np.float32)
    for part in prange(PARTS):
        first, end = part * rows // PARTS, (part + 1) * rows // PARTS
        gradient = gradients[part]
        gradient[:] = 0
        summed = np.float32(0)
        for i in range(len(h) if first < end else 0):
            summed += weights[first, i] * h[i]
        for at in range(first, end):
            gain = np.float32(1) if summed > 0 else slope  # at exactly 0 too, as in TensorFlow
            errors[at] = gain * summed - targets[at]
            deltas[at, phase] = np.float32(2) * scale * gain * errors[at]
            row = weights[at], momenta[at], velocities[at], deltas[at]
            following = weights[at + 1] if at + 1 < end else h
            if phase == 0:  # a constant phase gives each its own loop, without branches
                summed = _update(row, following, features, gradient, (rate, epsilon), 0)
            elif phase == 1:
                summed = _update(row, following, features, gradient, (rate, epsilon), 1)
            else:
                summed = _update(row, following, features, gradient, (rate, epsilon), 2)
    return errors, gradients


with suppress(RuntimeError):  # no folder is writable, so it is compiled each time
    dense_step.enable_caching()
