import numpy as np
import pandas as pd
import pytest
from sklearn import inspection
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

from mrin.blackbox import BlackBox, individual_expectations, partial_dependence, permutation_importance
from mrin.errors import InputError

DATA = np.random.default_rng(0).normal(size=(400, 3))


@pytest.mark.parametrize("rows", [150, 100], ids=["three classes", "two classes"])
def test_a_classifier_gives_what_scikit_learn_gives(rows):
    data, labels = (part[:rows] for part in load_iris(return_X_y=True))
    model = LogisticRegression(max_iter=500).fit(data, labels)
    box = BlackBox(model, data)
    ours = partial_dependence(box, 2)
    theirs = inspection.partial_dependence(model, data, [2], custom_values={2: ours.grid})["average"]
    np.testing.assert_allclose(ours.values[:, -len(theirs) :], theirs.T)
    np.testing.assert_allclose(ours.values.sum(axis=1), 1)
    expected = inspection.permutation_importance(model, data, labels, n_repeats=4, random_state=3)
    for truth in labels, np.eye(labels.max() + 1)[labels]:
        found = permutation_importance(box, truth, repeats=4, seed=3)
        np.testing.assert_allclose(found.mean, expected.importances_mean, atol=1e-12)
        np.testing.assert_allclose(found.spread, expected.importances_std, atol=1e-12)


def test_ice_shows_the_interaction_that_its_mean_hides():
    ice = individual_expectations(BlackBox(lambda x: x[:, 0] * x[:, 1], DATA), "x0", grid=[-1, 2])
    np.testing.assert_allclose(ice.values[:, :, 0], np.outer([-1, 2], DATA[:, 1]))
    assert np.abs(ice.average().values).max() < 0.1


def test_integer_and_categorical_columns():
    frame = pd.DataFrame({"rooms": np.arange(30), "town": ["a", "b", "c"] * 10})
    box = BlackBox(lambda x: 2 * x.rooms + x.town.map({"a": 0, "b": 10, "c": -10}), frame)
    rooms, town = partial_dependence(box, "rooms", grid=4), partial_dependence(box, "town")
    assert rooms.grid.tolist() == [0, 10, 19, 29]
    np.testing.assert_allclose(rooms.values[:, 0], 2 * rooms.grid)
    assert dict(zip(town.grid, town.values[:, 0], strict=True)) == {"a": 29, "b": 39, "c": 19}
    assert (permutation_importance(box).mean > 0).all()


def test_shuffling_adds_twice_the_variance_of_a_linear_term():
    weights = np.array([3, 1, 0])
    found = permutation_importance(BlackBox(lambda x: x @ weights, DATA), DATA @ weights, repeats=30)
    np.testing.assert_allclose(found.mean, 2 * weights**2 * DATA.var(axis=0), rtol=0.05)


def test_whole_channels_are_shuffled_through_a_table_of_row_numbers():
    images = np.random.default_rng(0).normal(size=(20, 3, 4, 4))

    def predict(sources):
        return images[sources, np.arange(3)][:, 1]

    box = BlackBox(predict, np.tile(np.arange(20)[:, None], 3), names=["r", "g", "b"])
    found = permutation_importance(box, loss=lambda truth, outputs: np.abs(truth - outputs).mean())
    assert found.features == ("r", "g", "b")
    assert (found.mean > 0).tolist() == [False, True, False]


def test_the_truth_must_fit_the_rows():
    with pytest.raises(InputError, match="400 rows, but 2 true values"):
        permutation_importance(BlackBox(len, DATA), [1, 2])
