import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import OneHotEncoder

from mrin.blackbox import (
    BlackBox,
    accumulated_local_effects,
    counterfactuals,
    partial_dependence,
    permutation_importance,
)
from mrin.errors import InputError

RNG = np.random.default_rng(0)
RAW = pd.DataFrame(
    {
        "home_colour": RNG.choice(["dark_red", "green", "blue"], 120),
        "home_city": RNG.choice(["New_York", "New_Delhi", "Oslo"], 120),
    }
)
DUMMIES = pd.get_dummies(RAW)
ENCODINGS = {
    "bool": DUMMIES,
    "int": DUMMIES.astype(int),
    "float": DUMMIES.astype(float),
    "sparse columns": pd.get_dummies(RAW, sparse=True),
    "drop first": pd.get_dummies(RAW, drop_first=True),
    "no prefix": pd.get_dummies(RAW, prefix="", prefix_sep=""),
    "array": DUMMIES.to_numpy(float),
    "array, drop first": OneHotEncoder(drop="first", sparse_output=False).fit_transform(RAW),
    "sparse matrix": OneHotEncoder().fit_transform(RAW),
}


def dense(table):
    return np.asarray(table.toarray() if hasattr(table, "toarray") else table, dtype=float)


@pytest.mark.parametrize("name", ENCODINGS)
def test_no_method_asks_about_an_impossible_row(name):
    table, asked = ENCODINGS[name], set()

    def model(x):
        asked.update(map(tuple, dense(x)))
        return dense(x) @ np.arange(1, table.shape[1] + 1)

    box = BlackBox(model, table)
    assert len(box.features) == 2
    for feature in 0, box.features.names[1], box.features.names:
        partial_dependence(box, feature)
        accumulated_local_effects(box, feature)
    assert permutation_importance(box, repeats=1).mean.all()
    assert all(answer.found for answer in counterfactuals(box, table[:5], model(table).max(), budget=100))
    assert asked == set(map(tuple, dense(table)))


def test_a_group_goes_by_its_name_and_its_categories():
    table = DUMMIES.assign(home_owner=RNG.random(120) < 0.5).sample(frac=1, axis=1, random_state=0)
    box = BlackBox(lambda x: 5 * x.home_colour_green + x.home_city_Oslo, table)
    assert sorted(box.features.names) == ["home_city", "home_colour", "home_owner"]
    effect = partial_dependence(box, "home_colour", grid=["green", "dark_red"])
    assert np.diff(effect.values[:, 0]) == pytest.approx(-5)
    row = table[RAW.home_colour == "blue"][:1]
    [answer] = counterfactuals(box, row, 4)
    assert (answer.changes, answer.distance) == ({"home_colour": ("blue", "green")}, 1)
    assert not counterfactuals(box, row, 4, fixed=["home_colour_blue"])[0].found


def test_a_category_that_the_sample_lacks_keeps_its_group():
    box = BlackBox(lambda x: 1.0 * x.home_colour_blue, DUMMIES[RAW.home_colour != "green"])
    [answer] = counterfactuals(box, DUMMIES[RAW.home_colour == "green"][:1], 1)
    assert answer.changes == {"home_colour": ("green", "blue")}


def test_flags_are_no_group_even_if_they_are_too_rare_to_have_met():
    common = pd.DataFrame(RNG.random((120, 2)) < 0.5, columns=["has_pool", "has_garage"])
    rare = pd.DataFrame(np.eye(120, 3, dtype=int), columns=["has_lift", "has_moat", "has_tower"])
    for table in common, rare, rare.to_numpy():
        assert len(BlackBox(len, table).features) == table.shape[1]


def test_groups_can_be_named_or_turned_off():
    rare = np.eye(120, 3)
    assert BlackBox(len, rare, one_hot={"kind": [0, 2]}).features.names == ("kind", "x1")
    assert BlackBox(len, DUMMIES, one_hot=False).features.names == tuple(DUMMIES)
    with pytest.raises(InputError, match="only 0 and 1"):
        BlackBox(len, 2 * rare, one_hot={"kind": [0, 2]})
    with pytest.raises(InputError, match="columns of its own"):
        BlackBox(len, rare, one_hot={"a": [0, 1], "b": [1, 2]})
