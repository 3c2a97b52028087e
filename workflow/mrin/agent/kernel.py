"""The dense layer's whole training step, in one pass over its weights.

Given the features h, each output's row is independent of the others. So for each row in turn: take its output and
error, add its share of the gradient with respect to h, and apply Adam. The gradient of the weights never exists.
"""

import numpy as np
from numba import njit, prange

PARTS = 32  # fixed, and summed in order, so that results do not depend on the number of threads
BETA_1, BETA_2 = 0.9, 0.999
_NEW_1, _NEW_2 = np.float32(1 - BETA_1), np.float32(1 - BETA_2)
_FAST = {"reassoc", "contract"}  # vectorised sums and FMA, while NaN stays NaN


def step_size(learning_rate: float, step: int) -> np.float32:
    """Adam's bias-corrected rate at a step counted from 1. As in Keras, ε is added to the uncorrected √v."""
    return np.float32(learning_rate * np.sqrt(1 - BETA_2**step) / (1 - BETA_1**step))


@njit(parallel=True, fastmath=_FAST, error_model="numpy", cache=True)
def dense_step(
    weights: np.ndarray,
    momenta: np.ndarray,
    velocities: np.ndarray,
    features: np.ndarray,
    targets: np.ndarray,
    scale: np.float32,
    slope: np.float32,
    rate: np.float32,
    epsilon: np.float32,
) -> tuple[np.ndarray, np.ndarray]:
    """Update the first `len(targets)` rows for the loss `scale` × Σ error².

    Returns each row's error, and the loss's gradient with respect to the features in `PARTS` parts.
    """
    rows = len(targets)
    errors = np.empty(rows, np.float32)
    gradients = np.empty((PARTS, len(features)), np.float32)
    for part in prange(PARTS):
        gradient = gradients[part]
        gradient[:] = 0
        for row in range(part * rows // PARTS, (part + 1) * rows // PARTS):
            w, m, v = weights[row], momenta[row], velocities[row]
            summed = np.float32(0)
            for i in range(len(features)):
                summed += w[i] * features[i]
            gain = np.float32(1) if summed > 0 else slope  # at exactly 0 too, as in TensorFlow
            errors[row] = gain * summed - targets[row]
            delta = np.float32(2) * scale * gain * errors[row]
            for i in range(len(features)):
                gradient[i] += delta * w[i]
                g = delta * features[i]
                momentum = m[i] + (g - m[i]) * _NEW_1
                velocity = v[i] + (g * g - v[i]) * _NEW_2
                m[i], v[i] = momentum, velocity
                w[i] -= rate * momentum / (np.sqrt(velocity) + epsilon)
    return errors, gradients
