"""The local agent's method against real retraining, on a model that is quick to retrain."""

from pathlib import Path

import h5py
import keras
import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from mrin.attribution.adapters.keras_adapter import KerasAdapter
from mrin.attribution.gradients import Differentiable
from mrin.attribution.method import Queries, Subject
from mrin.attribution.metrics import linear_datamodeling_scores
from mrin.attribution.whitened import WhitenedInfluence
from mrin.attribution.whitening import Whitening

EXAMPLES, WIDTH, OUTPUTS = 300, 12, 2


@pytest.fixture(scope="module")
def task():
    """A model, queries, and what retraining does to them. As in a level, the inputs have much in common."""
    random = np.random.default_rng(0)
    own = random.normal(size=(EXAMPLES + 20, WIDTH))
    x, queries = np.split((own + 3 * own[:, :2] @ random.normal(size=(2, WIDTH))).astype("f4"), [EXAMPLES])
    y = random.random((EXAMPLES, OUTPUTS)) < expit(own[:EXAMPLES] @ random.normal(size=(WIDTH, OUTPUTS)) / 4)

    def retrained(rows):
        solver = LogisticRegression(C=1e4, fit_intercept=False, solver="newton-cholesky")
        return np.transpose([solver.fit(x[rows].astype(float), each[rows]).coef_[0] for each in y.T])

    halves = random.random((40, EXAMPLES)) < 0.5
    outcomes = np.array([queries @ retrained(half)[:, 0] for half in halves])
    model = keras.Sequential([keras.Input((WIDTH,)), keras.layers.Dense(OUTPUTS, use_bias=False)])
    model.set_weights([retrained(slice(None))])
    network = Differentiable(KerasAdapter(model), (WIDTH,), lambda outputs: outputs, np.ones(OUTPUTS, "f4"))
    tables = (lambda each=each: sparse.csr_array(each, dtype="f4") for each in (x, y))
    subject = Subject(Path(), *tables, network=lambda: network, mean_weights=network.weights)
    asked = Queries.about({"inputs": queries}, [[0]] * 20, OUTPUTS)._replace(network=lambda: network)
    return subject, asked, halves, outcomes


def test_it_predicts_retraining_and_owes_that_to_whitening(task, monkeypatch):
    subject, asked, *retraining = task

    def lds():
        return linear_datamodeling_scores(WhitenedInfluence.fit(subject).scores(asked), *retraining).mean()

    assert lds() > 0.85
    monkeypatch.setattr(Whitening, "__call__", lambda _, gradients: gradients)
    assert lds() < 0.6


@pytest.mark.parametrize("examples", [10, EXAMPLES])  # fewer than the weights, and more
def test_a_score_is_the_examples_gradient_times_the_querys_direction(task, examples):
    subject, asked = task[:2]
    inputs, targets = subject.inputs()[:examples], subject.targets()[:examples]
    method = WhitenedInfluence.fit(subject._replace(inputs=lambda: inputs, targets=lambda: targets))
    scores, directions = map(np.array, zip(*method.split(asked), strict=True))
    gradients = subject.network().of_likelihoods(inputs, targets, method.weights)
    assert method.dual == (examples == 10)
    np.testing.assert_allclose(scores, directions @ gradients.T, atol=1e-3 * np.abs(scores).max())
    np.testing.assert_allclose(scores, method.scores(asked), atol=1e-5 * np.abs(scores).max())


@pytest.mark.parametrize("numbers", [3000, 4000])
def test_the_gradients_and_the_solver_keep_to_their_size(task, monkeypatch, numbers):
    monkeypatch.setattr("mrin.attribution.whitened.MAX_NUMBERS", numbers)
    monkeypatch.setattr("mrin.attribution.whitened._NARROWEST", 1)
    method = WhitenedInfluence.fit(task[0])
    assert numbers - 2 * EXAMPLES < method.gradients.size + method.factor.size <= numbers


def test_a_file_that_holds_the_inverse_in_place_of_its_factor_gives_the_same_scores(task, tmp_path):
    method, asked = WhitenedInfluence.fit(task[0]), task[1]
    kernel = method.gradients @ method.gradients.T
    with h5py.File(tmp_path / "influence.h5", "w") as file:
        method.save(file)
        del file["factor"], file["dual"]
        file["mixing"] = method.damping * np.linalg.inv(kernel + method.damping * np.eye(EXAMPLES))
        stored = WhitenedInfluence.load(file)
    for old, new in zip(next(stored.split(asked)), next(method.split(asked)), strict=True):
        np.testing.assert_allclose(old, new, atol=1e-3 * np.abs(new).max())
