import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import median_abs_deviation
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from mrin.blackbox import BlackBox, counterfactuals
from mrin.errors import InputError

exact_distance = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/blackbox.py"))["exact_distance"]

RNG = np.random.default_rng(0)
DATA = RNG.uniform(-1, 1, size=(200, 3))
UNITS = dict.fromkeys(range(3), 1)
LINEAR = BlackBox(lambda x: x @ [3, 2, 1], DATA)
HOUSES = pd.DataFrame(
    {
        "area": RNG.uniform(20, 200, 200),
        "rooms": RNG.integers(1, 9, 200),
        "town": RNG.choice(list("abc"), 200),
    }
)


def price(x):
    assert x.rooms.dtype.kind == "i"
    return x.area + 30 * x.rooms + x.town.map({"a": 0, "b": 40, "c": 300})


def distances(answers):
    return np.array([answer.distance for answer in answers])


@pytest.mark.parametrize(
    ("load", "model"),
    [
        (load_iris, LogisticRegression()),
        (load_wine, LogisticRegression()),
        (load_breast_cancer, LogisticRegression()),
        (load_breast_cancer, LinearSVC(C=0.1)),
        (load_wine, RidgeClassifier()),
        (load_wine, SGDClassifier("modified_huber", random_state=0)),  # its probabilities are flat at 0 and 1
    ],
)
def test_a_linear_classifier_gets_the_exact_distance(load, model):
    data, labels = load(return_X_y=True)
    data = scale(data)
    model, rows = model.fit(data, labels), data[:: len(data) // 12]
    box, count, now = BlackBox(model, data), len(model.classes_), model.predict(rows)
    others = [(now + shift) % count for shift in range(1, count)]
    exact = [[exact_distance(model, data, *pair) for pair in zip(rows, other, strict=True)] for other in others]
    answers = counterfactuals(box, rows, others[0])
    np.testing.assert_allclose(distances(answers), exact[0], rtol=0.01)
    np.testing.assert_array_equal([model.predict(answer.row)[0] for answer in answers], others[0])
    np.testing.assert_allclose(distances(counterfactuals(box, rows)), np.min(exact, axis=0), rtol=0.01)


def test_a_tree_gets_close_to_its_nearest_leaf():
    data, labels = load_iris(return_X_y=True)
    model, rows = DecisionTreeClassifier(max_depth=3, random_state=0).fit(data, labels), data[:100:7]
    tree, units = model.tree_, median_abs_deviation(data)

    def nearest(point, node=0):
        if tree.children_left[node] < 0:
            return [point] if tree.value[node].argmax() == 2 else []
        left, right, j = point.copy(), point.copy(), tree.feature[node]
        left[j], right[j] = sorted([point[j], tree.threshold[node]])
        return nearest(left, tree.children_left[node]) + nearest(right, tree.children_right[node])

    exact = [(np.abs(nearest(row) - row) / units).sum(axis=1).min() for row in rows]
    np.testing.assert_allclose(distances(counterfactuals(BlackBox(model, data), rows, 2)), exact, rtol=0.02, atol=1e-3)


@pytest.mark.parametrize(
    ("wanted", "options", "expected"),
    [
        (1.5, {}, [0.5, 0, 0]),
        (-1.5, {}, [-0.5, 0, 0]),
        ((1.5, 1.51), {}, [0.5, 0, 0]),
        ((-1, 1), {}, [0, 0, 0]),
        (1.5, {"fixed": "x0"}, [0, 0.75, 0]),
        (1.5, {"ranges": {0: (0, 0.2)}}, [0.2, 0.45, 0]),
        (1.5, {"ranges": {2: (0.3, 1)}}, [0.4, 0, 0.3]),
        (1.5, {"ranges": {0: (0, 0.2)}, "max_changes": 1}, [0, 0.75, 0]),
        (300, {"ranges": {0: (-np.inf, np.inf)}}, [100, 0, 0]),
    ],
)
def test_a_linear_regression_by_hand(wanted, options, expected):
    [answer] = counterfactuals(LINEAR, np.zeros(3), wanted, scales=UNITS, **options)
    np.testing.assert_allclose(answer.row[0], expected, rtol=0.005)
    assert answer.distance == pytest.approx(np.abs(expected).sum(), rel=0.005)
    assert len(answer.changes) == np.count_nonzero(expected)


def test_an_interval_that_the_nearest_crossing_jumps_over():
    box = BlackBox(lambda x: 10 * (x[:, 0] > 0.1) + 2 * x[:, 1], DATA)
    [answer] = counterfactuals(box, np.zeros(3), (1, 1.5), scales=UNITS)
    np.testing.assert_allclose(answer.row[0], [0, 0.5, 0], rtol=0.01)


def test_integers_and_categories():
    box, house = BlackBox(price, HOUSES), pd.DataFrame({"area": [50.0], "rooms": [2], "town": ["a"]})
    [moved] = counterfactuals(box, house, 400)
    assert str(moved) == "town a → c gives 410 (distance 1)"
    [grown] = counterfactuals(box, house, 180, fixed=["town", "area"])
    assert grown.changes == {"rooms": (2, 5)}
    assert grown.row.dtypes.equals(HOUSES.dtypes)


def test_no_evaluation_breaks_a_constraint():
    seen = []
    box = BlackBox(lambda x: seen.append(x) or price(x), HOUSES)
    house = pd.DataFrame({"area": [50.0], "rooms": [2], "town": ["a"]})
    [answer] = counterfactuals(box, house, 230, fixed=["town"], ranges={"rooms": (0.5, 3.5)})
    asked = pd.concat(seen[1:])  # the first call is about the data
    assert set(asked.town) == {"a"} and set(asked.rooms) <= {1, 2, 3} and asked.area.between(20, 200).all()
    assert answer.changes == {"area": (50, pytest.approx(140, rel=0.002)), "rooms": (2, 3)}


@pytest.mark.parametrize(
    ("options", "shift"),
    [
        ({"threshold": 0.9}, -np.log(9)),
        ({"threshold": 0.9, "pos_label": 0}, np.log(9)),
        ({"threshold": 2, "pos_label": 0, "response_method": "decision_function"}, 2),
    ],
)
def test_a_threshold_moves_the_exact_answer(options, shift):
    data, labels = load_breast_cancer(return_X_y=True)
    data = scale(data)
    model = FixedThresholdClassifier(LogisticRegression(), **options).fit(data, labels)
    moved = SimpleNamespace(coef_=model.estimator_.coef_, intercept_=model.estimator_.intercept_ + shift)
    exact = [exact_distance(moved, data, row, 1 - model.predict([row])[0]) for row in data[::90]]
    np.testing.assert_allclose(distances(counterfactuals(BlackBox(model, data), data[::90])), exact, rtol=0.002)


def test_a_classifier_is_held_to_its_own_threshold():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(DATA, DATA[:, 0] > 0)
    [answer] = counterfactuals(BlackBox(model, DATA), [-0.5, 0, 0], True)
    assert model.predict_proba(answer.row)[0, 1] == pytest.approx(0.9, abs=0.005)
    assert model.predict(answer.row)[0]


@pytest.mark.parametrize("budget", [100, 700])
@pytest.mark.parametrize("options", [{"wanted": 7}, {"wanted": (7, 8)}, {"wanted": 1, "fixed": [0, 1, 2]}])
def test_the_impossible_is_not_found_within_the_budget(budget, options):
    box = BlackBox(lambda x: x @ [3, 2, 1], DATA)
    [answer] = counterfactuals(box, np.zeros(3), budget=budget, **options)
    assert (answer.found, answer.distance, answer.changes) == (False, np.inf, {})
    assert str(answer).startswith("not found")
    assert box.evaluations - len(DATA) - 1 == answer.evaluations <= budget


def test_a_class_that_no_example_has_is_found():
    box = BlackBox(lambda x: (x[:, 0] > 1.5) & (x[:, 1] < -1.5), DATA, classes=[False, True])
    [answer] = counterfactuals(box, np.zeros(3), True, ranges={0: (-2, 2), 1: (-2, 2)}, scales=UNITS)
    assert answer.distance == pytest.approx(3, rel=0.03)


def test_the_one_example_of_a_rare_class_is_a_start():
    data = np.random.default_rng(1).uniform(size=(4000, 8))
    box = BlackBox(lambda x: np.abs(x - data[7]).max(axis=1) < 0.01, data, classes=[False, True])
    assert counterfactuals(box, data[0], True)[0].outcome is True


def test_a_seed_gives_one_answer_in_any_batch():
    box = BlackBox(lambda x: np.sin(3 * x).prod(axis=1), DATA)
    together = distances(counterfactuals(box, DATA[:4], 0.9, seed=5))
    np.testing.assert_array_equal(together, distances(counterfactuals(box, DATA[:4], 0.9, seed=5)))
    assert counterfactuals(box, DATA[2], 0.9, seed=5)[0].distance == pytest.approx(together[2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wanted": None}, "needs a wanted value"),
        ({"wanted": (2, 1)}, "the low one first"),
        ({"wanted": [1, 2]}, "1 rows, but 2 wanted"),
        ({"budget": 5}, "at least 100"),
        ({"ranges": {"rooms": (1.2, 1.8)}}, "holds no value"),
        ({"ranges": {"town": (0, 1)}}, "is categorical"),
        ({"ranges": {"area": (0, 1)}, "fixed": ["area"]}, "is fixed"),
        ({"scales": {"area": 0}}, "positive"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        counterfactuals(BlackBox(price, HOUSES), HOUSES[:1], **{"wanted": 1} | options)
