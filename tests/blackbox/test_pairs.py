"""Partial dependence and ALE of two features."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import inspection
from sklearn.datasets import load_iris
from sklearn.naive_bayes import GaussianNB

from mrin.blackbox import BlackBox, accumulated_local_effects, partial_dependence
from mrin.errors import InputError

RNG = np.random.default_rng(0)
DATA = RNG.uniform(size=(5000, 3))


def test_partial_dependence_is_scikit_learn_s():
    data, labels = load_iris(return_X_y=True)
    model = GaussianNB().fit(data, labels)
    ours = partial_dependence(BlackBox(model, data), (3, 0), grid=(3, [5, 6]))
    theirs = inspection.partial_dependence(
        model, data, [3, 0], custom_values=dict(zip((3, 0), ours.grids, strict=True))
    )
    assert ours.features == ("x3", "x0")
    np.testing.assert_allclose(np.moveaxis(ours.values, 2, 0), theirs["average"])


def test_ale_is_the_interaction_without_the_features_own_effects():
    lattice = np.array(list(product(np.linspace(0, 1, 15), repeat=3)))  # so the features are exactly independent
    box = BlackBox(lambda x: np.c_[x[:, 1] * (3 * x[:, 0] + x[:, 2]) + np.sin(5 * x[:, 0]), x[:, 0] ** 2], lattice)
    found = accumulated_local_effects(box, (0, 1), bins=(6, 4))
    np.testing.assert_allclose(found.values[..., 0], 3 * np.outer(*(grid - 0.5 for grid in found.grids)), atol=1e-12)
    np.testing.assert_allclose(found.values[..., 1], 0, atol=1e-12)


def test_ale_of_correlated_features_has_its_closed_form_where_the_rows_are():
    data = np.c_[DATA[:, 0], DATA[:, 0] + 0.02 * (DATA[:, 1] - 0.5)]
    found = accumulated_local_effects(BlackBox(lambda x: x[:, 0] * x[:, 1], data), (0, 1))
    first, second = np.meshgrid(*found.grids, indexing="ij")
    near = np.abs(first - second) < 0.12
    np.testing.assert_allclose(found.values[near, 0], -((first - second)[near] ** 2) / 2, atol=0.002)


def test_ale_of_a_category_and_a_number_with_gaps():
    table = pd.DataFrame({"town": np.repeat(["a", "b", "c"], 4), "size": [0, 1, 2, np.nan] * 3})
    slopes = {"a": 0, "b": 3, "c": 6}
    box = BlackBox(lambda x: x.town.map(slopes) * (1 + x["size"].fillna(9)), table)
    found = accumulated_local_effects(box, ("town", "size"))
    expected = np.outer([slopes[town] - 3 for town in found.grids[0]], found.grids[1] - 1)
    np.testing.assert_allclose(found.values[..., 0], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("features", "grid", "message"),
    [((0, 0), 3, "two different"), ((0, 1, 2), 3, "two different"), ((0, 1), [1, 2, 3], "for each")],
)
def test_a_mistake_is_named(features, grid, message):
    with pytest.raises(InputError, match=message):
        partial_dependence(BlackBox(len, DATA), features, grid=grid)
