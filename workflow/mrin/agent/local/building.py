"""A network for the local agent: its own, or a user's, checked."""

import ast
import runpy
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np

from mrin.agent.local.network import build
from mrin.errors import InputError
from mrin.game.definition import current_game
from mrin.settings import Local

TRACKED = ("conv1", "conv2", "conv3")


def build_network(settings: Local, seed: int) -> keras.Model:
    """With first weights from `seed`. This runs the file in `settings.network`, so the user must have named it."""
    path, function = settings.network_place()
    if path is None:
        _start(seed)
        return build()
    if not path.is_file():
        raise InputError("there is no such file", path)
    try:
        names = runpy.run_path(str(path))
        if not callable(names.get(function)):
            raise InputError(f"the file has no function {function}", path)
        _start(seed)
        model = names[function]()
        if isinstance(model, keras.Sequential) and not model.built:
            model.build((None, *current_game().state_shape))
        if fault := _fault(model):
            raise InputError(f"{function}() {fault}", path)
        model.to_json()  # which saving will need
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise _users_error(error, path) from None
    return model


def bare_code(source: str | bytes) -> str:
    """Python source without its comments, docstrings and formatting. It is only parsed, and never run."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(tree)


def probe(model: keras.Model, *, training: bool = False) -> np.ndarray:
    """Its log-odds for one fixed state of noise, which tell it from a network that computes something else."""
    return np.asarray(log_odds(model(_noise(), training=training)), np.float32)


def _noise() -> np.ndarray:
    # NumPy promises the same stream in every release only for this generator.
    return np.random.RandomState(0).standard_normal((1, *current_game().state_shape)).astype(np.float32)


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
    takes, gives = current_game().state_shape, current_game().action_shape
    wanted = f"must return a model from {takes} to {gives}"
    if len(model.inputs) != 1 or len(model.outputs) != 1:
        return f"{wanted}, with one input and one output"
    if any(size not in (None, own) for size, own in zip(model.inputs[0].shape[::-1], takes[::-1], strict=False)):
        return f"{wanted}, but it takes {model.inputs[0].shape[1:]}"
    try:
        outputs = model(_noise())
    except ValueError:
        return f"{wanted}, but it takes {model.inputs[0].shape[1:]}"
    if outputs.shape[1:] != gives:
        return f"{wanted}, but it gives {tuple(outputs.shape[1:])}"
    if log_odds(outputs) is not outputs and not np.allclose(keras.ops.sigmoid(log_odds(outputs)), outputs, atol=1e-4):
        return "must end in a sigmoid or in no activation: several placements can be right at once"
    if log_odds(outputs) is outputs and np.min(outputs) >= 0 and np.max(outputs) > 0:
        return "gives no value below 0, as log-odds would: take its last activation out, or end in the sigmoid itself"
    if not tracked_layers(model):
        return "needs a trainable Conv2D with same padding, no stride and no dilation, for the paper's method to track"
    return None


def _users_error(error: BaseException, path: Path) -> InputError:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    return InputError(f"{type(error).__name__}: {error}", path, line)
