"""The local agent's files. They hold only data, and the same network and weights always give the same bytes."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import keras
import numpy as np

from mrin.agent.keras_file import write_keras
from mrin.agent.local.architecture import custom_parts, normalised
from mrin.agent.local.building import bare_code, build_network, probe
from mrin.agent.local.head import Head
from mrin.attribution.gradients import flat_weights
from mrin.errors import InputError
from mrin.hdf5 import create_file, open_file
from mrin.settings import Local

_TOLERANCE = 0.01  # of the spread of the probe's outputs. Another processor changes only their last digits.


class _Stored(NamedTuple):
    architecture: str
    weights: list[np.ndarray]
    head: dict[str, np.ndarray]  # earlier releases have none
    mean_weights: np.ndarray
    probe: np.ndarray | None  # format 2 has none, nor has a network that is random outside training
    source: str | None  # of a user's network in format 2. It is only ever compared.

    def load_into(self, model: keras.Model) -> bool:
        """Give a model the weights, and say whether it is then the network that was trained."""
        if [each.shape for each in model.get_weights()] != [each.shape for each in self.weights]:
            return False
        model.set_weights(self.weights)
        trained = flat_weights(model).size + sum(each.size for each in self.head.values())
        return trained == self.mean_weights.size and (
            self.probe is None or np.abs(probe(model) - self.probe).max() <= _TOLERANCE * self.probe.std() + 1e-5
        )


def write_agent(
    path: Path, model: keras.Model, head: Head | None, mean_weights: np.ndarray, attributes: Mapping[str, object]
) -> None:
    """A standard .keras file of the network goes beside it."""
    with create_file(path) as file:
        file.attrs.update(attributes)
        file["architecture"], file["mean_weights"] = normalised(model.to_json()), mean_weights
        file.update((f"weights/{place}", weights) for place, weights in enumerate(model.get_weights()))
        file.update((f"head/{name}", weights) for name, weights in (head.arrays() if head else {}).items())
        if np.array_equal(outputs := probe(model), probe(model)):
            file["probe"] = outputs
    write_keras(path.with_suffix(".keras"), model)


def read_agent(path: Path, network: str | None = None) -> tuple[keras.Model, Head | None, np.ndarray]:
    """The trained network, its head, and their mean weights.

    `network`, such as my_net.py:build, is run if the architecture alone does not give the model. The user must have
    named it: it may never come from a run's own records.
    """
    stored = _read(path)
    head = Head() if stored.head else None
    for name, weight in head.named.items() if head else ():
        weight.assign(stored.head[name])
    if not (custom := custom_parts(stored.architecture)):
        with suppress(ValueError, TypeError):  # not every model survives JSON
            model = keras.saving.deserialize_keras_object(json.loads(stored.architecture), safe_mode=True)
            if isinstance(model, keras.Model) and stored.load_into(model):
                return model, head, stored.mean_weights
    if network is None:
        problem = f"has custom parts ({', '.join(custom)})" if custom else "cannot be rebuilt from its architecture"
        raise InputError(
            f"this agent's network {problem}, so opening it runs the Python file that defines it. "
            "If you trust that file, name it and its function, as in: --network my_net.py:build",
            path,
        )
    return _rebuilt(stored, Local(network=network), path), head, stored.mean_weights


def _rebuilt(stored: _Stored, settings: Local, path: Path) -> keras.Model:
    model, (script, function) = build_network(settings, seed=0), settings.network_place()
    assert script
    # A probe still holds when a later Keras spells the architecture differently.
    same = stored.probe is not None or normalised(model.to_json()) == stored.architecture
    if stored.source is not None:
        same = same and bare_code(stored.source) == bare_code(script.read_bytes())
    if not (same and stored.load_into(model)):
        raise InputError(
            f"{function}() does not build the network that was trained for {path}. "
            "Name the file as it was then, or run `mrin run` to train this one",
            script,
        )
    return model


def _read(path: Path) -> _Stored:
    with open_file(path) as file:
        source = file["source"].asstr()[()] if "source" in file else None
        try:
            return _Stored(
                normalised(file["architecture"][()]) if source is None else _architecture_beside(path),
                [file[f"weights/{place}"][()] for place in range(len(file["weights"]))],
                {name: weights[()] for name, weights in file.get("head", {}).items()},
                file["mean_weights"][:],
                file["probe"][:] if "probe" in file else None,
                source,
            )
        except (KeyError, BadZipFile, json.JSONDecodeError) as error:
            raise InputError(f"the agent's files are damaged ({error}); run `mrin run` again", path) from None


def _architecture_beside(path: Path) -> str:
    """Format 2 stored a user's source in place of the architecture, which only the .keras file has."""
    if not (standard := path.with_suffix(".keras")).is_file():
        raise InputError(
            "the file is missing, and the agent beside it needs it. To restore it, run `mrin run`", standard
        )
    with ZipFile(standard) as archive:
        return normalised(archive.read("config.json"))
