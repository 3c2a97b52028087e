"""The digest of a user's network changes when, and only when, what it builds does."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mrin.agent.local.digest import network_digest
from mrin.agent.local.fingerprint import network_fingerprint
from mrin.errors import InputError
from mrin.settings import Local
from tests.workflow.studies import edit

NETWORK = """
import json

import keras
import numpy as np

SIDE = json.load(open("side.json"))
print("A line of the user's own", end="")


def plain(*middle):
    first = keras.layers.Conv2D(4, 3, padding="same", kernel_initializer="orthogonal")
    last = keras.layers.Conv2D(32, 3, padding="same", dilation_rate=SIDE["dilation"], kernel_initializer="zeros")
    model = keras.Sequential([keras.Input((40, 15, 34)), first, *middle, last])
    first.bias.assign(np.load("bias.npy"))
    return model


def custom():
    return plain(keras.layers.Lambda(lambda x: SIDE["scale"] * keras.ops.minimum(x, 99)))


def unseeded():
    model = plain()
    model.layers[-1].bias.assign(np.random.default_rng().normal(size=32))
    return model
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    Path("net.py").write_text(NETWORK)
    Path("side.json").write_text('{"dilation": 1, "scale": 2, "unused": 7}')
    np.save("bias.npy", np.ones(4, "f4"))


@pytest.mark.parametrize(
    ("function", "file", "old", "new", "changes"),
    [
        ("plain", "side.json", "1", "3", True),
        ("plain", "side.json", "7", "8", False),
        ("plain", "net.py", "first", "lowest", False),
        ("custom", "side.json", "2", "2.1", True),
        ("custom", "net.py", "99", "98", True),
        ("custom", "net.py", "def custom():", '# A comment.\ndef  custom( ):\n    """A docstring."""', False),
        ("unseeded", "side.json", "7", "8", False),
    ],
)
def test_what_changes_it(function, file, old, new, changes):
    before = network_digest(Local(network=f"net.py:{function}"))
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert (network_digest(Local(network=f"net.py:{function}")) != before) == changes


def test_the_last_bit_of_a_loaded_weight_changes_it():
    before = network_digest(Local(network="net.py:plain"))
    np.save("bias.npy", np.nextafter(np.ones(4, "f4"), 2))
    assert network_digest(Local(network="net.py:plain")) != before


def test_it_is_the_same_in_another_process_and_folder_and_is_asked_for_once(tmp_path, monkeypatch):
    expected = network_digest(Local(network="net.py:custom"))
    monkeypatch.chdir(shutil.copytree(".", tmp_path / "another place"))
    settings = Local(network=f"{Path('net.py').rename('other.py').resolve()}:custom")
    assert network_fingerprint(settings) == expected
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("it was built again"))
    assert network_fingerprint(settings) == expected != network_fingerprint(Local())


@pytest.mark.parametrize(
    ("new", "message"),
    [("1 / 0", r"^net\.py, line 8: ZeroDivisionError"), ("import os; os._exit(3)", r"^net\.py: .* status 3")],
)
def test_a_bad_network_is_a_clear_error(new, message):
    edit(Path("net.py"), "print(", f"{new}; print(")
    with pytest.raises(InputError, match=message):
        network_fingerprint(Local(network="net.py:plain"))
    with pytest.raises(InputError, match=r"absent\.py: there is no such file"):
        network_fingerprint(Local(network="absent.py:plain"))


def test_planning_can_import_it():
    code = "import sys, mrin.agent.local.fingerprint; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
