"""Models as people build them. test_backends.py runs these on every backend."""

import keras
import numpy as np
import pytest
from keras import layers, losses, ops
from keras.layers import Dense

import mrin
from mrin.errors import InputError
from tests.attribution.library.models import SPARSE, X, Y, assert_close, blobs, compiled, predicted, two_layers

TOKENS = np.random.default_rng(0).integers(1, 30, size=(12, 5)) * (np.arange(5) < 3 + Y[:, None])


def functional(inputs, outputs):
    model = keras.Model(inputs, outputs)
    model.compile("sgd", SPARSE)
    return model


def attention():
    given = {"words": keras.Input((5,), dtype="int32", name="words"), "extra": keras.Input((4,), name="extra")}
    hidden = layers.Embedding(30, 4)(given["words"])
    hidden = layers.LayerNormalization()(hidden + layers.MultiHeadAttention(2, 2, dropout=0.2)(hidden, hidden))
    joined = layers.Concatenate()([layers.GlobalAveragePooling1D()(Dense(4)(hidden)), given["extra"]])
    return functional(given, layers.Softmax()(Dense(3)(joined))), {"extra": X, "words": TOKENS}


def recurrent():
    stack = layers.Embedding(30, 4, mask_zero=True), layers.LSTM(4), Dense(3, "softmax")
    return compiled(*stack, shape=(None,)), TOKENS


def nested_and_shared():
    given, inner = [keras.Input((4,)), keras.Input((4,))], keras.Sequential([Dense(8), layers.BatchNormalization()])
    return functional(given, Dense(3, "softmax")(inner(given[0]) * inner(given[1]))), [X, X[::-1]]


class Tempered(Dense):
    def call(self, inputs):
        return ops.softmax(super().call(inputs) / 3)


class Own(keras.Model):
    def __init__(self, **options):
        super().__init__(**options)
        self.first, self.drop, self.last = Dense(8, "tanh"), layers.Dropout(0.5), Tempered(3)

    def call(self, x, training=False):
        return self.last(self.drop(self.first(x), training=training))


def subclassed():
    model = Own()
    model.compile("sgd", SPARSE)
    model(X)
    return model, X


def narrow_floats():
    return compiled(Dense(8, "tanh", dtype="bfloat16"), Dense(3, "softmax", dtype="mixed_bfloat16")), X


@pytest.mark.parametrize("build", [attention, recurrent, nested_and_shared, subclassed, narrow_floats])
def test_the_prediction_is_the_models_and_an_example_supports_its_own_label(build):
    keras.utils.set_random_seed(0)
    model, x = build()
    answers = mrin.attribute(model, x, Y, copies=2).explain_many(x, Y)
    expected = predicted(model, x).astype(float)[np.arange(12), Y]
    np.testing.assert_allclose([each.prediction for each in answers], expected, rtol=0.02)
    assert all(each.scores[row] > 0 for row, each in enumerate(answers))
    assert sum(each.supporters[0].row == row for row, each in enumerate(answers)) >= 9


def test_a_frozen_backbone_gives_what_its_features_would_and_so_do_chosen_layers():
    backbone, head = keras.Sequential([layers.Conv1D(2, 2), layers.Flatten()]), two_layers(shape=(6,))
    model, x = compiled(backbone, head, shape=(4, 1)), X[..., None]
    features = predicted(backbone, x)
    expected = mrin.attribute(head, features, Y, copies=1).scores(features)
    np.testing.assert_allclose(mrin.attribute(model, x, Y, layers=head, copies=1).scores(x), expected, atol=1e-3)
    backbone.trainable = False
    np.testing.assert_allclose(mrin.attribute(model, x, Y, copies=1).scores(x), expected, atol=1e-3)


def test_a_thousand_classes():
    random, y = np.random.default_rng(0), np.arange(2000) % 1000
    centres = random.normal(size=(1000, 24)).astype(np.float32)
    model = compiled(Dense(1000, "softmax"), shape=(24,))
    model.set_weights([centres.T, np.zeros(1000)])
    run = mrin.attribute(model, centres[y] + 0.1 * random.normal(size=(2000, 24)), y, quick=True)
    assert {each.row for each in run.explain(centres[777], output=777, k=2).supporters} == {777, 1777}


def test_a_sigmoid_that_has_saturated_is_still_explained():
    x, y = blobs(40, 2)
    model = two_layers(1, "sigmoid", loss="binary_crossentropy")
    model.layers[-1].bias.assign([40.0])
    run = mrin.attribute(model, x, y, copies=1)
    no, yes = (run.explain(x[1], output=output) for output in (0, 1))
    assert (yes.prediction, yes.supporters[0].label, no.supporters[0].label) == (1, 1, 0)
    np.testing.assert_allclose(no.scores, -yes.scores)


def test_so_is_one_that_follows_no_dense_layer():
    stack = layers.Conv1D(1, 1), layers.GlobalAveragePooling1D(), layers.Activation("sigmoid")
    model, x = compiled(*stack, loss="binary_crossentropy", shape=(4, 1)), np.r_[X[1:], np.full((1, 4), 50)][..., None]
    model.set_weights([np.ones((1, 1, 1)), np.zeros(1)])
    answers = mrin.attribute(model, x, Y > 0, copies=1).explain_many(x, 1)
    assert [each.prediction for each in answers] == pytest.approx(predicted(model, x)[:, 0], abs=1e-5)


def test_examples_that_the_loss_ignores_have_no_score_and_are_not_suspected():
    model, y = two_layers(loss=losses.SparseCategoricalCrossentropy(ignore_class=-1)), np.r_[-1, Y[1:]]
    run = mrin.attribute(model, X, y, sample_weight=np.arange(12) != 1, copies=1)
    assert np.flatnonzero(~run.scores(X).any(axis=0)).tolist() == [0, 1]
    assert {each.row for each in run.mislabelled()[-2:]} == {0, 1}


def test_checkpoints_come_from_a_callback_or_from_files_and_leave_the_model_alone(tmp_path):
    model, kept = two_layers(optimizer="adam"), mrin.Checkpoints()
    files = keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.weights.h5", save_weights_only=True)
    model.fit(X, Y, epochs=7, callbacks=[kept, files], verbose=0)
    before = [each.numpy().copy() for each in model.weights + model.optimizer.variables]
    paths = [tmp_path / f"{epoch}.weights.h5" for epoch in kept.epochs]
    first, second, none = (
        mrin.attribute(model, X, Y, checkpoints=each, copies=2).scores(X) for each in (kept, paths, None)
    )
    assert kept.epochs == [1, 2, 3, 4, 6]
    assert_close(first, second)
    assert np.abs(first - none).max() > 1e-3 * np.abs(first).max()
    assert all(
        np.array_equal(a, b.numpy()) for a, b in zip(before, model.weights + model.optimizer.variables, strict=True)
    )
    with pytest.raises(InputError, match="not weights of this model"):
        mrin.attribute(two_layers(4), X, Y, checkpoints=paths)


def mixes_examples():
    given = keras.Input((4,))
    return functional(given, Dense(3, "softmax")(layers.Lambda(lambda x: x - ops.mean(x, axis=0), (4,))(given)))


def two_outputs():
    given = keras.Input((4,))
    return functional(given, [Dense(3)(given), Dense(3)(given)])


def quantised():
    model = two_layers()
    model.layers[-1].quantize("int8")
    return model


def over_the_batch(labels, outputs):
    return ops.square(ops.mean(outputs[:, 0] * labels[:, 0]) - 9)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (object, "must be a Keras 3 model"),
        (lambda: keras.Sequential([keras.Input((4,)), Dense(3)]), "compile the model first"),
        (mixes_examples, "on the rest of its batch"),
        (two_outputs, "labels of each head"),
        (quantised, "'out' is quantised"),
        (lambda: compiled(Dense(3, "softmax"), shape=(4, 1)), "does not take these labels"),
        (lambda: compiled(Dense(3)), "needs a softmax output"),
        (lambda: compiled(Dense(3, "softmax", trainable=False)), "every layer is frozen"),
        (lambda: compiled(Dense(1), loss=over_the_batch), "not a sum over examples"),
    ],
)
def test_what_cannot_be_handled_is_refused(build, message):
    with pytest.raises(InputError, match=message):
        mrin.attribute(build(), X, Y)


def test_a_relu_after_the_last_layer_is_found_though_the_first_examples_do_not_show_it():
    model, x = compiled(Dense(1), layers.ReLU(), loss="mse"), X[np.argsort(-X[:, 0])]
    model.set_weights([np.eye(4, 1), np.zeros(1)])
    answers = mrin.attribute(model, x, x[:, 0] + 1, copies=1).explain_many(x)
    assert [each.prediction for each in answers] == pytest.approx(np.maximum(x[:, 0], 0))
    assert [each.scores[row] > 0 for row, each in enumerate(answers[:2])] == [True, True]


def test_sigmoids_under_a_categorical_loss_keep_their_own_prediction():
    model = compiled(Dense(3, "sigmoid"))
    assert mrin.attribute(model, X, Y, copies=1).explain(X[0]).prediction == pytest.approx(predicted(model, X)[0].max())


def test_checkpoints_begin_anew_with_another_model():
    kept, first, second = mrin.Checkpoints(), compiled(), two_layers()
    for model, epochs in (first, [1]), (first, [1, 2]), (second, [1]):
        kept.set_model(model)
        kept.on_epoch_end(0)
        assert (kept.epochs, len(kept.weights[0])) == (epochs, len(model.weights))
