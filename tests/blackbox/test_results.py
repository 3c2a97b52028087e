import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy.special import softmax

from mrin.blackbox import (
    BlackBox,
    accumulated_local_effects,
    counterfactuals,
    individual_expectations,
    partial_dependence,
    permutation_importance,
)

LONG = "Distance to the nearest school, in $ or $x^ a mile"
TABLE = pd.DataFrame(
    {
        LONG: np.linspace(0, 1, 30),
        "town": ["a", "a town with a very long name indeed, upon a river", None] * 10,
        "day": pd.date_range("2020-01-01", periods=30, tz="UTC"),
    }
)
BOX = BlackBox(
    lambda x: softmax(np.c_[4 * x[LONG], 3 * (x.town == "a"), 2 + 0 * x[LONG]], axis=1), TABLE, classes="xyz"
)
RESULTS = {
    "numbers": lambda: accumulated_local_effects(BOX, LONG),
    "dates": lambda: partial_dependence(BOX, "day"),
    "categories": lambda: individual_expectations(BOX, "town"),
    "pair": lambda: partial_dependence(BOX, (LONG, "town"), grid=3),
    "importance": lambda: permutation_importance(BOX, repeats=2),
    "answer": lambda: counterfactuals(BOX, TABLE[1:2], "x", budget=100)[0],
    "answers": lambda: counterfactuals(BOX, TABLE[1:3], "x", budget=100),
}


@pytest.mark.filterwarnings("error")  # Matplotlib only warns when labels leave the axes no room
@pytest.mark.parametrize("name", RESULTS)
def test_every_result_is_drawn_with_whole_names(name):
    ax = np.ravel(RESULTS[name]().plot())[0]
    ax.figure.savefig(io.BytesIO(), format="svg")
    pyplot.close(ax.figure)
    texts = " ".join([ax.get_xlabel(), *(label.get_text() for label in ax.get_yticklabels())]).replace("\n", " ")
    assert {"dates": "day", "categories": TABLE.town[1]}.get(name, LONG) in texts
    assert ax.get_position().width * ax.figure.get_figwidth() > 2


def test_one_output_is_drawn_on_given_axes():
    from matplotlib.figure import Figure

    ax, effect = Figure().subplots(), partial_dependence(BOX, LONG)
    assert effect.plot(ax, output="y") is ax
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), np.c_[effect.grid, effect.values[:, 1]])


def test_frames_label_every_value():
    ice = individual_expectations(BOX, LONG, grid=[0, 0.5])
    assert ice.to_frame().loc[(0.5, 3), "y"] == ice.values[1, 3, 1]
    pd.testing.assert_frame_equal(
        ice.to_frame().groupby(LONG).mean(), partial_dependence(BOX, LONG, grid=[0, 0.5]).to_frame()
    )
    pair = partial_dependence(BOX, (LONG, "town"), grid=([0, 0.5], ["a", "b"]))
    assert pair.to_frame().loc[(0.5, "b"), "x"] == pytest.approx(softmax([2, 0, 2])[0])
    assert permutation_importance(BOX).to_frame()["mean"].index[-1] == "day"


def test_a_frame_of_counterfactuals_has_a_row_for_each_change_or_failure():
    answers = counterfactuals(BOX, TABLE[[True, True] + [False] * 28], ["z", "x"], fixed=LONG)
    assert answers[0].to_frame().loc["town"].tolist() == ["a", TABLE.town[1], 1]
    frame = answers.to_frame()[["row", "found", "before", "outcome", "feature"]]
    assert frame.to_numpy().tolist() == [[0, True, "y", "z", "town"], [1, False, "z", None, ""]]
