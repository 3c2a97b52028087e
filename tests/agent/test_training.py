import time
from collections import namedtuple

import h5py
import keras
import numba
import numpy as np
import pytest
from msgspec.structs import replace

from mrin.agent import checkpoint as checkpoints
from mrin.agent.checkpoint import Checkpoint
from mrin.agent.keras_file import write_keras
from mrin.agent.paper import needs
from mrin.agent.paper.model import load
from mrin.agent.training import train
from mrin.errors import InputError
from mrin.settings import Training
from tests.scripts import random_examples

EXAMPLES = random_examples(42)
SETTINGS = Training(epochs=5, learning_rate=3e-5)  # 210 steps
LAYERS = {"conv1": (8, 4, 4, 34), "conv2": (16, 3, 3, 8), "conv3": (32, 3, 3, 16)}


def run(folder, settings=SETTINGS, fingerprint="same", seconds=np.inf, **options):
    folder.mkdir(exist_ok=True)
    checkpoint = Checkpoint(folder, fingerprint, seconds)
    agent = train(EXAMPLES, settings, 0, checkpoint, **options)
    store = {}
    with h5py.File(checkpoint.store) as file:
        file.visititems(lambda name, each: store.update({name: each[()]} if isinstance(each, h5py.Dataset) else {}))
    return agent, store


@pytest.fixture(scope="module")
def fused(tmp_path_factory):
    return run(tmp_path_factory.mktemp("fused"))


def assert_same_bits(first, second):
    np.testing.assert_array_equal(first[0].weights, second[0].weights)
    np.testing.assert_equal(first[1], second[1])


@pytest.mark.parametrize("dense_init", ["zeros", "normal"])
def test_the_engines_agree(tmp_path, dense_init):
    settings = replace(SETTINGS, dense_init=dense_init)
    agent, store = run(tmp_path, settings)
    reference, expected = run(tmp_path, replace(settings, engine="keras"))
    for layer in LAYERS:
        sums = expected[f"{layer}/sums"]
        assert np.linalg.norm(store[f"{layer}/sums"] - sums) < 1e-2 * np.linalg.norm(sums)
        assert np.mean(store[f"{layer}/mrin"] == expected[f"{layer}/mrin"]) >= 0.99
    assert store["loss"] == pytest.approx(expected["loss"], rel=1e-3)
    assert sorted(agent.outputs) == sorted(reference.outputs)
    q, expected_q = (each.forward(EXAMPLES.dense_states()).q for each in (agent, reference))
    assert np.linalg.norm(q - expected_q) < 1e-2 * np.linalg.norm(expected_q)


def test_the_initial_weights_and_all_the_sums_make_the_final_weights(fused):
    agent, store = fused
    for layer, shape in LAYERS.items():
        assert store[f"{layer}/sums"].shape == (42, *shape)
        final = np.moveaxis(agent.convolutions.get_layer(layer).kernel.numpy(), -1, 0)
        assert np.abs(final - store[f"{layer}/initial"]).max() > 1e-4
        np.testing.assert_allclose(store[f"{layer}/initial"] + store[f"{layer}/sums"].sum(axis=0), final, atol=1e-7)
    assert (store["conv1/mrin"][..., 6:] == -1).all()  # sprites that never appear
    assert store["loss"][-1] < store["loss"][0]


def test_the_same_bits_again_on_one_thread(tmp_path, fused):
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        assert_same_bits(run(tmp_path), fused)
    finally:
        numba.set_num_threads(threads)


def interrupt(folder, settings, monkeypatch):
    """Leave a checkpoint at step 11, and a working file that went further."""
    save = Checkpoint.save_if_due

    def save_once(self, state, tracker, losses):
        if tracker.step == 11:
            save(self, state, tracker, losses)
        if tracker.step == 30:
            tracker.flush()
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints.Checkpoint, "save_if_due", save_once)
        run(folder, settings, seconds=0)


@pytest.mark.parametrize("engine", ["fused", "keras"])
def test_an_interrupted_training_resumes_to_the_same_bits(tmp_path, monkeypatch, capsys, engine):
    settings = replace(SETTINGS, epochs=2, engine=engine, keep_steps=True)
    interrupt(tmp_path / "cut", settings, monkeypatch)
    resumed = run(tmp_path / "cut", settings)
    assert "Resuming from the checkpoint at step 11 of 84" in capsys.readouterr().out
    assert_same_bits(resumed, run(tmp_path / "whole", settings))
    store = resumed[1]
    own = store["conv2/steps"][store["step_instances"] == 5]
    np.testing.assert_array_equal(own.sum(axis=0), store["conv2/sums"][5])


def test_a_kill_after_the_last_step_loses_nothing(tmp_path, capsys):
    settings = replace(SETTINGS, epochs=1)
    first = run(tmp_path, settings, seconds=0)
    assert_same_bits(run(tmp_path, settings), first)
    assert "Resuming" in capsys.readouterr().out


def test_a_checkpoint_of_other_inputs_is_never_used(tmp_path, monkeypatch, fused):
    interrupt(tmp_path, replace(SETTINGS, learning_rate=1e-3), monkeypatch)
    assert_same_bits(run(tmp_path, fingerprint="other"), fused)


@pytest.mark.parametrize("rate", [1.0, 1e30])
def test_a_diverged_loss_is_an_error_that_leaves_nothing(tmp_path, rate):
    with pytest.raises(InputError, match=r"diverged.*lower the learning rate"):
        run(tmp_path, replace(SETTINGS, learning_rate=rate, epochs=1), seconds=0)
    assert not list(tmp_path.iterdir())


def test_the_saved_agent_and_its_keras_export_predict_the_same(tmp_path, fused):
    states = EXAMPLES.dense_states()
    q = fused[0].forward(states).q
    fused[0].save(tmp_path / "agent.h5")
    loaded = load(tmp_path / "agent.h5")
    assert len(loaded.weights) == len(EXAMPLES.outputs()) < q.shape[1]
    np.testing.assert_allclose(loaded.forward(states).q, q, atol=1e-7)
    write_keras(tmp_path / "agent.keras", model := loaded.to_keras())
    time.sleep(2)  # a zip file's dates go in steps of two seconds
    write_keras(tmp_path / "again.keras", model)
    assert (tmp_path / "again.keras").read_bytes() == (tmp_path / "agent.keras").read_bytes()
    exported = keras.saving.load_model(tmp_path / "agent.keras")(states).numpy()
    assert exported.shape == (42, 3, 15, 32)
    np.testing.assert_allclose(exported.reshape(42, -1), q, atol=1e-6)


def test_too_little_memory_or_disk_is_said_beforehand(tmp_path, monkeypatch):
    monkeypatch.setattr(needs, "memory_ceiling", lambda: 4e9)
    needs.check_needs(Training(), 1000, 880, tmp_path)
    with pytest.raises(InputError, match=r"too little memory: the keras engine needs .* 4.0 GB are free; the fused"):
        needs.check_needs(Training(engine="keras"), 4000, 880, tmp_path)
    monkeypatch.setattr(needs.shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1e8))
    with pytest.raises(InputError, match="the disk is too full"):
        needs.check_needs(Training(), 4000, 880, tmp_path)
