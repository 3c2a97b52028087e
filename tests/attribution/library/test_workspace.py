"""Features in files, and resuming."""

import numpy as np
import pytest
import tensorflow as tf
from keras import layers

import mrin
from mrin.attribution import solver
from mrin.attribution.library import api, records, workspace
from mrin.attribution.library.network import Network
from mrin.attribution.refit import Refit
from mrin.errors import InputError
from tests.attribution.library.models import assert_close, blobs, compiled

X, Y = blobs(600)
X = X[..., None]


def lies_in_a_file(array):
    return isinstance(array, np.memmap) or (isinstance(array.base, np.ndarray) and lies_in_a_file(array.base))


def classifier():
    return compiled(layers.Conv1D(8, 2, activation="tanh"), layers.Flatten(), layers.Dense(3, "softmax"), shape=(4, 1))


@pytest.fixture(scope="module")
def run():
    return mrin.attribute(classifier(), X, Y, copies=2)


def count_gradients(monkeypatch, fail_after=np.inf):
    """The sizes of the batches that are sketched."""
    sizes, real = [], Network.gradients

    def gradients(network, weights, sides, batch, directions, sketch=None):
        if sketch and sum(sizes) >= fail_after:
            raise KeyboardInterrupt
        sizes.extend([len(directions[0])] * bool(sketch))
        return real(network, weights, sides, batch, directions, sketch)

    monkeypatch.setattr(Network, "gradients", gradients)
    return sizes


def test_features_that_the_memory_cannot_hold_go_to_a_file_also_when_a_run_reopens(run, monkeypatch, tmp_path):
    for module in workspace, api:
        monkeypatch.setattr(module, "spare_memory", lambda: 2**20)
    monkeypatch.setattr(records, "_MAPPED", 2**16)
    monkeypatch.setattr(solver, "_BLOCK", 2**16)
    spilled = mrin.attribute(run.model, X, Y, copies=2)
    spilled.save(tmp_path / "run.h5")
    for each in spilled, mrin.load(tmp_path / "run.h5", model=run.model):
        assert lies_in_a_file(each._fitted.refits[0].features) and not lies_in_a_file(run._fitted.refits[0].features)
        assert_close(each.scores(X[:3]), run.scores(X[:3]), 0.01)


def test_a_set_up_resumes_where_it_was_cut_off_and_only_with_the_same_call(run, monkeypatch, tmp_path):
    options = {"model": run.model, "x": X, "y": Y, "copies": 2, "folder": tmp_path / "work"}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        count_gradients(patch, 2 * 256 + 1)  # in the second batch
        mrin.attribute(**options)
    sizes = count_gradients(monkeypatch)
    resumed = mrin.attribute(**options)
    assert sum(sizes) == 2 * (600 - 256)
    monkeypatch.setattr(Refit, "fit", lambda *_: pytest.fail("a refit is done again"))
    finished = mrin.attribute(**options)
    assert sum(sizes) == 2 * (600 - 256)
    for each in resumed, finished:
        assert_close(each.scores(X[:3]), run.scores(X[:3]), 0.01)
    other = classifier()
    other.set_weights([each + 1 for each in other.get_weights()])
    for changed, message in [
        ({"model": other}, "another model"),
        ({"x": X + (np.arange(600) == 599)[:, None, None]}, "other data"),
        ({"class_weight": {0: 2}}, "another loss or other weights"),
        ({"copies": 3}, "other options"),
        ({"folder": tmp_path}, "new, empty"),
    ]:
        with pytest.raises(InputError, match=message):
            mrin.attribute(**options | changed)


def test_a_sequence_model_resumes_from_a_source_that_shuffles(monkeypatch, tmp_path):
    model, y = compiled(layers.Dense(3, "softmax"), shape=(4, 1)), (X[:40, :, 0] > 1).astype(int)
    source = tf.data.Dataset.from_tensor_slices(({"x": X[:40], "id": np.arange(40)}, y)).shuffle(40, seed=0).batch(10)
    options = {"ids": "id", "copies": 1, "folder": tmp_path}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        count_gradients(patch, 20)
        mrin.attribute(model, source, **options)
    sizes = count_gradients(monkeypatch)
    resumed = mrin.attribute(model, source, **options)
    assert sum(sizes) == 20
    expected = mrin.attribute(model, X[:40], y, copies=1).scores(X[:3], y[:3])
    assert_close(resumed.scores(X[:3], y[:3]), expected[:, list(map(int, resumed.ids))], 0.01)
    with pytest.raises(InputError, match="another loss"):
        mrin.attribute(model, source, loss=lambda y, outputs: -(outputs[..., 0] ** 2), **options)


def test_a_full_disk_is_named(run, monkeypatch, tmp_path):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.posix_fallocate", refuse)
    with pytest.raises(InputError, match=r"GiB of disk \(No space left"):
        mrin.attribute(run.model, X, Y, folder=tmp_path)
