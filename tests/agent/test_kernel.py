import numpy as np
import pytest

from mrin.agent.paper.kernel import PARTS, PERIOD, dense_step, padded_zeros, step_size


@pytest.mark.parametrize(("rows", "size"), [(2, 5), (6, 16), (38, 49)])
def test_the_dense_step_is_plain_adam_at_any_size(rows, size):
    rng = np.random.default_rng(0)
    layer, deltas = [padded_zeros(rows, size) for _ in range(3)], np.zeros((rows, PERIOD), "f4")
    features, gradients = padded_zeros(PERIOD, size), padded_zeros(PARTS, size)
    layer[0][:, :size] = weights = rng.normal(size=(rows, size))
    momenta = velocities = 0
    for step in range(7):
        features[step % PERIOD, :size] = h = rng.normal(size=size)
        targets, rate = rng.random(rows, "f4"), step_size(0.01, step + 1)
        numbers = np.array([0.5, 0.3, rate, 1e-8], "f4")
        errors = dense_step(*layer, deltas, features, gradients, step % PERIOD, targets, *numbers)
        gains = np.where(weights @ h > 0, 1, 0.3)
        np.testing.assert_allclose(errors, gains * (weights @ h) - targets, atol=1e-4)
        np.testing.assert_allclose(gradients.sum(axis=0)[:size], gains * errors @ weights, atol=1e-4)
        gradient = np.outer(gains * errors, h)
        momenta, velocities = 0.9 * momenta + 0.1 * gradient, 0.999 * velocities + 0.001 * gradient**2
        weights = weights - rate * momenta / (np.sqrt(velocities) + 1e-8)
        np.testing.assert_allclose(layer[0][:, :size], weights, atol=1e-5)
    assert not layer[0][:, size:].any()
