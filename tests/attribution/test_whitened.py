"""The local agent's method against real retraining, on a model that is quick to retrain."""

from pathlib import Path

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
def lds():
    """A function that measures the method. As in a level, the inputs have much in common, and little of their own."""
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
    return lambda: linear_datamodeling_scores(WhitenedInfluence.fit(subject).scores(asked), halves, outcomes).mean()


def test_it_predicts_retraining_and_owes_that_to_whitening(lds, monkeypatch):
    assert lds() > 0.85
    monkeypatch.setattr(Whitening, "__call__", lambda _, gradients: gradients)
    assert lds() < 0.6
