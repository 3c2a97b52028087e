"""Scores in the place of losses, a tuned threshold, and polars tables."""

from datetime import date
from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV

from mrin import blackbox
from mrin.errors import InputError

X = np.random.default_rng(0).normal(size=(120, 3))
VALUES = 2 * X[:, 0] + np.random.default_rng(1).normal(size=120)
LABELS = np.where(VALUES > 0, "yes", "no")


def importances(model, truth, loss):
    return blackbox.permutation_importance(blackbox.BlackBox(model, X), truth, loss=loss, repeats=2).mean


@pytest.mark.parametrize(
    "score", [partial(metrics.r2_score, force_finite=False), lambda truth, outputs: metrics.r2_score(truth, outputs)]
)
def test_a_score_in_any_wrapping_gives_what_its_name_gives(score):
    model = LinearRegression().fit(X, VALUES)
    np.testing.assert_allclose(importances(model, VALUES, score), importances(model, VALUES, "r2"))


@pytest.mark.parametrize(
    ("metric", "name"),
    [
        (metrics.matthews_corrcoef, "matthews_corrcoef"),
        (partial(metrics.f1_score, average="macro"), "f1_macro"),
        (partial(metrics.roc_auc_score, max_fpr=1), "roc_auc"),
        (metrics.zero_one_loss, "accuracy"),
    ],
)
def test_a_metric_of_classes_gets_what_it_takes(metric, name):
    model = LogisticRegression().fit(X, LABELS)
    np.testing.assert_allclose(importances(model, LABELS, metric), importances(model, LABELS, name), atol=1e-12)


def test_a_score_of_probabilities_gets_probabilities():
    model = LogisticRegression().fit(X, LABELS)
    guess = metrics.log_loss(LABELS, np.full(len(X), np.mean(LABELS == "yes")))
    expected = importances(model, LABELS, "log_loss") / guess
    np.testing.assert_allclose(importances(model, LABELS, metrics.d2_log_loss_score), expected, atol=1e-12)


def test_a_lazy_table_is_refused():
    with pytest.raises(InputError, match="a LazyFrame is not supported"):
        blackbox.BlackBox(np.sum, pl.LazyFrame({"a": [1, 2]}))


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_a_tuned_threshold_is_read_for_its_scorers_positive_class(positive, method):
    scoring = metrics.make_scorer(metrics.fbeta_score, beta=3, pos_label=positive)
    tuned = TunedThresholdClassifierCV(
        LogisticRegression(), scoring=scoring, response_method=method, cv=2, thresholds=10
    )
    box = blackbox.BlackBox(tuned.fit(X, LABELS), X)
    assert (tuned.classes_[box.scores(box.matrix).argmax(axis=1)] == tuned.predict(X)).all()


def test_a_polars_table_reaches_the_model_as_it_was():
    kinds = pl.Series(["a", "b", None] * 40, dtype=pl.Categorical)
    table = pl.DataFrame({"size": X[:, 0], "rooms": [1, None, 3] * 40, "kind": kinds, "day": [date(2020, 1, 2)] * 120})
    box = blackbox.BlackBox(lambda rows: 3 * rows["size"].to_numpy(), table)
    assert box.features.decode(box.matrix).equals(table)
    curve = blackbox.partial_dependence(box, "size")
    np.testing.assert_allclose(curve.values[:, 0], 3 * np.asarray(curve.grid))
