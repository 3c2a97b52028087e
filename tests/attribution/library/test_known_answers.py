"""Scores against real refits, and gradients against differences. test_backends.py runs these on every backend."""

import numpy as np
import pytest
from keras import layers, losses, ops
from keras.layers import Dense
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression

import mrin
from mrin.attribution.adapters.frameworks import adapter_of
from mrin.attribution.library.fitting import HEAD_DAMPINGS
from mrin.attribution.library.model_structure import examine, try_out
from mrin.attribution.library.network import Network
from mrin.attribution.metrics import spearman
from tests.attribution.library.models import blobs, compiled, predicted, two_layers


def left_out(fit, count):
    """(queries, examples): how far the outcomes of `fit` fall without each example."""
    whole = fit(np.ones(count, bool))
    return np.transpose([whole - fit(np.arange(count) != row) for row in range(count)])


@pytest.mark.parametrize("scales", [(1, 1, 1), (1e5, 1, 1e-4)])
def test_a_weighted_linear_regression_gets_its_exact_refits_whatever_the_scales(scales):
    random = np.random.default_rng(0)
    x = ((random.normal(size=(40, 3)) + np.array([5, 0, 0])) * scales).astype(np.float32)
    y = x @ (random.normal(size=(3, 2)) / np.c_[list(scales)]) + random.normal(size=(40, 2))
    design, weights = np.c_[x / scales, np.ones(40)], random.uniform(0.2, 3, 40)

    def solution(kept):
        root = np.sqrt(weights * kept)[:, None]
        return np.linalg.lstsq(design * root, y * root)[0]

    model, best = compiled(Dense(2), loss="mse", shape=(3,)), solution(1)
    model.set_weights([best[:3] / np.c_[list(scales)], best[3]])
    scores = mrin.attribute(model, x, y, sample_weight=weights).scores(x[:5], 1)
    np.testing.assert_allclose(scores, left_out(lambda kept: design[:5] @ solution(kept)[:, 1], 40), atol=2e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_regularised_logistic_regression_with_class_weights_gets_its_refits(classes):
    random = np.random.default_rng(1)
    x = (random.normal(size=(60, 3)) * [10, 1, 1]).astype(np.float32)
    y = (x[:, :classes] / [10, 1, 1][:classes] + random.gumbel(size=(60, classes))).argmax(axis=1)

    def solution(kept):
        weights = np.where(y == 1, 3, 1)[kept]
        return LogisticRegression(C=0.2, tol=1e-8, solver="newton-cholesky").fit(
            x[kept].astype(float), y[kept], weights
        )

    def log_odds(kept):
        logits = solution(kept).decision_function(x[:5])
        return -logits if classes == 2 else logits[:, 0] - logsumexp(logits[:, 1:], axis=1)

    best = solution(np.ones(60, bool))
    last, loss = (
        (Dense(1, "sigmoid"), "binary_crossentropy")
        if classes == 2
        else (Dense(3, "softmax"), losses.CategoricalCrossentropy())
    )
    model = compiled(last, loss=loss, shape=(3,))
    model.set_weights([best.coef_.T, best.intercept_])
    run, falls = mrin.attribute(model, x, y, class_weight={1: 3}), left_out(log_odds, 60)
    assert spearman(run.scores(x[:5], 0), falls).min() > 0.995
    assert np.median(run.scores(x[:5], 0) / falls) == pytest.approx(1, abs=0.03)


def test_a_wide_linear_classifier_far_from_its_optimum_is_not_taken_to_be_there():
    x, y = blobs(30)
    model = compiled()
    run = mrin.attribute(model, x, y, copies=1)
    assert run.damping == HEAD_DAMPINGS["softmax"]
    assert (np.diag(run.scores(x, y)) > 0).all()


def test_a_subclassed_loss_is_taken_at_its_word():
    class Lopsided(losses.MeanSquaredError):
        def call(self, labels, outputs):
            return ops.mean(ops.where(outputs > labels, 9.0, 1.0) * ops.square(outputs - labels), axis=-1)

    random = np.random.default_rng(2)
    x = random.normal(size=(80, 2)).astype(np.float32)
    design, y = np.c_[x, np.ones(80)], x[:, 0] + random.normal(size=80)

    def solution(kept):
        errors = lambda at: (design @ at - y)[kept]  # noqa: E731
        return minimize(lambda at: (np.where(errors(at) > 0, 9, 1) * errors(at) ** 2).sum(), np.zeros(3)).x

    model, best = compiled(Dense(1), loss=Lopsided(), shape=(2,)), solution(np.ones(80, bool))
    model.set_weights([best[:2, None], best[2:]])
    falls = left_out(lambda kept: design[:4] @ solution(kept), 80)
    assert spearman(mrin.attribute(model, x, y).scores(x[:4]), falls).min() > 0.97
    assert spearman(mrin.attribute(model, x, y, loss="mse").scores(x[:4]), falls).mean() < 0.9


@pytest.mark.parametrize("way", ["tapped", "vectorised", "looped"])
def test_each_examples_gradient_is_that_of_finite_differences(way):
    stack = layers.Conv1D(2, 2, activation="tanh"), layers.BatchNormalization(), layers.Flatten(), layers.Dropout(0.5)
    model, x = compiled(*stack, Dense(3, "softmax"), shape=(4, 1)), blobs(4)[0][..., None]
    adapter, direction = adapter_of(model), np.array([1, -2, 1], np.float32)
    network = Network(adapter, examine(adapter, x, try_out(adapter, x), None, probabilities=True))
    network.use_taps(network.others if way == "tapped" else [])
    network._one_by_one.vectorised = way == "vectorised"
    found = network.gradients(adapter.tensors({}), [], x, [np.tile(direction, (4, 1))])
    kernel = (found.inputs[0][:, :, None] * found.slopes[0][:, None]).reshape(4, -1)
    assert network._one_by_one.vectorised == (way == "vectorised")

    def slope(weight, at):
        before, ends = weight.numpy().copy(), []
        for step in 0.01, -0.01:
            weight.assign(before + step * (np.arange(before.size) == at).reshape(before.shape))
            ends.append(np.log(predicted(model, x)) @ direction)
        weight.assign(before)
        return (ends[0] - ends[1]) / 0.02

    slopes = [slope(weight, at) for weight in model.trainable_weights for at in range(np.prod(weight.shape))]
    np.testing.assert_allclose(np.hstack([*found.others, kernel, found.slopes[0]]), np.transpose(slopes), atol=0.02)


@pytest.mark.parametrize("kind", ["softmax", "binary", "labels", "values"])
def test_a_planted_example_is_the_top_supporter_of_its_twin_and_looks_wrong(kind):
    x, classes = blobs()
    y = np.where(np.arange(150) == 30, 1, classes)  # it lies in class 0
    model, y, output = {
        "softmax": lambda: (two_layers(optimizer="adam"), y, 1),
        "binary": lambda: (two_layers(1, None, loss=losses.BinaryCrossentropy(from_logits=True)), y == 1, 1),
        "labels": lambda: (two_layers(2, "sigmoid", loss="binary_crossentropy"), np.c_[y == 1, y > 0], 0),
        "values": lambda: (two_layers(2, None, loss="huber"), 5.0 * np.c_[y == 1, x[:, 3] / 5], 0),
    }[kind]()
    model.fit(x, y, epochs=10, verbose=0)
    before = model.get_weights()
    run = mrin.attribute(model, x, y, copies=3)
    why = run.explain(x[30] + 0.01, output=output)
    assert (why.supporters[0].row, why.supporters[0].suspect, run.mislabelled(1)[0].row) == (30, True, 30)
    right = predicted(model, x + 0.01) - [1, 0] if kind == "values" else np.repeat(y[:1], 150, axis=0)
    assert run.harmful(x[classes == 0] + 0.01, right[classes == 0], 1)[0].row == 30
    assert all(np.array_equal(first, then) for first, then in zip(before, model.get_weights(), strict=True))


def test_the_unit_of_one_output_does_not_change_the_scores_of_another():
    x = blobs(60)[0]
    y, scores = x[:, :2] + np.random.default_rng(0).normal(size=(60, 2)) / 3, []
    for units in (1, 1), (1000, 1):
        model = compiled(Dense(2), loss="mae")
        model.set_weights([np.eye(4, 2) * units, np.zeros(2)])
        scores.append(mrin.attribute(model, x, y * units).scores(x[:9], 1))
    assert np.linalg.norm(scores[1] - scores[0]) < 0.25 * np.linalg.norm(scores[0])
