"""A stored local agent is data: opening it runs only a file that the user names."""

import json
import shutil
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

from mrin.agent.identity import stored_fingerprint
from mrin.agent.local.building import build_network
from mrin.agent.local.model import LocalAgent, load
from mrin.attribution.gradients import flat_weights
from mrin.cli.options import with_named_network
from mrin.errors import InputError
from mrin.mario.sprites import STATE_SHAPE
from mrin.settings import Local, Settings
from tests.running import released_python
from tests.workflow.studies import edit

NETWORK = """
from pathlib import Path

import keras
from keras import layers

Path("ran").touch()
SIDE = int(Path("side.txt").read_text())


class Times(keras.Layer):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def call(self, x):
        return self.factor * SIDE * x


def bent(x):
    return keras.ops.relu(x)


def around(*middle, activation="relu"):
    first = layers.Conv2D(4, 3, padding="same", activation=activation)
    return keras.Sequential([first, *middle, layers.Conv2D(32, 3, padding="same", dilation_rate=SIDE)])


def plain():
    return around()


def rich():
    state = keras.Input((40, 15, 34))
    hidden = layers.Conv2D(4, 3, padding="same", kernel_regularizer="l2", kernel_constraint="max_norm")(state)
    inner = keras.Sequential([layers.BatchNormalization(), layers.Dropout(0.1), layers.Dense(4, trainable=False)])
    hidden = 2 * keras.ops.gelu(hidden[..., ::-1]) + inner(layers.Lambda(keras.ops.tanh)(hidden))
    model = keras.Model(state, layers.Conv2D(32, 1, activation="sigmoid")(hidden))
    model.compile("adam", "mse")
    return model


def with_layer():
    return keras.Sequential([layers.Conv2D(32, 3, padding="same"), Times(2)])


def with_lambda():
    return around(layers.Lambda(lambda x: -x))


def with_function():
    return around(activation=bent)


def noisy():
    state = keras.Input((40, 15, 34))
    return keras.Model(state, layers.Conv2D(32, 1)(layers.Dropout(0.5)(state, training=True)))
"""
CUSTOM = {"with_layer": "Times", "with_lambda": "a lambda", "with_function": "bent"}
STATES = (np.random.default_rng(0).random((2, *STATE_SHAPE)) < 0.05).astype(np.float32)
RELEASED = """
import json, sys
from pathlib import Path
import numpy as np
from mrin.agent.local.building import build_network
from mrin.agent.local.model import LocalAgent
from mrin.attribution.gradients import flat_weights
from mrin.settings import Local

for name in sys.argv[1:]:
    model, recipe = build_network(Local(network=None if name == "own" else f"net.py:{name}"), 7)
    agent = LocalAgent(model, recipe, flat_weights(model))
    agent.save(Path(f"{name}.h5"))
    np.savez(name, q=agent.forward(np.load("states.npy")).q, fingerprint=agent.fingerprint())
"""


def write_network(folder):
    (folder / "net.py").write_text(NETWORK)
    (folder / "side.txt").write_text("1")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_network(tmp_path)


@pytest.fixture(scope="module")
def released(release_2, tmp_path_factory):
    folder = tmp_path_factory.mktemp("format 2")
    write_network(folder)
    np.save(folder / "states.npy", STATES)
    released_python(release_2, folder, "-c", RELEASED, "own", "plain", "rich", *CUSTOM)
    return folder


def save(name):
    """The agent's file, and its values for `STATES`."""
    model = build_network(Local(network=f"net.py:{name}"), 7)
    agent = LocalAgent(model, None, flat_weights(model))
    agent.save(Path(f"{name}.h5"))
    Path("ran").unlink()
    return Path(f"{name}.h5"), agent.forward(STATES).q, agent.fingerprint()


@pytest.fixture(params=[2, 3], ids="format {}".format)
def stored(request):
    def of_format_2(name):
        for path in request.getfixturevalue("released").glob(f"{name}.*"):
            shutil.copy(path, ".")
        with np.load(f"{name}.npz") as then:
            return Path(f"{name}.h5"), then["q"], str(then["fingerprint"])

    return of_format_2 if request.param == 2 else save


def assert_is(agent, q, fingerprint):
    np.testing.assert_allclose(agent.forward(STATES).q, q, atol=1e-5)
    assert agent.fingerprint() == fingerprint


@pytest.mark.parametrize("name", ["plain", "rich"])
def test_a_network_of_standard_layers_opens_as_it_was_without_running_anything(stored, name):
    path, *then = stored(name)
    Path("side.txt").write_text("3")
    for network in None, f"net.py:{name}":
        assert_is(load(path, network), *then)
    assert not Path("ran").exists()


@pytest.mark.parametrize("name", CUSTOM)
def test_custom_code_comes_only_from_a_named_file(stored, name):
    path, *then = stored(name)
    with pytest.raises(InputError, match=rf"has custom parts \({CUSTOM[name]}\).* --network my_net.py:build"):
        load(path)
    assert not Path("ran").exists()
    Path("moved.py").write_text(f'"""A docstring."""\n# and a comment\n{NETWORK}')
    assert_is(load(path, f"moved.py:{name}"), *then)


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("with_lambda", "side.txt", "1", "3"),
        ("with_lambda", "net.py", "Conv2D(4", "Conv2D(5"),
        ("with_lambda", "net.py", "x: -x", "x: x"),
        ("with_layer", "net.py", "self.factor * SIDE", "self.factor + SIDE"),
    ],
)
def test_the_weights_never_open_in_another_network(stored, name, file, old, new):
    path, *_ = stored(name)
    edit(Path(file), old, new)
    with pytest.raises(InputError, match=rf"net.py: {name}\(\) does not build the network that was trained"):
        load(path, f"net.py:{name}")


def test_a_constant_that_only_a_custom_layer_reads_is_noticed():
    path, *_ = save("with_layer")
    Path("side.txt").write_text("2")
    with pytest.raises(InputError, match="does not build the network"):
        load(path, "net.py:with_layer")


def test_a_network_that_is_always_random_opens():
    path, _, fingerprint = save("noisy")
    assert load(path).fingerprint() == fingerprint


def test_no_source_is_stored():
    path, *_ = save("with_layer")
    assert b"self.factor" not in path.read_bytes() + path.with_suffix(".keras").read_bytes()


def function(module, name):
    called = {"module": module, "class_name": "function", "config": name, "registered_name": name}
    return {"module": "keras.layers", "class_name": "Lambda", "config": {"function": called}}


@pytest.mark.parametrize(
    ("layer", "named"),
    [
        (function("builtins", "print"), "print"),
        (function("keras.config", "set_floatx"), "set_floatx"),
        (function("keras", "config.set_floatx"), "config.set_floatx"),
        ({"module": "keras_hub.layers", "class_name": "Other", "config": {}}, "Other"),
        ({"module": "keras.layers", "class_name": "TFSMLayer", "config": {"filepath": "."}}, "TFSMLayer"),
        ({"class_name": "Lambda", "config": {"function": "", "function_type": "lambda"}}, "Lambda"),  # Keras 2's form
    ],
)
def test_keras_is_asked_only_for_what_networks_are_made_of(layer, named, monkeypatch):
    path, *_ = save("plain")
    with h5py.File(path, "r+") as file:
        architecture = json.loads(file.pop("architecture")[()])
        architecture["config"]["layers"].append(layer)
        file["architecture"] = json.dumps(architecture)
    monkeypatch.setattr(keras.saving, "deserialize_keras_object", lambda *_, **__: pytest.fail("Keras was asked"))
    with pytest.raises(InputError, match=rf"has custom parts \({named}\)"):
        load(path)


def test_format_2_needs_its_keras_file_only_for_a_users_network(released):
    for name in "own", "plain":
        shutil.copy(released / f"{name}.h5", ".")
    with np.load(released / "own.npz") as then:
        assert_is(load(Path("own.h5")), then["q"], str(then["fingerprint"]))
    with pytest.raises(InputError, match=r"plain\.keras: the file is missing"):
        load(Path("plain.h5"))


def test_the_fingerprint_is_read_without_loading_or_else_is_unknown(stored):
    path, _, fingerprint = stored("with_layer")
    assert stored_fingerprint(path) == fingerprint
    path, _, fingerprint = stored("rich")  # some of its weights are not trainable
    assert stored_fingerprint(path) == (fingerprint if stored is save else None)


def test_training_by_hand_never_takes_the_file_from_a_runs_record():
    recorded = Settings(agent="local", local=Local(epochs=3, network="theirs.py:build"))
    with pytest.raises(InputError, match=r"built by theirs\.py:build.*name it with --network"):
        with_named_network(recorded, None)
    assert with_named_network(recorded, "net.py:plain").local == Local(epochs=3, network="net.py:plain")
    assert with_named_network(Settings(agent="local"), None) == Settings(agent="local")
