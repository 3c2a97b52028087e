"""The arithmetic of the library's influence, without Keras."""

import numpy as np
import pytest

from mrin.attribution import refit, solver
from mrin.attribution.refit import LeftOut, Refit
from mrin.attribution.sketching import DenseSketch


class SquaredError:
    unit, classifies = 1.0, False

    def __init__(self, targets, weights):
        self.targets, self.weights, self.start = targets, weights, np.zeros_like(targets)

    def __call__(self, logits):
        errors = logits - self.targets
        return (self.weights * errors**2).sum() / 2, self.weights * errors

    def curvatures(self, logits):
        return self.weights.copy()


def ridge(features, targets, weights, damping):
    hessian = features.T @ (weights[:, None] * features) + damping * np.eye(features.shape[1])
    return np.linalg.solve(hessian, features.T @ (weights * targets))


@pytest.mark.parametrize("width", [5, 40])  # fewer features than examples, and more
@pytest.mark.parametrize("kept", [0, 2**20])
def test_a_refit_gives_what_leaving_each_example_out_does(width, kept, monkeypatch):
    monkeypatch.setattr(solver, "_BLOCK", 50)
    monkeypatch.setattr(refit, "_KEPT_FACTORS", kept)
    random = np.random.default_rng(0)
    features, queries = np.split((random.normal(size=(23, width)) / width**0.5).astype("f4"), [20])
    targets, weights = random.normal(size=(20, 2)).astype("f4"), random.uniform(0.5, 2, (20, 2)).astype("f4")
    directions = np.array([[1, 0], [0, 1], [1, -2]])

    def outcome(left):
        solved = [ridge(features, targets[:, c], weights[:, c] * (np.arange(20) != left), 0.5) for c in (0, 1)]
        return (queries @ np.transpose(solved) * directions).sum(axis=1)

    scores = Refit.fit(features, SquaredError(targets, weights), 0.5).scores(queries, directions)
    np.testing.assert_allclose(scores, np.transpose([outcome(-1) - outcome(row) for row in range(20)]), atol=0.01)


def test_sketches_keep_the_products_of_gradients_whose_inputs_are_white():
    random = np.random.default_rng(0)
    inputs, slopes = random.normal(size=(6, 20)).astype("f4"), random.normal(size=(6, 7)).astype("f4")
    draws = (DenseSketch.draw(np.eye(20, dtype="f4"), 7, 64, 2, random)(inputs, slopes, 64) for _ in range(1000))
    products = np.mean([each @ each.T for each in draws], axis=0)
    np.testing.assert_allclose(products, 4 * (inputs @ inputs.T) * (slopes @ slopes.T), atol=0.02 * products.max())


def test_whitening_turns_down_what_all_inputs_share():
    random = np.random.default_rng(0)
    inputs = (random.normal(size=(200, 100)) + 1).astype("f4")
    sketches = DenseSketch.draw(inputs, 1, 128, 1, random)(inputs, np.ones((200, 1), "f4"), 128)
    assert np.square(sketches).sum() == pytest.approx(np.square(inputs).sum(), rel=1e-3)
    assert np.square(sketches.mean(axis=0)).sum() < 0.5 * np.square(inputs.mean(axis=0)).sum()


def test_left_out_predictions_are_those_of_real_refits():
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(15, 4)), random.normal(size=15)
    refits = [ridge(features, targets - targets.mean(), np.arange(15) != row, 1) for row in range(15)]
    expected = targets.mean() + (features * refits).sum(axis=1)
    np.testing.assert_allclose(LeftOut(features, 1).predictions(targets[:, None])[:, 0], expected)
