import effector
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from mrin.blackbox import BlackBox, accumulated_local_effects, partial_dependence
from mrin.errors import InputError

NOISE = np.random.default_rng(0).uniform(size=(20_000, 2))
CORRELATED = np.c_[NOISE[:, 0], NOISE[:, 0] + 0.04 * (NOISE[:, 1] - 0.5)]


@given(st.lists(st.integers(-4, 40) | st.just(0), min_size=1, max_size=60), st.integers(1, 12))
def test_an_additive_term_is_recovered_and_centred_whatever_the_ties(values, bins):
    data = np.c_[values, np.arange(len(values))]
    box = BlackBox(lambda x: np.c_[3 * x[:, 0] + x[:, 1] ** 2, x[:, 0] ** 3], data)
    effect = accumulated_local_effects(box, 0, bins=bins)
    assert set(effect.grid) <= set(values) and len(effect.grid) <= bins + 1
    np.testing.assert_allclose(effect.values[:, 0], 3 * (effect.grid - np.mean(values)), atol=1e-9)
    np.testing.assert_allclose(np.diff(effect.values[:, 1]), np.diff(effect.grid**3), atol=1e-9)


def test_a_product_of_correlated_features_has_its_closed_form():
    effect = accumulated_local_effects(BlackBox(lambda x: x[:, 0] * x[:, 1], CORRELATED), 0)
    np.testing.assert_allclose(effect.values[:, 0], effect.grid**2 / 2 - 1 / 6, atol=0.004)


def test_what_a_model_does_off_the_data_misleads_only_partial_dependence():
    box = BlackBox(lambda x: x[:, 0] + 50 * np.maximum(np.abs(x[:, 0] - x[:, 1]) - 0.1, 0), CORRELATED)
    effect = accumulated_local_effects(box, 1)
    np.testing.assert_allclose(effect.values, 0, atol=1e-12)
    assert np.ptp(partial_dependence(box, 1).values) > 5


def test_a_constant_feature_has_one_point():
    effect = accumulated_local_effects(BlackBox(lambda x: x, np.c_[np.full(5, 7.0), np.arange(5)]), 0)
    assert (effect.grid.tolist(), effect.values.tolist()) == ([7], [[0, 0]])


def test_a_mostly_zero_feature_keeps_its_shape():
    data = np.where(NOISE[:, 1:] < 0.97, 0, NOISE[:, :1])
    effect = accumulated_local_effects(BlackBox(lambda x: np.sin(6 * x), data), 0)
    assert np.interp(0.26, effect.grid, effect.values[:, 0] - effect.values[0]) == pytest.approx(1, abs=0.03)


def test_empty_bins_are_joined():
    box = BlackBox(lambda x: 2 * x, np.array([[0.0], [0.5], [4.0]]))
    effect = accumulated_local_effects(box, 0, bins=[0, 1, 2, 3, 4, 5])
    assert (effect.grid.tolist(), effect.values[:, 0].tolist()) == ([0, 1, 4], [-3, -1, 5])


def test_categories_are_ordered_by_their_other_features():
    frame = pd.DataFrame({"town": ["a", "b", "c", "c"], "height": [0.0, 10, 4, 6]})
    box = BlackBox(lambda x: x.town.map({"a": 1, "b": 2, "c": 4}) * x.height, frame)
    effect = accumulated_local_effects(box, "town")
    assert effect.grid.tolist() == ["a", "c", "b"]
    np.testing.assert_allclose(np.diff(effect.values[:, 0]), [3 * 10 / 3, -2 * 20 / 3])
    assert effect.values[:, 0] @ [1, 2, 1] == pytest.approx(0)


def test_ordered_categories_keep_their_order():
    grades = pd.Categorical(["high", "low", "middle"], ["low", "middle", "unseen", "high"], ordered=True)
    effect = accumulated_local_effects(BlackBox(lambda x: x.g.cat.codes, pd.DataFrame({"g": grades})), "g")
    assert effect.grid.tolist() == ["low", "middle", "high"]
    np.testing.assert_allclose(np.diff(effect.values[:, 0]), [1, 2])


def test_three_classes_match_effector():
    data = np.c_[CORRELATED, NOISE[:, 1]][:3000]

    def model(x):
        return softmax(np.c_[4 * x[:, 0] * x[:, 2], np.sin(5 * x[:, 1]), x[:, 0] ** 2], axis=1)

    edges = np.linspace(data[:, 0].min(), data[:, 0].max(), 11)
    ours = accumulated_local_effects(BlackBox(model, data, classes="abc"), 0, bins=edges)
    assert ours.outputs == ("a", "b", "c")
    for output, curve in enumerate(ours.values.T):
        peer = effector.ALE(data, lambda x, k=output: model(x)[:, k], nof_instances="all")
        peer.fit(0, binning_method=effector.axis_partitioning.Fixed(nof_bins=10))
        np.testing.assert_allclose(curve - curve[0], peer.eval(0, edges, centering=False), atol=1e-5)


@pytest.mark.parametrize(("bins", "message"), [(0, "at least 1 bin"), ([0, 0.5], "reach from")])
def test_bad_bins_are_named(bins, message):
    with pytest.raises(InputError, match=message):
        accumulated_local_effects(BlackBox(lambda x: x, NOISE), 0, bins=bins)
