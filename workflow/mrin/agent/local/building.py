"""A network for the local agent: its own, or a user's, checked."""

import runpy
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np

from mrin.agent.local.network import build
from mrin.errors import InputError
from mrin.levels.tensors import ACTION_SHAPE, STATE_SHAPE
from mrin.settings import Local
from mrin.text import read_lines

TRACKED = ("conv1", "conv2", "conv3")
_MAX_BYTES = 2**20  # of a network's file


class Recipe(NamedTuple):
    """A user's Python file, and its function that returns their network."""

    source: str
    function: str

    def build(self, path: Path, seed: int) -> keras.Model:
        """From the file at `path`, which holds this source."""
        try:
            names = runpy.run_path(str(path))
            if not callable(names.get(self.function)):
                raise InputError(f"the file has no function {self.function}", path)
            _start(seed)
            model = names[self.function]()
            if isinstance(model, keras.Sequential) and not model.built:
                model.build((None, *STATE_SHAPE))
            if fault := _fault(model):
                raise InputError(f"{self.function}() {fault}", path)
            model.to_json()  # which saving will need
        except InputError:
            raise
        except Exception as error:
            raise _users_error(error, path) from None
        return model


def build_network(settings: Local, seed: int) -> tuple[keras.Model, Recipe | None]:
    """With first weights from `seed`."""
    path, function = settings.network_place()
    if path is None:
        _start(seed)
        return build(), None
    recipe = Recipe("\n".join(read_lines(path, max_bytes=_MAX_BYTES)), function)
    return recipe.build(path, seed), recipe


def _start(seed: int) -> None:
    keras.utils.clear_session(free_memory=False)  # so that layers are numbered from the first
    keras.utils.set_random_seed(seed)


def log_odds(outputs: Any) -> Any:
    """A network's outputs, or what went into its last sigmoid, which Keras keeps beside them."""
    return getattr(outputs, "_keras_logits", outputs)


def tracked_layers(model: keras.Model) -> dict[str, keras.layers.Conv2D]:
    """Its first three convolutions that look at each cell's own neighbours, under the names that the settings have."""
    plain = (
        layer
        for layer in _layers_of(model)
        if isinstance(layer, keras.layers.Conv2D)
        and layer.trainable
        and set(layer.dilation_rate) == {1}
        and set(layer.strides) == {1}
        and (layer.padding == "same" or set(layer.kernel_size) == {1})
    )
    return dict(zip(TRACKED, plain, strict=False))


def _layers_of(model: keras.Model) -> Iterator[keras.Layer]:
    for layer in model.layers:
        yield from _layers_of(layer) if isinstance(layer, keras.Model) else [layer]


def _fault(model: object) -> str | None:
    if not isinstance(model, keras.Sequential | keras.Function):
        return f"must return a Sequential or functional Keras model, not a {type(model).__name__}"
    wanted = f"must return a model from {STATE_SHAPE} to {ACTION_SHAPE}"
    if len(model.inputs) != 1 or len(model.outputs) != 1:
        return f"{wanted}, with one input and one output"
    if any(size not in (None, own) for size, own in zip(model.inputs[0].shape[::-1], STATE_SHAPE[::-1], strict=False)):
        return f"{wanted}, but it takes {model.inputs[0].shape[1:]}"
    try:
        outputs = model(np.random.default_rng(0).standard_normal((1, *STATE_SHAPE), np.float32))
    except ValueError:
        return f"{wanted}, but it takes {model.inputs[0].shape[1:]}"
    if outputs.shape[1:] != ACTION_SHAPE:
        return f"{wanted}, but it gives {tuple(outputs.shape[1:])}"
    if log_odds(outputs) is not outputs and not np.allclose(keras.ops.sigmoid(log_odds(outputs)), outputs, atol=1e-4):
        return "must end in a sigmoid or in no activation: several placements can be right at once"
    if log_odds(outputs) is outputs and np.min(outputs) >= 0 and np.max(outputs) > 0:
        return "gives no value below 0, as log-odds would: take its last activation out, or end in the sigmoid itself"
    if not tracked_layers(model):
        return "needs a trainable Conv2D with same padding, no stride and no dilation, for the paper's method to track"
    return None


def _users_error(error: Exception, path: Path) -> InputError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return InputError(f"{type(error).__name__}: {error}", path, line)
