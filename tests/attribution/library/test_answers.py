import runpy
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import mrin
from mrin.attribution import controls
from mrin.attribution.library.answers import summed_by_group
from mrin.attribution.method import Method
from mrin.attribution.methods import METHODS, Listed
from mrin.errors import InputError
from tests.attribution.library.models import assert_alike, assert_close, blobs, compiled, two_layers
from tests.attribution.library.test_models import Own, subclassed
from tests.benchmarks.recipes import RECIPES, truth

X, TRUE = blobs()
FLIPPED = np.arange(150) % 10 == 0
Y = (TRUE + FLIPPED) % 3
QUERIES, ANSWERS = blobs(30, seed=1)


@pytest.fixture(scope="module")
def run():
    model = two_layers(optimizer="adam")
    model.fit(X, Y, epochs=20, verbose=0)
    return mrin.attribute(model, X, Y, ids=[f"<{row}>" for row in range(150)], copies=3)


def test_importing_mrin_imports_nothing_heavy_and_reaches_its_modules():
    code = (
        "import mrin, sys; assert 'numpy' not in sys.modules; assert 'attribute' in dir(mrin); mrin.blackbox.BlackBox"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_one_query_and_many_agree(run):
    scores, many = run.scores(QUERIES, ANSWERS), run.explain_many(QUERIES, ANSWERS, k=3)
    one = run.explain(QUERIES[7], output=ANSWERS[7], k=3)
    np.testing.assert_allclose(one.scores, scores[7], atol=1e-3)
    assert [row for row, _, _ in one.supporters] == np.argsort(-scores[7])[:3].tolist()
    assert [each.row for each in many[7].opponents] == np.argsort(scores[7])[:3].tolist()
    table = many.to_frame()
    assert table.groupby(["query", "role"]).size().tolist() == [3] * 60
    assert table[table["query"] == "7"]["id"].tolist() == one.to_frame()["id"].tolist()


def test_groups_are_summed_by_position_or_by_id(run):
    groups = np.where(FLIPPED, "careless", "careful")
    table = run.by_group(QUERIES, groups, ANSWERS)
    np.testing.assert_allclose(table["careless"], run.scores(QUERIES, ANSWERS)[:, FLIPPED].sum(axis=1), rtol=1e-4)
    assert table["careless"].mean() < 0 < table["careful"].mean()
    pd.testing.assert_frame_equal(run.by_group(QUERIES, pd.Series(groups, run.ids)[::-1], ANSWERS), table)
    with pytest.raises(InputError, match="no entry for the id '<1>'"):
        run.by_group(QUERIES, {"<0>": "careful"})


def test_the_index_of_a_shuffled_table_is_not_taken_for_the_default_ids():
    groups, scores, ids = pd.Series(["a", "a", "b"], [2, 0, 1]), np.array([[1.0, 2, 4]]), ["0", "1", "2"]
    with pytest.raises(InputError, match=r"groups.to_numpy\(\) if"):
        summed_by_group(scores, groups, ids)
    for given, sums in (groups.to_numpy(), [3, 4]), (groups.to_dict(), [5, 2]), (groups.sort_index(), [5, 2]):
        assert summed_by_group(scores, given, ids)[0].tolist() == sums


def test_a_slice_of_an_answer_is_an_answer(run):
    assert run.mislabelled()[:3].to_frame().equals(run.mislabelled(3).to_frame())
    assert set(run.explain_many(QUERIES[:4])[2:].to_frame()["query"]) == {"2", "3"}


def test_labels_of_minus_one_and_one_stay_so_in_answers_and_under_another_damping(tmp_path):
    model, y = compiled(keras.layers.Dense(1), loss=lambda y, z: keras.ops.softplus(-y * z)), np.where(Y == 1, 1, -1)
    run = mrin.attribute(model, X, y, damping=7)
    found = run.harmful(QUERIES, np.where(ANSWERS == 1, 1, -1), None).to_frame()
    assert (found["label"] == y[found["row"]]).all() and set(found["suggested"]) <= {-1, 1}
    run.save(tmp_path / "run.h5")
    again = mrin.load(tmp_path / "run.h5", model=model, damping=7)
    np.testing.assert_allclose(again.scores(QUERIES), run.scores(QUERIES), atol=1e-4)


def test_wrong_labels_are_found_counted_and_corrected(run):
    found = run.mislabelled(13).to_frame()
    assert FLIPPED[found["row"]].all()
    assert (found["suggested"] == TRUE[found["row"]]).all() and (found["label"] == Y[found["row"]]).all()
    assert 13 <= run.mislabelled().estimate <= 17
    assert mrin.attribute(run.model, X, TRUE, quick=True).mislabelled().estimate <= 1


def test_wrong_labels_harm_a_validation_set_most(run):
    assert FLIPPED[[each.row for each in run.harmful(QUERIES, ANSWERS, 10)]].all()


def test_examples_are_drawn_as_rows_or_as_what_the_user_has_for_them(run):
    suspects = run.mislabelled(3)
    assert f"&lt;{suspects[0].row}&gt;" in suspects._repr_html_()
    assert sum(f"<{suspects[0].row}>" in text.get_text() for text in suspects.plot().texts) == 1
    pictures = np.random.default_rng(0).random((150, 8, 8))
    drawn = [axes.images[0].get_array() for axes in suspects.plot(pictures).axes]
    assert [each.argmax() for each in drawn] == [pictures[each.row].argmax() for each in suspects]


def test_a_saved_run_answers_alike_and_replaces_no_file_unasked(run, tmp_path):
    run.save(tmp_path / "run.h5")
    again = mrin.load(tmp_path / "run.h5", x=X)
    assert_alike(again.explain(QUERIES[0]), run.explain(QUERIES[0]))
    assert again.mislabelled().to_frame().equals(run.mislabelled().to_frame())
    assert again.mislabelled(2)._repr_html_() == run.mislabelled(2)._repr_html_()
    with pytest.raises(InputError, match="overwrite=True"):
        run.save(tmp_path / "run.h5")
    with pytest.raises(InputError, match="weights differ from those that the run was made with"):
        mrin.load(tmp_path / "run.h5", model=two_layers())
    with pytest.raises(InputError, match="must be the inputs"):
        mrin.load(tmp_path / "run.h5", x=X[::-1])


@pytest.mark.parametrize("build", [two_layers, compiled])
def test_a_run_reopened_with_another_damping_is_one_made_with_it(build, tmp_path):
    model, options = build(), {"copies": 1, "class_weight": {0: 3}}
    mrin.attribute(model, X, Y, **options).save(tmp_path / "run.h5")
    again, made = mrin.load(tmp_path / "run.h5", damping=7), mrin.attribute(model, X, Y, damping=7, **options)
    assert again.damping == 7
    np.testing.assert_allclose(again.scores(QUERIES), made.scores(QUERIES), atol=1e-4)


def test_a_model_that_keras_cannot_store_is_asked_for(run, tmp_path, monkeypatch):
    def refuse():
        raise NotImplementedError

    monkeypatch.setitem(vars(run.model), "get_config", refuse)
    run.save(tmp_path / "run.h5")
    with pytest.raises(InputError, match="pass it as model="):
        mrin.load(tmp_path / "run.h5")
    assert_alike(mrin.load(tmp_path / "run.h5", model=run.model).explain(X[0]), run.explain(X[0]))


def test_retraining_on_halves_of_mnist_is_predicted_better_than_by_any_peer(shared_data):
    recipe = RECIPES["mnist-mlp"]
    x, y, queries, answers = recipe.split()
    run = mrin.attribute(recipe.trained(x, y, epochs=5), x, y, copies=2)
    assert truth(recipe, shared_data).lds(run.scores(queries, answers)) > 0.48


def test_retraining_a_language_model_on_halves_is_predicted_better_than_by_kronfluence(shared_data):
    recipe = RECIPES["plays-transformer"]
    x, y, queries, answers = recipe.split()
    run = mrin.attribute(recipe.trained(x, y), x, y, copies=4)
    assert truth(recipe, shared_data).lds(run.scores(queries, answers)) > 0.33


def test_tracin_is_the_sum_over_checkpoints_of_the_products_of_last_layer_gradients():
    model, kept = two_layers(optimizer="adam"), mrin.Checkpoints()
    model.fit(X, Y, epochs=1, callbacks=[kept], verbose=0)
    model.fit(X, Y, epochs=1, verbose=0)
    run, expected = mrin.attribute(model, X, Y, checkpoints=kept, copies=1), 0
    for first, bias, last, shift in kept.weights[0], model.get_weights():
        hidden, asked = (np.maximum(each @ first + bias, 0) for each in (X, QUERIES))
        expected += (asked @ hidden.T + 1)[..., None] * (np.eye(3)[Y] - softmax(hidden @ last + shift, axis=1))
    own = np.eye(3)[ANSWERS]
    expected = np.einsum("qec,qc->qe", expected, own - softmax(asked @ last + shift - 1e9 * own, axis=1))
    scores = run.scores(QUERIES, ANSWERS, method="tracin")
    assert_close(scores / scores.std(), expected / expected.std(), 1e-3)


@dataclass(frozen=True)
class SameClass(Method):
    targets: np.ndarray

    @classmethod
    def fit(cls, subject, scale):
        return cls(scale * subject.targets().toarray())

    def scores(self, queries):
        return (queries.chosen > 0) @ self.targets.T


def test_a_method_that_is_added_to_the_table_explains_a_users_model(run, monkeypatch):
    monkeypatch.setattr(controls, "SameClass", SameClass, raising=False)
    monkeypatch.setitem(METHODS, "same", Listed("controls:SameClass", {"scale": 2}))
    why = run.explain(QUERIES[0], output=1, method="same")
    assert (why.method, why.scores.tolist()) == ("same", (2 * (Y == 1)).tolist())


def test_a_subclassed_model_is_reopened_from_its_class_or_from_itself(tmp_path):
    model, x = subclassed()
    run = mrin.attribute(model, x, np.arange(12) % 3, quick=True)
    run.save(tmp_path / "run.h5")
    for options in {"custom_objects": {"Own": Own}}, {"model": model}:
        assert_close(mrin.load(tmp_path / "run.h5", **options).scores(x), run.scores(x))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.explain(X), "must be one example .* explain_many"),
        (lambda run: run.explain(X[0], method="shap"), "one of influence, mrin"),
        (lambda run: run.explain(X[0], method="mrin"), "needs a run that was made by mrin.track"),
        (lambda run: run.scores(X, method="nearest_state"), "inputs that are 0 or 1"),
        (lambda run: run.explain(X[0], k=-1), "k must be"),
        (lambda run: run.explain(X[0], output=3), "from 0 to 2"),
        (lambda run: run.explain(X[0], layer="out"), "settings of method='mrin'"),
        (lambda run: run.scores(X, [0, 1]), "150 queries, but 2 outputs"),
        (lambda run: run.harmful(X), "labels are missing"),
    ],
)
def test_bad_questions_are_refused(run, ask, message):
    with pytest.raises(InputError, match=message):
        ask(run)


def test_the_digits_example_finds_the_flipped_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(Path(__file__).parents[3] / "docs/examples/digits.py"))
    found = names["run"].mislabelled()
    assert names["flipped"][[each.row for each in found[:180]]].mean() > 0.9
    assert 150 < found.estimate < 210
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"\x89PNG"] * 2
