"""`mrin.track`. test_backends.py runs these on every backend."""

from types import SimpleNamespace

import h5py
import keras
import numpy as np
import pytest
from keras import layers
from keras.layers import Dense
from keras.optimizers import SGD, AdamW

import mrin
from mrin.attribution.library import fitting, training
from mrin.attribution.library.tracked import activations
from mrin.errors import InputError
from mrin.hdf5 import create_file
from tests.attribution.library.models import X, Y, assert_alike, blobs, compiled, predicted


@pytest.fixture(scope="module", autouse=True)
def one_copy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting, "MEMBERS", 1)
        yield


def convolutional():
    keras.utils.set_random_seed(0)
    stack = layers.Conv1D(3, 2, name="conv"), layers.ReLU(), layers.Flatten(), Dense(3, "softmax", name="out")
    return compiled(*stack, shape=(4, 1), optimizer="adam", metrics=["accuracy"])


def state(model):
    return [each.numpy().tolist() for each in model.weights + model.optimizer.variables]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path, model = tmp_path_factory.mktemp("run") / "run.h5", convolutional()
    options = {"epochs": 2, "ids": "abcdefghijkl", "keep_steps": True, "path": str(path)}
    return mrin.track(model, X.tolist(), Y.tolist(), layers=["conv", model.layers[-1]], **options), path


def test_the_changes_are_those_of_plain_keras(stored):
    model, sums = convolutional(), np.zeros((12, 2, 1, 3))
    with h5py.File(stored[1]) as store:
        for row in store["step_instances"]:
            before = model.get_weights()[0].copy()
            model.train_on_batch(X[row, None, :, None], Y[row, None])
            sums[row] += model.get_weights()[0] - before
        np.testing.assert_allclose(store["conv/sums"], np.moveaxis(sums, -1, 1), atol=1e-6)
        np.testing.assert_array_equal(store["conv/mrin"], np.moveaxis(np.abs(sums).argmax(axis=0), -1, 0))
        assert store["out/steps"].shape == (24, 3, 9)


def test_mrin_is_the_vote_of_the_most_activated_filter_after_its_activation(stored):
    run, path = stored
    with h5py.File(path) as store:
        for x in X:
            best = np.maximum(predicted(run.model.get_layer("conv"), x[None, :, None]), 0).sum(axis=(0, 1)).argmax()
            answer = run.explain(x, method="mrin")
            assert (answer.layer, answer.filter, answer.opponents) == ("conv", best, [])
            np.testing.assert_array_equal(answer.scores, np.bincount(store["conv/mrin"][best].ravel(), minlength=12))
    silent = run.explain(X[0], method="mrin", sign="negative")
    assert (silent.filter, silent.supporters) == (None, [])


def test_filters_come_last_whatever_the_data_format():
    conv = layers.Conv3D(2, 1, data_format="channels_first", name="conv")
    model = compiled(conv, layers.Flatten(), Dense(3), shape=(1, 3, 4, 5))
    conv.set_weights([np.reshape([1, -2], (1, 1, 1, 1, 2)), np.zeros(2)])
    found = activations(model, "conv", np.arange(60, dtype="f4").reshape(1, 1, 3, 4, 5))
    assert found.tolist() == [[each, -2 * each] for each in range(60)]


def test_a_reopened_run_answers_alike_until_its_weights_change(stored):
    run, again = stored[0], mrin.load(stored[1])
    for options in {}, {"method": "mrin", "layer": "out"}:
        assert_alike(again.explain(X[:1], **options), run.explain(X[0], **options))
    assert again.mislabelled(3) == run.mislabelled()[:3]
    again.model.layers[0].bias.assign(np.ones(3))
    with pytest.raises(InputError, match=r"weights have changed; get the old ones with mrin\.load\(.*run\.h5"):
        again.explain(X[0])


def test_an_unbuilt_model_is_tracked_and_no_file_is_advised_where_there_is_none():
    model = keras.Sequential([Dense(1, use_bias=False, kernel_initializer="zeros")])
    model.compile("sgd", "mse")
    run = mrin.track(model, X, X[:, 0] + 9 * (np.arange(12) == 7), epochs=3)
    assert run.mislabelled(1)[0].row == 7
    model.set_weights([np.ones((4, 1))])
    with pytest.raises(InputError, match="weights have changed; restore them"):
        run.explain(X[0])


def test_batch_normalisation_keeps_its_statistics_and_the_model_its_accuracy():
    x, y = blobs(60)
    x = x[:, :1, None] + np.zeros((1, 4, 1), np.float32)  # normalised by itself, each example would be all 0
    norm = layers.BatchNormalization(momentum=0.5)
    model = compiled(
        layers.Conv1D(3, 1), norm, layers.Flatten(), Dense(3, "softmax"), shape=(4, 1), optimizer=SGD(0.03)
    )
    model.fit(x, y > 0, epochs=10, verbose=0)
    statistics = norm.moving_variance.numpy().copy()
    mrin.track(model, x, y > 0)
    assert (predicted(model, x).argmax(axis=1) == (y > 0)).mean() > 0.95
    assert np.array_equal(norm.moving_variance.numpy(), statistics)
    model.fit(x[:20], y[:20] > 0, verbose=0)
    assert not np.array_equal(norm.moving_variance.numpy(), statistics)


@pytest.mark.parametrize("decay", ["AdamW", "L2"])
def test_a_weight_that_no_example_touched_has_no_vote(decay, tmp_path):
    def tracked(name, optimizer, **options):
        keras.utils.set_random_seed(0)
        model = compiled(Dense(3, "softmax", name="out", **options), optimizer=optimizer)
        mrin.track(model, X * [1, 1, 0, 0], Y, path=tmp_path / name)
        with h5py.File(tmp_path / name) as store:
            np.testing.assert_array_equal(store["out/final"][:].T, model.get_weights()[0])
            return store["out/mrin"][:], store["out/sums"][:], store["out/final"][:]

    if decay == "AdamW":
        plain, decayed = tracked("plain", "adam"), tracked("decayed", AdamW(weight_decay=0.5))
    else:
        plain, decayed = tracked("plain", "sgd"), tracked("decayed", "sgd", kernel_regularizer="l2")
    assert (decayed[0][:, 2:] == -1).all() and (np.abs(decayed[2]) < np.abs(plain[2]))[:, 2:].all()
    np.testing.assert_allclose(decayed[1], plain[1], rtol=0.02, atol=3e-5)


def test_narrow_floats_are_tracked(tmp_path):
    run = mrin.track(compiled(Dense(3, "softmax", dtype="bfloat16"), optimizer=SGD(0.1)), X, Y, path=tmp_path / "run")
    assert_alike(mrin.load(tmp_path / "run").explain(X[0], method="mrin"), run.explain(X[0], method="mrin"))
    assert run.explain(X[0], method="mrin").scores.sum() == 4


@pytest.mark.parametrize("rate", [1.0, 1e30])
def test_a_diverged_training_is_undone_even_if_it_stays_finite(rate, tmp_path):
    model = compiled(Dense(1), loss="mse", optimizer=SGD(rate, momentum=0.1))
    model.optimizer.build(model.trainable_variables)
    before = state(model)
    with pytest.raises(InputError, match="diverged"):
        mrin.track(model, X, Y, path=tmp_path / "run.h5")
    assert (state(model), list(tmp_path.iterdir())) == (before, [])


def test_a_training_that_ruins_a_trained_model_or_is_interrupted_is_undone(monkeypatch):
    x, y = blobs(30)
    model = compiled(optimizer=keras.optimizers.Adam(0.3))
    model.fit(x, y, epochs=10, verbose=0)
    before = state(model)
    monkeypatch.setattr(training.Tracker, "finish", lambda _: model.layers[0].kernel.assign(np.zeros((4, 3))))
    with pytest.raises(InputError, match="diverged and was undone"):
        mrin.track(model, x, y)
    assert state(model) == before

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(training.Tracker, "finish", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mrin.track(model, x, y)
    assert state(model) == before


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (lambda: compiled(optimizer=SGD(gradient_accumulation_steps=2)), {}, "accumulation"),
        (lambda: compiled(optimizer=SGD(use_ema=True)), {}, "use_ema"),
        (lambda: compiled(Dense(3, "softmax", name="loss")), {}, "rename that layer"),
        (compiled, {"layers": "typo"}, "choose from out"),
        (compiled, {"layers": []}, "choose from out"),
        (compiled, {"epochs": 0}, "epochs must be"),
        (compiled, {"path": "."}, "this is a folder"),
        (compiled, {"y": np.full((12, 3), 1 / 3)}, "soft label"),
        (compiled, {"y": None}, "labels are missing"),
        (compiled, {"x": iter([])}, "needs arrays"),
    ],
)
def test_what_cannot_be_tracked_is_refused_before_training(build, options, message):
    model = build()
    with pytest.raises(InputError, match=message):
        mrin.track(model, **{"x": X, "y": Y} | options)
    assert keras.ops.convert_to_numpy(model.optimizer.iterations) == 0


def test_a_full_disk_is_seen_before_training(monkeypatch):
    monkeypatch.setattr(training.shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    with pytest.raises(InputError, match="track smaller layers"):
        mrin.track(compiled(), X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": 1}, "one answer for all outputs"),
        ({"layer": "flatten"}, "one of conv, out"),
        ({"sign": "+"}, "sign must be"),
    ],
)
def test_bad_questions_for_the_vote_are_refused(stored, options, message):
    with pytest.raises(InputError, match=message):
        stored[0].explain(X[0], method="mrin", **options)


def test_a_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "mine.h5"
    with create_file(path):
        pass
    with pytest.raises(InputError, match="overwrite=True"):
        mrin.track(compiled(), X, Y, path=path)
    with pytest.raises(InputError, match=r"not written by mrin\.track"):
        mrin.load(path)
    mrin.track(compiled(), X, Y, path=path, overwrite=True)
    assert mrin.load(path).layers == ["out"]
