import numpy as np
import pytest
import tensorflow as tf
from scipy.optimize import minimize_scalar
from sklearn.linear_model import LogisticRegression

from mrin.attribution.library import last_layer
from mrin.attribution.library.heads import Head
from mrin.attribution.library.last_layer import LastLayerInfluence, evidence_damping
from mrin.errors import InputError

LOSSES = {
    "softmax": tf.nn.softmax_cross_entropy_with_logits,
    "sigmoid": tf.nn.sigmoid_cross_entropy_with_logits,
    "linear": lambda targets, logits: (targets - logits) ** 2 / 2,
}


def problem(n=12, width=4):
    random = np.random.default_rng(0)
    return (
        random.normal(size=(n, width)),
        random.normal(size=(width, 3)),
        np.eye(3)[random.integers(3, size=n)],
    )


@pytest.mark.parametrize("kind", LOSSES)
def test_influence_equals_that_of_an_autodiff_hessian(kind, monkeypatch):
    monkeypatch.setattr(last_layer, "_BLOCK", 5)
    features, weights, targets = problem()
    query, flat = np.array([0.5, -1, 2, 1]), tf.Variable(weights.ravel())
    with tf.GradientTape(persistent=True) as outer:
        with tf.GradientTape() as inner:
            kernel = tf.reshape(flat, weights.shape)
            losses = tf.reduce_sum(tf.reshape(LOSSES[kind](targets, features @ kernel), (12, -1)), axis=1)
        total, logits = inner.gradient(losses, flat), (query[None] @ kernel)[0]
        p = tf.nn.softmax(logits)[1]
        asked = tf.math.log(p / (1 - p)) if kind == "softmax" else logits[1]
    hessian, own = (outer.jacobian(each, flat, experimental_use_pfor=False).numpy() for each in (total, losses))
    solved = np.linalg.solve(hessian + 0.3 * np.eye(12), own.T)

    head = Head(kind, 3)
    influence = LastLayerInfluence(head, features, weights, targets, damping=0.3)
    scores = influence.scores(query, head.question(query @ weights, 1)[2])
    np.testing.assert_allclose(scores, -outer.gradient(asked, flat).numpy() @ solved, atol=1e-8)
    np.testing.assert_allclose(influence.left_out_losses(), losses + (own * solved.T).sum(axis=1))


@pytest.mark.parametrize("output", [0, 1])
def test_influence_predicts_real_leave_one_out_refits(output):
    random = np.random.default_rng(1)
    features, query = random.normal(size=(100, 3)), random.normal(size=3)
    labels = features[:, 0] + random.normal(size=100) > 0

    def fit(rows):
        return LogisticRegression(C=0.5, fit_intercept=False, tol=1e-9).fit(features[rows], labels[rows]).coef_.T

    head, weights = Head("sigmoid", 1), fit(slice(None))
    falls = [query @ (weights - fit(np.arange(100) != row))[:, 0] * (1 if output else -1) for row in range(25)]
    influence = LastLayerInfluence(head, features, weights, head.labels(labels), damping=2)
    scores = influence.scores(query, head.question(query @ weights, output)[2])
    np.testing.assert_allclose(scores[:25], falls, rtol=0.15, atol=1e-3)


def test_the_damping_maximises_the_marginal_likelihood():
    values, weights = np.geomspace(0.01, 100, 20), np.full(20, 0.4)
    best = minimize_scalar(lambda x: x * weights @ weights + np.log1p(values / x).sum(), bounds=(1e-3, 1e3)).x
    assert evidence_damping(values, weights, None) == pytest.approx(best, rel=0.03)


def test_a_regressions_damping_does_not_depend_on_the_targets_unit():
    features, weights, targets = problem()
    small, large = (LastLayerInfluence(Head("linear", 3), features, s * weights, s * targets) for s in (1, 1000))
    assert small.damping == pytest.approx(large.damping)


def test_a_wide_layer_is_exact_while_its_examples_span_few_directions_and_warns_after(monkeypatch):
    features, weights, targets = problem(width=40)

    def scores(limit):
        monkeypatch.setattr(last_layer, "MAX_PARAMETERS", limit)
        influence = LastLayerInfluence(Head("softmax", 3), features, weights / 9, targets, damping=1)
        return influence.scores(np.ones(40), np.array([1, -1, 0]))

    np.testing.assert_allclose(scores(3 * 12), scores(3 * 40), atol=1e-9)
    with pytest.warns(UserWarning, match="5 leading directions of its 40 inputs"):
        scores(3 * 5)


@pytest.mark.parametrize(
    ("head", "y", "message"),
    [
        (Head("softmax", 3), [1, 2, 3], r"y\[2\] is not a class from 0 to 2"),
        (Head("softmax", 3), [0.5], "not a class"),
        (Head("softmax", 3), ["cat"], "must be numbers"),
        (Head("softmax", 3), [[0, 1]], "2 values per example"),
        (Head("softmax", 2), [[1, 1]], "add up to 1"),
        (Head("softmax", 2, sparse=True), [[0.5, 0.5]], "soft label"),
        (Head("sigmoid", 1), [1, -1], r"y\[1\] is not between"),
        (Head("linear", 1), [1, None], r"y\[1\] holds NaN"),
        (Head("linear", 1), [], "no examples"),
    ],
)
def test_bad_labels_are_named(head, y, message):
    with pytest.raises(InputError, match=message):
        head.labels(y)
