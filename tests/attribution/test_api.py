import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import h5py
import keras
import numpy as np
import pytest
from keras import layers, losses
from keras.layers import Dense

import mrin
from mrin.attribution.library import api
from mrin.attribution.library.keras_checks import find_head
from mrin.attribution.library.keras_probe import Probe
from mrin.errors import InputError
from mrin.hdf5 import create_file

X = np.random.default_rng(0).normal(size=(12, 4))
Y = np.arange(12) % 3
SPARSE = "sparse_categorical_crossentropy"


def compiled(*stack, loss=SPARSE, optimizer="sgd", shape=(4,), **options):
    model = keras.Sequential([keras.Input(shape)])
    for layer in stack or [Dense(3, "softmax", name="out")]:
        model.add(layer)
    model.compile(optimizer, loss, **options)
    return model


def convolutional():
    keras.utils.set_random_seed(0)
    stack = layers.Conv1D(3, 2, name="conv"), layers.ReLU(), layers.Flatten(), Dense(3, "softmax", name="out")
    return compiled(*stack, shape=(4, 1), optimizer="adam", metrics=["accuracy"])


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path, model = tmp_path_factory.mktemp("run") / "run.h5", convolutional()
    options = {"epochs": 2, "ids": "abcdefghijkl", "keep_steps": True, "path": str(path)}
    return mrin.track(model, X.tolist(), Y.tolist(), layers=["conv", model.layers[-1]], **options), path


def test_importing_mrin_imports_nothing_heavy():
    code = "import mrin, sys; assert not {'numpy', 'tensorflow'} & set(sys.modules); assert 'track' in dir(mrin)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_changes_are_those_of_plain_keras(stored):
    model, sums = convolutional(), np.zeros((12, 2, 1, 3))
    with h5py.File(stored[1]) as store:
        for row in store["step_instances"]:
            before = model.get_weights()[0]
            model.train_on_batch(X[row, None, :, None], Y[row, None])
            sums[row] += model.get_weights()[0] - before
        np.testing.assert_allclose(store["conv/sums"], np.moveaxis(sums, -1, 1), atol=1e-6)
        np.testing.assert_array_equal(store["conv/mrin"], np.moveaxis(np.abs(sums).argmax(axis=0), -1, 0))
        assert store["out/steps"].shape == (24, 3, 9)


def test_mrin_is_the_vote_of_the_most_activated_filter_after_its_activation(stored):
    run, path = stored
    with h5py.File(path) as store:
        for x in X:
            best = np.maximum(run.model.get_layer("conv")(x[None, :, None]), 0).sum(axis=(0, 1)).argmax()
            answer = run.explain(x, method="mrin")
            assert (answer.layer, answer.filter, answer.opponents) == ("conv", best, [])
            np.testing.assert_array_equal(answer.scores, np.bincount(store["conv/mrin"][best].ravel(), minlength=12))
    assert run.explain(X[0], method="mrin", sign="negative").supporters == []


def test_an_example_supports_its_own_label(stored):
    answer = stored[0].explain(X[4], output=Y[4], k=12)
    assert "e" in [each.id for each in answer.supporters]
    assert answer.supporters[0].score == answer.scores.max()
    assert answer.opponents[0].score == answer.scores.min()
    assert len(answer.supporters) + len(answer.opponents) == 12


def test_a_reopened_run_answers_alike_until_its_weights_change(stored):
    run, again = stored[0], mrin.load(stored[1])
    for options in {}, {"method": "mrin", "layer": "out"}:
        assert again.explain(X[:1], **options) == run.explain(X[0], **options)
    assert again.mislabelled(3) == run.mislabelled()[:3]
    again.model.layers[0].bias.assign(np.ones(3))
    with pytest.raises(InputError, match="weights have changed"):
        again.explain(X[0])


def test_dropout_and_batch_normalisation_are_explained_in_inference_mode():
    hidden = given = keras.Input((2, 2, 1))
    stack = layers.Conv2D(2, 1), layers.BatchNormalization(), layers.Flatten(), layers.Dropout(0.5), Dense(3)
    for layer in *stack, layers.Softmax():
        hidden = layer(hidden)
    model, x = keras.Model(given, hidden), X.reshape(12, 2, 2, 1)
    model.compile("sgd", losses.CategoricalCrossentropy(label_smoothing=0.1))
    run = mrin.track(model, x, Y, damping=1e12)
    assert run.explain(x[0]).prediction == pytest.approx(np.max(model(x[:1])), rel=1e-5)
    expected = losses.categorical_crossentropy(np.eye(3)[Y], model(x), label_smoothing=0.1)
    np.testing.assert_allclose([each.score for each in sorted(run.mislabelled())], expected, rtol=1e-4)


def test_a_regression_finds_its_outlier():
    y = X[:, 0] + 9 * (np.arange(12) == 7)
    model = keras.Sequential([Dense(1, use_bias=False, kernel_initializer="zeros")])
    model.compile("sgd", "mse")
    run = mrin.track(model, X, y, epochs=3)
    assert run.mislabelled(1)[0].row == 7
    assert run.explain(X[0]).prediction == pytest.approx(model(X[:1]).numpy().item(), rel=1e-5)


def test_one_sigmoid_unit_has_two_classes():
    run = mrin.track(compiled(Dense(1), loss=losses.BinaryCrossentropy(from_logits=True)), X, Y > 0)
    no, yes = (run.explain(X[0], output=output) for output in (0, 1))
    assert yes.prediction == pytest.approx(keras.ops.sigmoid(run.model(X[:1])).numpy().item(), rel=1e-5)
    assert no.prediction == pytest.approx(1 - yes.prediction)
    np.testing.assert_allclose(no.scores, -yes.scores)


@pytest.mark.parametrize("loss", [[SPARSE], losses.categorical_crossentropy, "CategoricalCrossentropy"])
def test_a_loss_is_known_in_any_spelling(loss):
    model = compiled(Dense(3), layers.Activation("softmax"), loss=loss)
    assert find_head(model, Probe(model)).kind == "softmax"


def test_filters_come_last_whatever_the_data_format():
    conv = layers.Conv3D(2, 1, data_format="channels_first", name="conv")
    probe = Probe(compiled(conv, layers.Flatten(), Dense(3), shape=(1, 3, 4, 5)))
    assert probe.activations("conv", np.ones((1, 1, 3, 4, 5), "f4")).shape == (1, 3, 4, 5, 2)


def two_inputs():
    inputs = [keras.Input((4,)), keras.Input((4,))]
    model = keras.Model(inputs, Dense(3, "softmax")(layers.Add()(inputs)))
    model.compile("sgd", SPARSE)
    return model


def last_layer_used_twice():
    given, dense = keras.Input((4,)), Dense(4, "softmax")
    model = keras.Model(given, dense(dense(given)))
    model.compile("sgd", SPARSE)
    return model


def subclassed():
    model = type("Own", (keras.Model,), {})()
    model.compile("sgd", SPARSE)
    return model


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (object, "must be a Keras 3 model"),
        (lambda: keras.Sequential([Dense(3)]), "compile the model first"),
        (two_inputs, "one input and one output"),
        (last_layer_used_twice, "used twice"),
        (subclassed, "Sequential or functional"),
        (lambda: compiled(loss="hinge"), "the loss hinge is not one of"),
        (lambda: compiled(loss=losses.SparseCategoricalCrossentropy(ignore_class=0)), "ignore_class"),
        (lambda: compiled(Dense(3)), "needs a softmax output, but the model ends in linear"),
        (lambda: compiled(Dense(3, "relu"), layers.Softmax()), "ends in relu then softmax"),
        (lambda: compiled(Dense(3), layers.Dropout(0.1)), "must end in a Dense layer"),
        (lambda: compiled(shape=(4, 1)), "one vector per example"),
        (lambda: compiled(Dense(129, "softmax")), "2 to 128 units"),
        (lambda: compiled(Dense(3, "softmax", trainable=False)), "is frozen"),
        (lambda: compiled(Dense(3, "softmax", name="loss")), "rename that layer"),
        (lambda: compiled(layers.BatchNormalization(), Dense(3, "softmax")), "LayerNormalization"),
        (lambda: compiled(optimizer=keras.optimizers.SGD(gradient_accumulation_steps=2)), "accumulation"),
        (lambda: compiled(optimizer=keras.optimizers.SGD(use_ema=True)), "use_ema"),
    ],
)
def test_models_that_cannot_be_handled_are_refused(build, message):
    with pytest.raises(InputError, match=message):
        mrin.track(build(), X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": Y[1:]}, "x has 12 examples, but y has 11"),
        ({"x": X[:, 1:]}, r"shape \(12, 3\), but must be examples of shape \(4,\)"),
        ({"x": np.where(Y[:, None] == 2, np.nan, X)}, r"x\[2\] holds NaN"),
        ({"x": [[1], [1, 2]]}, "lists of equal length"),
        ({"ids": "aabcdefghijk"}, "'a' is used 2 times"),
        ({"ids": "ab"}, "ids has 2"),
        ({"layers": "typo"}, "choose from out"),
        ({"layers": []}, "choose from out"),
        ({"epochs": 0}, "epochs must be"),
        ({"damping": 0}, "damping must be"),
        ({"path": "."}, "this is a folder"),
    ],
)
def test_bad_arguments_are_refused_before_training(options, message):
    model = compiled()
    with pytest.raises(InputError, match=message):
        mrin.track(model, **{"x": X, "y": Y} | options)
    assert model.optimizer.iterations == 0


@pytest.mark.parametrize(
    ("owner", "name", "value", "message"),
    [
        (keras.backend, "backend", lambda: "jax", "KERAS_BACKEND=tensorflow"),
        (api, "MAX_FEATURE_BYTES", 100, "over the limit"),
        (api.shutil, "disk_usage", lambda _: SimpleNamespace(free=100), "track smaller layers"),
    ],
)
def test_the_machines_limits_are_checked(monkeypatch, owner, name, value, message):
    model = compiled()
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(InputError, match=message):
        mrin.track(model, X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": X}, "must be one example"),
        ({"method": "shap"}, "one of influence, mrin"),
        ({"k": -1}, "k must be"),
        ({"output": 3}, "from 0 to 2"),
        ({"layer": "conv"}, "settings of method='mrin'"),
        ({"method": "mrin", "output": 1}, "one answer for all outputs"),
        ({"method": "mrin", "layer": "flatten"}, "one of conv, out"),
        ({"method": "mrin", "sign": "+"}, "sign must be"),
    ],
)
def test_bad_questions_are_refused(stored, options, message):
    with pytest.raises(InputError, match=message):
        stored[0].explain(**{"x": X[0]} | options)


def test_a_file_is_replaced_only_when_asked_and_only_by_a_whole_run(tmp_path):
    path = tmp_path / "mine.h5"
    with create_file(path):
        pass
    with pytest.raises(InputError, match="overwrite=True"):
        mrin.track(compiled(), X, Y, path=path)
    with pytest.raises(InputError, match="diverged"):
        mrin.track(compiled(Dense(1), loss="mse"), X * 1e30, Y, path=path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(InputError, match=r"not written by mrin\.track"):
        mrin.load(path)
    mrin.track(compiled(), X, Y, path=path, overwrite=True)
    assert mrin.load(path).layers == ["out"]


def test_the_digits_example_finds_the_flipped_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(str(Path(__file__).parents[2] / "docs/examples/digits.py"))
    assert names["auc"] >= 0.97
    assert (tmp_path / "digits.png").read_bytes().startswith(b"\x89PNG")
