"""Models whose gradients are easy to get wrong, and the guard. test_backends.py runs these on every backend."""

import keras
import numpy as np
import pytest
from keras import layers, ops
from keras.layers import Dense

import mrin
from mrin.attribution import backends
from mrin.attribution.devices import Gpu
from mrin.attribution.library import model_structure
from mrin.attribution.solver import Solver
from mrin.errors import InputError
from tests.attribution.library.models import SPARSE, X, Y, assert_close, compiled, predicted, two_layers


class Tied(keras.Model):
    """Its first layer's kernel also decodes."""

    def __init__(self):
        super().__init__()
        self.encoder, self.last = Dense(6, "tanh"), Dense(3, "softmax")

    def call(self, x):
        return self.last(ops.matmul(self.encoder(x), ops.transpose(self.encoder.kernel)))


def tied():
    keras.utils.set_random_seed(0)
    model = Tied()
    model.compile("sgd", SPARSE)
    model(X)
    return model


def with_lora():
    model = two_layers(optimizer=keras.optimizers.Adam(0.05))
    for layer in model.layers:
        layer.enable_lora(2)
    return model


def test_a_kernel_that_is_used_twice_gets_its_whole_gradient():
    model = tied()
    network = mrin.attribute(model, X, Y, copies=1)._influence.network
    direction, kernel = np.float32([1, -1, 0]), model.encoder.kernel
    found = network.gradients(network.adapter.tensors({}), [], X, [np.tile(direction, (12, 1))]).others[0]
    before, step, ends = kernel.numpy().copy(), np.random.default_rng(0).normal(size=kernel.shape) / 500, []
    for way in 1, -1:
        kernel.assign(before + way * step)
        ends.append(np.log(predicted(model, X)) @ direction)
    assert_close(found @ step.ravel(), (ends[0] - ends[1]) / 2, 0.01)


def test_the_guard_refuses_gradients_that_are_not_the_frameworks(monkeypatch):
    monkeypatch.setattr(model_structure, "_factored", lambda adapter, batch, trial, places: (places, places))
    with pytest.raises(InputError, match="do not add up to the gradient that its framework computes"):
        mrin.attribute(tied(), X, Y)


def test_a_layer_that_no_gradient_reaches_has_no_influence():
    model = compiled(Dense(8, "tanh"), layers.Lambda(ops.stop_gradient, (8,)), Dense(3, "softmax"))
    with pytest.raises(InputError, match="no gradient reaches"):
        mrin.attribute(model, X, Y, layers=model.layers[0])
    assert not mrin.attribute(model, X, Y, copies=1)._fitted.structure.chain


def test_examples_that_the_model_masks_count_for_nothing():
    model, x = compiled(layers.Masking(), Dense(8, "tanh"), Dense(3, "softmax")), X * (np.arange(12) > 2)[:, None]
    run = mrin.attribute(model, x, Y, copies=1)
    assert np.flatnonzero(~run.scores(X).any(axis=0)).tolist() == [0, 1, 2]
    masked, left_out = (sorted(run.harmful(x[first:], Y[first:], None)) for first in (0, 3))
    assert_close([each.score for each in masked], [each.score for each in left_out])


@pytest.mark.filterwarnings("ignore:Skipping variable loading")
def test_lora_checkpoints_from_files_have_gradients_and_a_lora_run_reopens(tmp_path):
    model, kept = with_lora(), mrin.Checkpoints()
    files = keras.callbacks.ModelCheckpoint(tmp_path / "{epoch}.weights.h5", save_weights_only=True)
    model.fit(X, Y, epochs=3, callbacks=[kept, files], verbose=0)
    before = predicted(model, X)
    run = mrin.attribute(model, X, Y, checkpoints=[tmp_path / "1.weights.h5"], copies=2)
    assert_close(predicted(model, X), before)

    network, earlier = run._influence.network, with_lora()
    earlier.set_weights(kept.weights[0])
    weights = network.adapter.tensors(dict(enumerate(network.adapter.checkpoint(tmp_path / "1.weights.h5"))))
    assert_close(ops.convert_to_numpy(ops.softmax(network.logits(weights, X)[0])), predicted(earlier, X))
    assert all(each.any() for each in network.gradients(weights, [], X, [np.ones((12, 3), "f4")]).others)

    run.save(tmp_path / "run.h5")
    assert_close(mrin.load(tmp_path / "run.h5").scores(X), run.scores(X))
    model.load_weights(tmp_path / "3.weights.h5")
    with pytest.raises(InputError, match="both LoRA factors of the layer 'hidden' are 0"):
        mrin.attribute(model, X, Y)


@pytest.mark.skipif(keras.backend.backend() != "torch", reason="Keras wraps torch modules only on torch")
def test_a_wrapped_torch_module_is_explained_as_it_is_without_keras():
    import torch

    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Unflatten(1, (1, 4)), torch.nn.Conv1d(1, 3, 4), torch.nn.Flatten())
    plain = mrin.attribute(module, X, Y, loss=torch.nn.CrossEntropyLoss(), copies=2)
    wrapper = layers.TorchModuleWrapper(module, output_shape=(None, 3))
    model = compiled(wrapper, loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    assert_close(mrin.attribute(model, X, Y, copies=2).scores(X), plain.scores(X), 0.01)


@pytest.mark.parametrize("width", [5, 40])  # the primal form, and the dual
def test_the_solve_on_the_frameworks_device_is_that_of_the_formula(width):
    features, device = np.random.default_rng(0).normal(size=(20, width)).astype("f4"), Gpu(backends)
    solver, effects = (
        Solver.fit(features, 2, device),
        features @ np.linalg.solve(features.T @ features + 2 * np.eye(width), features.T),
    )
    assert_close(solver.effects(features, features), effects, 1e-3)
    assert_close(solver.shares(features, device), 1 - effects.diagonal(), 1e-3)
