import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from mrin.blackbox import (
    BlackBox,
    accumulated_local_effects,
    counterfactuals,
    partial_dependence,
    permutation_importance,
)
from mrin.errors import InputError

DATA = np.random.default_rng(0).normal(size=(50, 2))
MIXED = pd.DataFrame(
    {
        "size": np.float32([0.5, 1.5, 2.5]),
        "rooms": np.uint8([1, 2, 3]),
        "floors": pd.array([1, 2, 2], dtype="Int64"),
        "town": ["b", "a", "b"],
        "grade": pd.Categorical(["low", "high", "low"], ["low", "middle", "high"], ordered=True),
        7: [True, False, True],
    }
)


def test_the_model_sees_a_frame_like_the_one_it_was_given():
    box = BlackBox(len, MIXED)
    pd.testing.assert_frame_equal(box.features.decode(box.matrix), MIXED)
    assert box.features.categorical.tolist() == [False, False, False, True, True, True]
    assert box.features.integer.tolist() == [False, True, True, False, False, False]


@pytest.mark.parametrize("dtype", [np.float32, np.int16, bool, str, object])
def test_the_model_sees_an_array_like_the_one_it_was_given(dtype):
    data = np.array([[0, 50], [1, 7]]).astype(dtype)
    box = BlackBox(len, data, categorical=[1])
    np.testing.assert_array_equal(box.features.decode(box.matrix), data, strict=True)


def test_rows_are_matched_by_column_name():
    box = BlackBox(len, MIXED)
    for rows in MIXED.iloc[1:2, ::-1].assign(extra=1), MIXED.iloc[1], MIXED.iloc[1].tolist():
        np.testing.assert_array_equal(box.features.encode(rows), box.matrix[1:2])


@pytest.mark.parametrize(
    "model",
    [
        lambda x: np.where(x[:, 0] > 0, "yes", "no"),
        lambda x: 1 / (1 + np.exp(-x[:, 0])),
        lambda x: np.c_[-x[:, 0], x[:, 0]],
    ],
    ids=["labels", "probability", "logits"],
)
def test_a_function_may_give_labels_a_probability_or_scores(model):
    box = BlackBox(model, DATA, classes=["no", "yes"])
    [answer] = counterfactuals(box, [-1.0, 0.3], "yes")
    assert answer.changes == {"x0": (-1, pytest.approx(0, abs=0.005))}


@pytest.mark.parametrize("classes", [[1, 2], [1, 0], [-1, 1], [0, 1], ["no", "yes"]])
def test_a_saturated_probability_stays_a_probability(classes):
    box = BlackBox(lambda x: expit(60 * x[:, 0]), DATA, classes=classes)
    assert partial_dependence(box, 0, grid=[5]).values.tolist() == [[0, 1]]
    assert box.decide(np.array([[5.0, 0]])).tolist() == [1]


@pytest.mark.parametrize("dtype", [int, float])
def test_labels_stay_labels_in_a_batch_that_has_only_ones(dtype):
    box = BlackBox(lambda x: np.where(x[:, 0] > 0, 1, 2).astype(dtype), DATA, classes=[1, 2])
    assert partial_dependence(box, 0, grid=[5]).values.tolist() == [[1, 0]]


def test_an_output_that_may_mean_either_is_refused():
    with pytest.raises(InputError, match="may be labels"):
        partial_dependence(BlackBox(lambda x: np.ones(len(x)), DATA, classes=[1, 2]), 0)


def test_a_logit_is_not_taken_for_a_probability_where_it_happens_to_be_small():
    box = BlackBox(lambda x: x[:, 0], DATA, classes=["no", "yes"])
    with pytest.raises(InputError, match="always the probability"):
        partial_dependence(box, 0, grid=[0.2, 0.7])


def test_scores_that_are_all_positive_are_not_taken_for_probabilities():
    box = BlackBox(lambda x: 50 + x @ [[0, 3], [0, 1]], DATA, classes="ab")
    [answer] = counterfactuals(box, [-1, 0], "b", scales={0: 1, 1: 1})
    assert answer.distance == pytest.approx(1, rel=1e-3)


def test_a_keras_model_explains_like_the_same_function():
    import keras

    weights = np.float32([[1, -1, 0], [0, 2, -1]])
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(3, "softmax", use_bias=False)])
    model.set_weights([weights])

    def function(x):
        return np.exp(x @ weights) / np.exp(x @ weights).sum(axis=1, keepdims=True)

    def explain(box):
        return np.r_[
            partial_dependence(box, 0).values.ravel(),
            accumulated_local_effects(box, 1).values.ravel(),
            permutation_importance(box).mean,
            [answer.distance for answer in counterfactuals(box, DATA[:3], "c")],
        ]

    ours = explain(BlackBox(model, pd.DataFrame(DATA), classes="abc"))
    np.testing.assert_allclose(ours, explain(BlackBox(function, DATA, classes="abc")), rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BlackBox(len, DATA[0]), "must be a table"),
        (lambda: BlackBox(3, DATA), "must be a function"),
        (lambda: BlackBox(np.cbrt, [[1, np.nan]]).predict(np.array([[1, np.nan]])), "'x1' has missing values"),
        (lambda: BlackBox(len, [[1, np.inf]]), "finite numbers"),
        (lambda: BlackBox(len, DATA, categorical=[True, False]), "not by a mask"),
        (lambda: BlackBox(len, DATA, integer=[0]), "whole numbers"),
        (lambda: BlackBox(len, DATA, names=["a", "a"]), "a name of its own"),
        (lambda: BlackBox(len, DATA, categorical=["z"]), "no feature 'z'"),
        (lambda: BlackBox(len, DATA).predict(DATA), "one answer for each row"),
        (lambda: BlackBox(lambda x: x * np.nan, DATA).predict(DATA), "not a finite number"),
        (lambda: BlackBox(lambda x: x, DATA).decide(DATA), "pass `classes`"),
        (lambda: BlackBox(lambda x: x, DATA, classes="abc").predict(DATA), "there are 3 classes"),
        (lambda: BlackBox(len, MIXED).features.encode(MIXED.assign(grade="z")), "no category 'z'"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_settings_load_no_heavy_library():
    code = "import sys, mrin.blackbox.settings; print({'numpy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
