"""Every form of the same data gives the same answer, or is refused."""

from itertools import repeat

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import layers
from scipy import sparse

import mrin
from mrin.attribution.adapters.frameworks import adapter_of
from mrin.attribution.library.data import Data
from mrin.attribution.library.heads import Head
from mrin.attribution.library.inputs import Form
from mrin.errors import InputError
from tests.attribution.library.models import SPARSE, X, Y, assert_alike, assert_close, compiled

FRAME = pd.DataFrame(X, columns=list("abcd"), index=[f"p{row}" for row in range(12)])
WEIGHTS = 1 + Y / 2


class Batches(keras.utils.PyDataset):
    def __init__(self, shuffles=False):
        super().__init__()
        self.order, self.shuffles, self.random = np.arange(12), shuffles, np.random.default_rng(0)

    def __len__(self):
        return 3

    def __getitem__(self, at):
        rows = self.order[5 * at : 5 * at + 5]
        return X[rows], Y[rows], WEIGHTS[rows]

    def on_epoch_end(self):
        if self.shuffles:
            self.random.shuffle(self.order)


def dataset(x=X):
    return tf.data.Dataset.from_tensor_slices((x, Y, WEIGHTS))


@pytest.fixture(scope="module")
def model():
    return compiled(layers.Dense(5), layers.LayerNormalization(), layers.Dense(3, "softmax"))


@pytest.fixture(scope="module")
def from_frame(model):
    return mrin.attribute(model, FRAME, pd.Series(Y), sample_weight=WEIGHTS, quick=True)


@pytest.mark.parametrize("source", [Batches, lambda: dataset().batch(5)])
def test_a_stream_gives_what_arrays_give(model, from_frame, source):
    run = mrin.attribute(model, source(), ids=FRAME.index, quick=True)
    np.testing.assert_allclose(run.scores(source()), from_frame.scores(X), atol=1e-3)
    assert run.ids == from_frame.ids == FRAME.index.tolist()


def test_ids_that_travel_with_the_batches_survive_reshuffling(model, from_frame, tmp_path):
    source = dataset({"features": X, "name": FRAME.index.tolist()}).shuffle(12, seed=1).batch(5)
    run = mrin.attribute(model, source, ids="name", quick=True)
    assert run.ids != from_frame.ids
    scores = pd.DataFrame(run.scores(X), columns=run.ids)[from_frame.ids]
    np.testing.assert_allclose(scores, from_frame.scores(X), atol=5e-3)
    (card,) = run.explain(X[4], output=Y[4], k=1).supporters._cards()
    assert (card.id, card.content["x"].split()[0]) == ("p4", f"{X[4, 0]:.6g}")
    harmful = run.harmful(X, Y, 3, sample_weight=WEIGHTS)
    assert [each.id for each in run.harmful(source, k=3)] == [each.id for each in harmful]
    run.save(tmp_path / "run.h5")
    again = mrin.load(tmp_path / "run.h5", x=source, model=model)
    assert again.mislabelled(3)._repr_html_() == run.mislabelled(3)._repr_html_()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda: Batches(shuffles=True), "another order each time"),
        (lambda: dataset().shuffle(12, seed=0).batch(5), "another order each time"),
        (lambda: tf.data.Dataset.from_tensor_slices((X, 0 * Y)).shuffle(12, seed=0).batch(5), "another order"),
        (lambda: dataset().batch(5).repeat(), "has no end"),
        (lambda: dataset().repeat().filter(lambda x, y, _: y > 0).batch(5), "has no end"),
        (lambda: dataset().filter(lambda x, y, _: y > 0).repeat().batch(5), "has no end"),
        (lambda: iter([(X, Y)]), "only once"),
        (dataset, "batch it"),
        (lambda: tf.data.Dataset.from_tensor_slices(X).batch(5), "labels are missing"),
    ],
)
def test_a_stream_whose_examples_have_no_fixed_rows_or_labels_is_refused(model, source, message):
    with pytest.raises(InputError, match=message):
        mrin.attribute(model, source())


def test_a_filtered_stream_that_does_end_is_read_and_one_that_hides_that_it_does_not_is_stopped(model, monkeypatch):
    kept = dataset().repeat().filter(lambda x, y, _: y > 0).take(8).batch(5)
    assert len(mrin.attribute(model, kept, quick=True).ids) == 8
    monkeypatch.setattr("mrin.attribution.library.streams.memory_ceiling", lambda: 2000 * 4096)
    spec = tf.TensorSpec((12, 4)), tf.TensorSpec((12,), "int64")
    with pytest.raises(InputError, match="no end within 2,000 examples"):
        mrin.attribute(model, tf.data.Dataset.from_generator(lambda: repeat((X, Y)), output_signature=spec))


def test_a_validation_set_may_shuffle_and_its_weights_count(from_frame):
    def harms(*given, **options):
        return [each.score for each in sorted(from_frame.harmful(*given, k=None, **options))]

    repeated = np.repeat(np.arange(12), (2 * WEIGHTS).astype(int))
    for found in harms(dataset().shuffle(12).batch(5)), harms(Batches(True)), harms(X, Y, sample_weight=WEIGHTS):
        assert_close(found, harms(X[repeated], Y[repeated]), 1e-3)
    with pytest.raises(InputError, match="no validation example counts"):
        harms(X, Y, sample_weight=0 * WEIGHTS)


def test_sparse_inputs_give_what_dense_ones_give(model):
    x = np.maximum(X, 0)
    expected = mrin.attribute(model, x, Y, quick=True).explain(x[3])
    batches = tf.data.Dataset.from_tensor_slices((tf.sparse.from_dense(x), Y)).batch(5)
    for given in (sparse.coo_matrix(x), Y), (batches,):
        why = mrin.attribute(model, *given, quick=True).explain(sparse.csr_matrix(x)[3])
        assert_close(why.scores, expected.scores, 1e-3)
        assert why.supporters[0].id in why._repr_html_()


def test_texts_that_are_not_ascii_in_a_stream():
    towns, given = np.array(["Zürich", "Bern", "Genève"], object)[Y, None], keras.Input((1,), dtype="string")
    hot = layers.StringLookup(vocabulary=["Zürich", "Bern", "Genève"], output_mode="one_hot")(given)
    model = keras.Model(given, layers.Dense(3, "softmax")(hot))
    model.compile("sgd", SPARSE)
    streamed = mrin.attribute(model, tf.data.Dataset.from_tensor_slices((towns, Y)).batch(5), quick=True)
    assert_close(streamed.scores(towns), mrin.attribute(model, towns, Y, quick=True).scores(towns))
    assert "Zürich" in streamed.explain(towns[0], output=0).supporters._repr_html_()


def test_random_augmentation_is_not_taken_for_reshuffling(model):
    noisy = dataset().map(lambda x, y, _: (x + tf.random.normal([4]), y)).batch(5)
    data = Data(adapter_of(model), noisy)
    for _ in range(2):
        assert [row for batch in data.batches(4) for row in batch.rows] == list(range(12))
    assert data.labels().tolist() == Y.tolist()


def test_a_job_that_the_memory_cannot_hold_is_refused(model, monkeypatch):
    monkeypatch.setattr("mrin.memory._group_limits", lambda: [10**6])
    with pytest.raises(InputError, match="GiB of memory"):
        mrin.attribute(model, X, Y)


def test_columns_are_matched_by_name(from_frame):
    right, row = from_frame.explain(X[2]), FRAME.iloc[2]
    for query in FRAME[2:3][list("dcba")].assign(note="more"), row[::-1], row[::-1].to_dict():
        assert_alike(from_frame.explain(query), right)
    with pytest.raises(InputError, match="lacks the column 'b'"):
        from_frame.explain(row.drop("b"))


def test_a_frame_feeds_named_inputs_and_texts():
    given = {"text": keras.Input((), dtype="string", name="text"), "a": keras.Input((1,), name="a")}
    words = layers.TextVectorization(vocabulary=["good", "bad", "film"], output_mode="count")(given["text"])
    hidden = layers.Dense(8)(layers.Concatenate()([keras.ops.cast(words, "float32"), given["a"]]))
    model = keras.Model(given, layers.Dense(3, "softmax")(hidden))
    model.compile("sgd", SPARSE)
    table = FRAME.assign(text=np.array(["good film", "bad film", "<b>$film$"])[Y])
    why = mrin.attribute(model, table, Y, quick=True).explain({"text": "<b>$film$", "a": 0.0}, output=2)
    assert why.supporters[0].label == 2
    assert "&lt;b&gt;$film$" in why._repr_html_()
    assert any("<b>$film$" in text.get_text() and not text.get_parse_math() for text in why.plot().texts)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": Y[1:]}, "x has 12 examples, but y has 11"),
        ({"x": X[:, 1:]}, r"shape \(12, 3\), but must be examples of shape \(4,\)"),
        ({"x": np.where(Y[:, None] == 2, np.nan, X)}, r"x\[2\] holds NaN"),
        ({"x": [[1], [1, 2]]}, "lists of equal length"),
        ({"x": X[:0], "y": Y[:0]}, "no examples"),
        ({"ids": list("aabcdefghijk")}, "'a' is used 2 times"),
        ({"ids": ["a", "b"]}, "ids has 2"),
        ({"x": FRAME, "ids": "twelve chars"}, "no column or key 'twelve chars'"),
        ({"layers": "typo"}, "choose from dense"),
        ({"sample_weight": -WEIGHTS}, "0 or more"),
        ({"class_weight": {"cat": 2}}, "class numbers"),
        ({"checkpoints": mrin.Checkpoints()}, "there are no checkpoints"),
        ({"checkpoints": ["absent.weights.h5"]}, "no such file"),
        ({"copies": 0}, "copies must be"),
        ({"damping": 0}, "damping must be"),
    ],
)
def test_bad_arguments_are_named(model, options, message):
    with pytest.raises(InputError, match=message):
        mrin.attribute(model, **{"x": X, "y": Y} | options)


@pytest.mark.parametrize(
    ("head", "y", "message"),
    [
        (Head("softmax", 3), [1, 2, 3], r"y\[2\] is not a class from 0 to 2"),
        (Head("softmax", 3), [0.5], "not a class"),
        (Head("softmax", 3), ["cat"], "must be numbers"),
        (Head("softmax", 3), [[0, 1]], "2 values per example"),
        (Head("softmax", 2), [[1, 1]], "add up to 1"),
        (Head("sigmoid", 1), [1, -1], r"y\[1\] is not between"),
        (Head("linear", 1), [1, None], r"y\[1\] holds NaN"),
    ],
)
def test_bad_labels_are_named(head, y, message):
    with pytest.raises(InputError, match=message):
        head.targets(y)


def test_a_model_that_was_trained_on_whole_numbers_gets_other_queries_unrounded():
    form = Form.of(adapter_of(keras.Sequential()), np.ones((2, 2), np.uint8))
    for query, dtype in ([[1.0, 2.0]], "uint8"), ([[0.5, 2.0]], "float32"), ([[300, -1]], "int64"):
        batch = form.convert(form.arrange(query), np.arange(1))
        assert (batch.tolist(), batch.dtype) == (query, dtype)


def test_the_columns_of_labels_are_matched_by_name(model):
    labels = pd.get_dummies(np.array(["cat", "dog", "eel"])[Y])
    form = Data(adapter_of(model), X, labels).form
    assert (
        Data(adapter_of(model), X, labels[["eel", "cat", "dog"]], form=form).labels().argmax(axis=1).tolist()
        == Y.tolist()
    )
    with pytest.raises(InputError, match="y lacks the column 'dog'"):
        Data(adapter_of(model), X, labels.drop(columns="dog"), form=form)
