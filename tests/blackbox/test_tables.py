"""Tables as people have them: every value reaches the model as it is, or is refused by name."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import inspection
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

from mrin.blackbox import (
    BlackBox,
    accumulated_local_effects,
    counterfactuals,
    partial_dependence,
    permutation_importance,
)
from mrin.errors import InputError

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2020-01-01", periods=200, unit="ns")
COLUMNS = {
    "int8": np.int8([-128, 0, 127]),
    "wide": np.int64([2**62 + 1, 2**62 + 2, 2**62 + 3]),
    "far apart": np.int64([-(2**63), 2**63 - 2, 2**63 - 1]),
    "uint64": np.uint64([0, 2**64 - 2, 2**64 - 1]),
    "nullable": pd.array([2**60 + 1, None, 3], dtype="Int64"),
    "nullable float": pd.array([0.1, None, 3], dtype="Float32"),
    "nullable flag": pd.array([True, None, False], dtype="boolean"),
    "float16": np.float16([0.1, np.nan, 60000]),
    "sparse": pd.arrays.SparseArray([0, 0, 2.5], fill_value=0),
    "sparse integers": pd.arrays.SparseArray([0, 0, 2]),
    "all missing": [np.nan] * 3,
    "object integers": pd.Series([1, None, 2**60 + 1], dtype=object),
    "object floats": pd.Series([1.5, None, 2.0], dtype=object),
    "decimals": [Decimal("0.1"), Decimal("2.5"), Decimal("3")],
    "text": ["a", None, "b"],
    "object text": pd.Series(["a", None, "b"], dtype=object),
    "mixed": pd.Series(["a", 1, np.nan], dtype=object),
    "category": pd.Categorical(["b", None, "a"], ["z", "b", "a"]),
    "intervals": pd.cut([1, 5, 9], 3),
    "nanoseconds": pd.to_datetime([1, None, 1_700_000_000_123_456_789]),
    "zoned": pd.date_range("2021-03-27", periods=3, tz="Europe/Berlin"),
    "durations": pd.to_timedelta([1, None, 90], unit="min"),
    "periods": pd.PeriodIndex(["2020-01", None, "2021-05"], freq="M"),
    "dates": [datetime.date(1500, 1, 1), None, datetime.date(2020, 5, 1)],
    "date text": ["2020-03-01", None, "2019-12-31"],
    "clock": [datetime.time(9), datetime.time(8), datetime.time(17)],
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_reaches_the_model_unchanged_through_every_method(name):
    table = pd.DataFrame({"it": COLUMNS[name], "v": [0.0, 1.0, 2.0]})
    box = BlackBox(lambda x: x.v, table)
    pd.testing.assert_frame_equal(box.features.decode(box.matrix), table, check_exact=True)
    for row, answer in enumerate(counterfactuals(box, table, 1.5, budget=100)):
        assert list(answer.changes) == ["v"]
        pd.testing.assert_series_equal(answer.row.it, table.it[row : row + 1], check_exact=True, check_index=False)
    assert np.ptp(partial_dependence(box, "it").values) == np.ptp(accumulated_local_effects(box, "it").values) == 0


@settings(max_examples=40, deadline=None)
@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(2**60, 2**60 + 9), min_size=4, max_size=12))
def test_any_integers_survive_as_data_or_as_further_rows(values):
    table = np.array(values)[:, None].repeat(2, axis=1)
    features = BlackBox(len, table[:2]).features
    np.testing.assert_array_equal(features.decode(features.encode(table)), table, strict=True)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "Int8", "float16"])
def test_values_beyond_a_narrow_dtype_widen_it(dtype):
    table = pd.DataFrame({"age": range(20, 80), "k": range(60)}, dtype=dtype)
    arrays = [] if dtype == "Int8" else [table.to_numpy()]
    for data in table, table.assign(text="a"), *arrays:
        box = BlackBox(lambda x: pd.DataFrame(x).iloc[:, 0].astype(float), data)
        assert partial_dependence(box, 0, grid=[-200, 100, 70000]).values.ravel().tolist() == [-200, 100, 70000]
        [answer] = counterfactuals(box, data[:1], 300, ranges={0: (18, None)})
        assert answer.outcome == pytest.approx(300, abs=0.3)
        assert list(answer.changes.values()) == [(20, answer.outcome)]


def test_wide_integers_move_by_single_steps():
    table = pd.DataFrame({"n": 2**62 + np.arange(50), "v": 0.5})
    box = BlackBox(lambda x: x.n - 2**62, table)
    assert partial_dependence(box, "n", grid=[2**62 + 1, 2**62 + 2]).values.ravel().tolist() == [1, 2]
    assert counterfactuals(box, table[:1], 7)[0].changes == {"n": (2**62, 2**62 + 7)}
    with pytest.raises(InputError, match="fit int64"):
        partial_dependence(box, "n", grid=[2**64])


def test_a_list_of_rows_keeps_its_numbers_apart_from_its_text():
    rows = [[2**60 + 1, 0.5, "a"], [3, 1.5, "b"]]
    box = BlackBox(len, rows)
    assert box.features.decode(box.matrix).tolist() == rows
    assert box.features.categorical.tolist() == [False, False, True]


def test_an_integer_is_a_label_before_it_is_a_position():
    table = pd.DataFrame(RNG.normal(size=(40, 3)), columns=[2, 1, 7])
    box = BlackBox(lambda x: 5 * x[2] + x[7], table)
    assert partial_dependence(box, 2).feature == "2"
    [answer] = counterfactuals(box, table[:1], box.decide(box.matrix)[0] + 0.1, fixed=np.int64(2))
    assert list(answer.changes) == ["7"]
    assert BlackBox(len, table, categorical=[2]).features.categorical.tolist() == [True, False, False]
    with pytest.raises(InputError, match="no feature 0"):
        partial_dependence(box, 0)


def test_rows_of_an_array_with_names_are_matched_by_those():
    features = BlackBox(len, np.eye(2) + 0.5, names=["a", "b"]).features
    for rows in pd.DataFrame({"b": [2], "a": [1]}), {"b": 2, "a": 1}, pd.DataFrame([[1, 2]]):
        assert features.encode(rows).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    "days",
    [DAYS, DAYS.as_unit("s").tz_localize("Asia/Tokyo"), DAYS.date, DAYS.strftime("%Y-%m-%d"), DAYS.to_period("D")],
    ids=["datetime", "zoned", "date", "text", "period"],
)
def test_dates_are_ordered_and_move_by_days(days):
    def elapsed(column):
        return (pd.to_datetime(pd.Series(column).astype(str).str[:10]) - DAYS[0]).dt.days

    table = pd.DataFrame({"day": days, "v": 0.0}).sample(frac=1, random_state=0)
    box = BlackBox(lambda x: elapsed(x.day) + x.v, table)
    for effect in partial_dependence(box, "day", grid=10), accumulated_local_effects(box, "day", bins=9):
        assert len(effect.grid) == 10
        np.testing.assert_allclose(np.diff(effect.values[:, 0]), np.diff(elapsed(effect.grid)))
        assert elapsed(effect.grid).is_monotonic_increasing
    assert counterfactuals(box, table.loc[[0]], 9.5, budget=200)[0].outcome == 10
    assert not counterfactuals(box, table.loc[[0]], 9.5, budget=100, ranges={"day": (None, "2020-01-05")})[0].found


def test_a_time_between_the_data_s_days_stays_as_it_is():
    box = BlackBox(lambda x: x.v, pd.DataFrame({"day": DAYS, "v": np.arange(200.0)}))
    noon = pd.Timestamp("2020-02-02 12:00:00.000000001")
    [answer] = counterfactuals(box, {"day": noon, "v": 0.0}, 5, scales={"day": pd.Timedelta(days=7)})
    assert (answer.row.day[0], list(answer.changes)) == (noon, ["v"])
    with pytest.raises(InputError, match="these are numbers"):
        partial_dependence(box, "day", grid=[1, 2])


def test_missing_numbers_give_what_scikit_learn_gives():
    data = RNG.normal(size=(200, 3))
    target = data @ [3, 2, 0]
    data[RNG.random(data.shape) < 0.2] = np.nan
    model = RandomForestRegressor(3, random_state=0).fit(data, target)
    box = BlackBox(model, data)
    ours = partial_dependence(box, 0, grid=5)
    theirs = inspection.partial_dependence(model, data, [0], custom_values={0: ours.grid}, method="brute")
    np.testing.assert_allclose(ours.values.T, theirs["average"])
    expected = inspection.permutation_importance(model, data, target, n_repeats=2, random_state=0)
    found = permutation_importance(box, target, loss="r2", repeats=2)
    np.testing.assert_allclose(found.increases, expected.importances)
    with pytest.raises(InputError, match="'x0' has missing values, which the model does not accept"):
        partial_dependence(BlackBox(LinearRegression().fit(np.eye(3), [1, 2, 3]), data), 1)


def test_ale_leaves_out_the_rows_whose_number_is_missing():
    data = np.c_[[0, 1, np.nan, 5], [np.nan, 0, 0, 0]]
    effect = accumulated_local_effects(BlackBox(lambda x: 2 * np.nan_to_num(x[:, 0]), data), 0)
    assert effect.to_frame().prediction.to_dict() == pytest.approx({0: -4, 1: -2, 5: 6})


def test_a_missing_number_is_filled_in_only_where_that_is_nearest():
    table = pd.DataFrame({"income": [np.nan, 10, 20, 30], "v": [0.0, 1, 2, 3], "town": ["a", "a", "b", None]})
    box = BlackBox(lambda x: x.income.fillna(0) + x.v + 100 * x.town.isna(), table)
    [stays] = counterfactuals(box, table[:1], 0.5)
    assert list(stays.changes) == ["v"] and np.isnan(stays.row.income[0])
    [filled] = counterfactuals(box, table[:1], 25, fixed="v")
    assert (str(filled), filled.distance) == ("income (missing) → 25 gives 25 (distance 1.48)", pytest.approx(1.475))
    assert not counterfactuals(box, table[:1], 100)[0].found  # only a missing town would do
    assert partial_dependence(box, "town").values[:, 0].tolist() == [16.5, 16.5, 116.5]


@pytest.mark.parametrize("dtype", ["str", object, "category"])
def test_a_category_that_the_sample_lacks_may_be_in_a_row_or_a_grid(dtype):
    sample = pd.DataFrame({"town": pd.Series(["a", "b"], dtype=dtype), "v": [0.0, 9.0]})
    box = BlackBox(lambda x: x.town.astype(str).str.len() + x.v, sample)
    assert partial_dependence(box, "town", grid=["a", "long"]).values[:, 0].tolist() == [5.5, 8.5]
    rows = pd.DataFrame({"town": ["other", "x" * 20], "v": 0.0})
    first, second = counterfactuals(box, rows, [6, 1])
    assert (first.row.town[0], list(first.changes), list(second.changes)) == ("other", ["v"], ["town"])
    assert not counterfactuals(box, rows, 18)[0].found  # the other row's town is not the data's


def test_a_longer_category_is_not_cut_to_an_array_s_width():
    box = BlackBox(lambda x: np.strings.str_len(x[:, 0]), np.array([["a", "b"]]))
    assert partial_dependence(box, 0, grid=["longer"]).values.item() == 6
    box = BlackBox(lambda x: x[:, 0], np.uint8([[3, 4]]), categorical=[0])
    assert partial_dependence(box, 0, grid=[300]).values.item() == 300


def test_each_of_many_categories_is_tried():
    table = pd.DataFrame({"country": [f"c{k:02}" for k in range(60)], "v": np.r_[np.zeros(59), -9]})
    box = BlackBox(lambda x: (x.country == "c59") & (x.v == 0), table, classes=[False, True])
    assert counterfactuals(box, table[:1], True, budget=200)[0].changes == {"country": ("c00", "c59")}


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_a_sparse_table_stays_sparse(kind):
    dense = np.float32(RNG.random((40, 4)) * (RNG.random((40, 4)) < 0.5))

    def model(x):
        assert (type(x), x.dtype) == (kind, np.float32)
        return x @ np.arange(4)

    box = BlackBox(model, kind(dense))
    assert np.diff(partial_dependence(box, 3, grid=[0, 1]).values[:, 0]) == pytest.approx(3)
    [answer] = counterfactuals(box, kind(dense[:1]), 3)
    assert model(answer.row) == pytest.approx(3, rel=1e-3)


def test_a_huge_sparse_table_is_refused_at_once():
    with pytest.raises(InputError, match="pass a sample"):
        BlackBox(len, sparse.csr_array((10**5, 10**5)))
