"""From suspects to a better model: effect, repair, duplicates, and the same without a network."""

import keras
import numpy as np
import pandas as pd
import pytest
from keras.layers import Dense
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

import mrin
from mrin.attribution.wrong_labels import LabelCheck
from mrin.errors import InputError
from tests.attribution.library.models import blobs, compiled, predicted, two_layers

X, TRUE = blobs(240)
WRONG = (np.arange(240) % 4 == 0) & (TRUE < 2)
Y = np.where(WRONG, 1 - TRUE, TRUE)
HELPFUL = (TRUE == 0) & ~WRONG & (np.arange(240) > 40)
X_VAL, Y_VAL = blobs(150, seed=1)
NAMES = np.array(["cat", "dog", "=eel"], object)


def trained(x, y):
    model = two_layers(optimizer=keras.optimizers.Adam(0.03))
    model.fit(x, y, batch_size=120, epochs=12, verbose=0)
    return model


@pytest.fixture(scope="module")
def run():
    return mrin.attribute(trained(X, Y), X, Y, ids=[f"{row:04}" for row in range(240)], copies=4)


@pytest.fixture(scope="module")
def named():
    return mrin.from_features(pd.DataFrame(X, index=[f"r{row}" for row in range(240)]), NAMES[Y])


def test_the_labels_are_checked_when_first_asked_about_and_the_answer_is_stored(run, monkeypatch, tmp_path):
    calls, fit = [], LabelCheck.fit
    monkeypatch.setattr(LabelCheck, "fit", lambda *given: calls.append(1) or fit(*given))
    fresh = mrin.attribute(run.model, X, Y, quick=True)
    worst = fresh.harmful(X_VAL, Y_VAL)[0]
    assert (worst.label, calls) == (Y[worst.row], [])
    fresh.save(tmp_path / "run.h5")
    assert (worst.suspect, worst.suggested) == (True, TRUE[worst.row])
    assert mrin.load(tmp_path / "run.h5").mislabelled().to_frame().equals(fresh.mislabelled().to_frame())
    assert calls == [1]


def test_the_effect_on_a_linear_regression_is_that_of_retraining():
    random = np.random.default_rng(0)
    x = (random.normal(size=(150, 3)) * [1, 10, 0.1] + 5).astype("f4")
    y = (x @ [1, 0.2, 3] + random.normal(size=150) + 6 * (np.arange(150) < 20)).astype("f4")
    fitted, model = LinearRegression().fit(x[:100], y[:100]), compiled(Dense(1), loss="mse", shape=(3,))
    model.set_weights([fitted.coef_[:, None], np.array([fitted.intercept_])])
    run = mrin.attribute(model, x[:100], y[:100])
    for rows in [3], range(20), range(40, 65):
        keep = ~np.isin(np.arange(100), rows)
        after = LinearRegression().fit(x[:100][keep], y[:100][keep])
        losses = [np.square(each.predict(x[100:]) - y[100:]).mean() for each in (after, fitted)]
        assert run.effect(rows, x[100:], y[100:]) == pytest.approx(losses[0] - losses[1], rel=0.01)


def test_the_effect_on_a_logistic_regression_is_that_of_retraining():
    fitted = LogisticRegression(C=0.5, tol=1e-8).fit(X, Y)
    model = compiled()
    model.set_weights([fitted.coef_.T, fitted.intercept_])
    after = LogisticRegression(C=0.5, tol=1e-8).fit(X[~WRONG], Y[~WRONG])
    change = log_loss(Y_VAL, after.predict_proba(X_VAL)) - log_loss(Y_VAL, fitted.predict_proba(X_VAL))
    assert mrin.attribute(model, X, Y).effect(WRONG, X_VAL, Y_VAL) == pytest.approx(change, rel=0.02)


def test_a_robust_loss_is_not_taken_to_gain_from_dropping_outliers():
    x = np.random.default_rng(0).normal(size=(200, 4)).astype("f4")
    y = x[:, 0] + 0.1 * np.sin(np.arange(200, dtype="f4")) + 50 * (np.arange(200) < 10)
    model = compiled(Dense(1), loss="mae")
    model.set_weights([np.eye(4, 1), np.zeros(1)])
    assert abs(mrin.attribute(model, x[:150], y[:150]).effect(range(10), x[150:], y[150:])) < 0.01


@pytest.mark.parametrize("rows", [WRONG, HELPFUL])
def test_the_effect_on_a_network_is_near_that_of_retraining(run, rows):
    after, before = (log_loss(Y_VAL, predicted(each, X_VAL)) for each in (trained(X[~rows], Y[~rows]), run.model))
    assert 1 / 1.5 < run.effect(rows, X_VAL, Y_VAL) / (after - before) < 1.5
    assert log_loss(Y_VAL, predicted(run.model, X_VAL)) == before


def test_rows_are_named_in_any_way(run):
    listed = run.mislabelled(2)
    rows = [each.row for each in listed]
    ways = listed, listed.to_frame(), [each.id for each in listed], np.isin(np.arange(240), rows), set(rows), rows * 2
    ways += (1 * ways[3],)
    assert {run.effect(each, X_VAL, Y_VAL) for each in ways} == {run.effect(rows, X_VAL, Y_VAL)}
    assert run.effect([], X_VAL, Y_VAL) == 0


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.effect([240], X_VAL, Y_VAL), "from 0 to 239"),
        (lambda run: run.effect(["12"], X_VAL, Y_VAL), "has the id '12'"),
        (lambda run: run.effect(WRONG[1:], X_VAL, Y_VAL), "the mask has the shape"),
        (lambda run: run.effect(range(240), X_VAL, Y_VAL), "nothing would be left"),
        (lambda run: run.effect(run.mislabelled(3, x=X_VAL, y=Y_VAL), X_VAL, Y_VAL), "list of other examples"),
        (lambda run: run.repair(X_VAL), "labels are missing"),
        (lambda run: run.repair(X_VAL[:5], Y_VAL[:5]), "but there are 5"),
        (lambda run: run.repair(train=print), "pass them as x_val"),
        (lambda run: run.mislabelled(y=Y_VAL), "without x"),
    ],
)
def test_a_wrong_question_is_named(run, ask, message):
    with pytest.raises(InputError, match=message):
        ask(run)


def test_a_plan_corrects_swapped_labels_and_changes_nothing_by_itself(run):
    before = Y.copy()
    plan = run.repair(X_VAL, Y_VAL)
    assert (plan.y.dtype, plan.y.shape, plan.keep.shape) == (Y.dtype, Y.shape, Y.shape) and (before == Y).all()
    assert (plan.y != TRUE)[plan.keep].sum() <= 3 and plan.keep.sum() >= 225
    assert 0 < plan.gain.low < plan.gain.value < plan.gain.high
    assert plan.to_frame()["row"].tolist() == np.flatnonzero(~plan.keep | (plan.y != Y)).tolist()


def test_one_hot_labels_stay_one_hot(run):
    hot = np.eye(3, dtype="f4")[Y]
    plan = mrin.attribute(run.model, X, hot, loss="categorical_crossentropy", copies=1).repair()
    assert plan.y.shape == hot.shape and (plan.y.argmax(axis=1) != TRUE)[plan.keep].sum() <= 5
    assert plan.gain is None and "not been estimated" in repr(plan)


@pytest.mark.parametrize("seed", range(4))
def test_on_clean_data_a_plan_changes_nothing_and_promises_nothing(seed):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=500)
    x = np.eye(3, 8)[y] * 1.5 + random.normal(size=(500, 8))
    plan = mrin.from_features(x[:300], y[:300]).repair(x[300:], y[300:])
    assert plan.keep.all() and (plan.y == y[:300]).all() and repr(plan).startswith("Keep all 300 rows")
    assert plan.accuracy_gain.low <= 0


def test_rows_that_teach_a_shortcut_are_dropped_though_their_labels_are_right():
    random = np.random.default_rng(0)
    y = random.integers(2, size=900)
    marked = np.where(np.arange(900) < 500, (y == 1) & (random.random(900) < 0.12), random.random(900) < 0.5)
    x = np.c_[y[:, None] + random.normal(size=(900, 3)), 4 * marked]
    plan = mrin.from_features(x[:500], y[:500]).repair(x[500:], y[500:])
    assert plan.keep[marked[:500]].mean() < 0.1 and plan.keep[~marked[:500]].mean() > 0.7
    before, after = (LogisticRegression().fit(x[:500][each], y[:500][each]) for each in (y[:500] >= 0, plan.keep))
    assert after.score(x[500:], y[500:]) > before.score(x[500:], y[500:]) and plan.accuracy_gain.value > 0
    assert "harms the validation set" in set(plan.to_frame()["reason"])


def test_wrong_values_are_dropped_and_never_made_up():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 2))
    y = np.sin(x[:, 0]) + 0.1 * random.normal(size=400) + 5 * (np.arange(400) < 15)
    plan = mrin.from_features(x[:300], y[:300]).repair(x[300:], y[300:])
    assert not plan.keep[:15].any() and plan.keep.sum() > 255 and (plan.y == y[:300]).all()
    assert plan.gain.value > 0 and plan.accuracy_gain is None


def test_a_plan_is_checked_by_retraining_against_dropping_at_random(named):
    plan = named.repair(
        X_VAL, NAMES[Y_VAL], train=lambda keep, y: DecisionTreeClassifier(random_state=0).fit(X[keep], y[keep])
    )
    assert (NAMES[TRUE] != plan.y)[plan.keep].sum() <= 3
    accuracy = plan.retrained.groupby("data")["accuracy"].mean()
    assert accuracy["the plan"] == pytest.approx(
        DecisionTreeClassifier(random_state=0).fit(X[plan.keep], plan.y[plan.keep]).score(X_VAL, NAMES[Y_VAL])
    )
    assert accuracy["the plan"] > 0.05 + accuracy[["all rows", "as many dropped at random"]].max()
    (axes,) = plan.plot().axes
    assert [each.get_text() for each in axes.get_yticklabels()] == ["All rows", "As many dropped at random", "The plan"]


def test_a_retrained_network_is_measured_as_keras_measures_it(run):
    table = run.repair(X_VAL, Y_VAL, train=lambda keep, y: run.model).retrained
    np.testing.assert_allclose(table["loss"], run.model.evaluate(X_VAL, Y_VAL, verbose=0), rtol=1e-4)


def test_labels_that_were_not_trained_on_are_checked(run, named):
    labels = np.where(np.arange(150) < 12, (Y_VAL + 1) % 3, Y_VAL)
    for found in run.mislabelled(12, x=X_VAL, y=labels), named.mislabelled(12, x=X_VAL, y=NAMES[labels]):
        assert sum(each.row < 12 for each in found) >= 10 and found.estimate == pytest.approx(12, abs=4)
        assert "of 150 labels" in found.title and f"{X_VAL[found[0].row, 0]:.6g}" in found._repr_html_()


def test_copies_are_found_within_the_data_and_across_the_split(run):
    x, y = np.r_[X, X[[5, 5]]], np.r_[Y, Y[5], (Y[5] + 1) % 3]
    found = mrin.attribute(run.model, x, y, quick=True).duplicates(np.r_[X_VAL, X[[9]] + 1e-4, X_VAL[:1]])
    assert found.drop(columns="id").to_numpy().tolist() == [
        [0, "training", 9, False, Y[9]],
        [0, "validation", 150, False, None],
        [1, "training", 5, True, Y[5]],
        [1, "training", 240, True, Y[5]],
        [1, "training", 241, True, y[-1]],
    ]
    assert run.duplicates().empty


def test_a_stored_run_gives_the_same_plan(run, tmp_path):
    run.save(tmp_path / "run.h5")
    again = mrin.load(tmp_path / "run.h5")
    assert again.repair(X_VAL, Y_VAL).to_frame().equals(run.repair(X_VAL, Y_VAL).to_frame())
    assert again.effect(WRONG, X_VAL, Y_VAL) == pytest.approx(run.effect(WRONG, X_VAL, Y_VAL), rel=1 / 3)
    with pytest.raises(InputError, match="needs the training data"):
        again.duplicates()


def test_a_table_may_have_categories_dates_and_gaps_and_a_matrix_be_sparse():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"kind": pd.Categorical(np.where(TRUE == 2, "b", "a")), "size": np.where(TRUE == 1, np.nan, X[:, 3])}
    )
    table = table.assign(
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=240), "D"), none=None
    )
    for x in table, sparse.csr_matrix(X), X.tolist():
        assert WRONG[[each.row for each in mrin.from_features(x, Y).mislabelled(35)]].mean() > 0.9
    checked = mrin.from_features(table, Y)
    assert checked.effect(WRONG, table[table.columns[::-1]], TRUE) == checked.effect(WRONG, table, TRUE) < 0


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, Y[1:], "each of the 240 rows"),
        (X[:, 0], Y, "a column for each feature"),
        (X, np.where(WRONG, np.nan, Y), r"y\[0\] is missing"),
        (X, np.arange(240), "task='regression' or"),
        (X, 0 * Y, "from 2 to"),
        (np.where(X > 4, np.inf, X), Y, "infinity"),
    ],
)
def test_a_wrong_matrix_is_named(x, y, message):
    with pytest.raises(InputError, match=message):
        mrin.from_features(x, y)


@pytest.mark.parametrize(
    "text",
    [
        "row,id,decision,label,new_label\n0,0000,keep,1,\n2,0002,drop,2,\n5,0005,relabel,2,0\n",
        "\ufeffMy review\n\nRow;ID;Decision;Label;New label\r\n0;0;Keep;1;\r\n"
        ";;;;\r\n2,0;2;DROP;2;\r\n5;5;relabel;2,0;0,0\r\n7;7;;;",
        "decision\tid\tnew_label\tnote\nrelabel\t5\t0\tsure\ndrop\t'0002\nkeep\t0\nkeep\t0\n",
    ],
)
def test_decisions_take_the_place_of_the_plans(run, tmp_path, text):
    (path := tmp_path / "decisions.csv").write_text(text, encoding="utf-8")
    plan = run.repair(X_VAL, Y_VAL)
    decided = plan.with_decisions(path)
    assert (plan.y[0], decided.y[0], decided.keep[2], decided.y[5], plan.keep[2]) == (0, 1, False, 0, True)
    assert np.flatnonzero((plan.y != decided.y) | (plan.keep != decided.keep)).tolist() == [0, 2, 5]
    assert decided.gain.value < plan.gain.value  # these decisions are bad ones


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,0001,delete,1,", "keep, drop or relabel"),
        ("240,,drop,,", "from 0 to 239"),
        ("1,0002,drop,,", "for other data"),
        ("1,0001,keep,2,", "does not have the label"),
        ("1,0001,relabel,1,", "new_label is empty"),
        ("1,0001,relabel,1,7", r"classes \(0, 1, 2\)"),
        (",x,drop,,", "no training examples have the id"),
        ("1,0001,keep,1,2", "new_label is not empty"),
        ("0,0000,drop,,", "another decision"),
    ],
)
def test_a_wrong_decision_is_named_with_its_line(run, tmp_path, line, message):
    (path := tmp_path / "d.csv").write_text(f"row,id,decision,label,new_label\n0,0000,keep,1,\n{line}\n")
    with pytest.raises(InputError, match=rf"d\.csv, line 3: .*{message}"):
        run.repair().with_decisions(path)


def test_views_show_long_texts_and_say_what_they_leave_out(named):
    texts = [f"{'word ' * 40}end{row}" for row in range(240)]
    listed = named.mislabelled(101)
    drawn = [each.get_text() for each in listed.plot(texts).texts]
    assert any(f"end{listed[99].row}" in each for each in drawn) and any("first 100 of 101" in each for each in drawn)
    assert "first 100 of 101" in listed._repr_html_() and "mistaken for which" in listed._repr_html_()


def test_the_scale_of_the_sample_weights_does_not_matter(run):
    effects = [
        mrin.attribute(run.model, X, Y, sample_weight=np.full(240, each), quick=True).effect(WRONG, X_VAL, Y_VAL)
        for each in (1, 1 / 240)
    ]
    assert effects[1] == pytest.approx(effects[0], rel=0.02)


def test_a_shuffled_tables_index_names_its_rows():
    table = pd.DataFrame(X, index=np.arange(240)[::-1])
    checked = mrin.from_features(table, Y)
    assert checked.effect(table.index[WRONG], X_VAL, Y_VAL) == checked.effect(WRONG, X_VAL, Y_VAL)


@pytest.mark.parametrize(
    ("lines", "values"), [("0;relabel;12.000\n1;relabel;2,5", [12000, 2.5]), ("0;relabel;123456789", [123456789, 1])]
)
def test_a_new_value_is_kept_exactly(tmp_path, lines, values):
    (path := tmp_path / "d.csv").write_text(f"row;decision;new_label\n{lines}")
    plan = mrin.from_features(X, TRUE.astype("i1"), task="regression").repair()
    assert plan.with_decisions(path).y[:2].tolist() == values
    path.write_text("row;decision;new_label\n0;relabel;12.000")
    with pytest.raises(InputError, match="decimals or for thousands"):
        plan.with_decisions(path)
