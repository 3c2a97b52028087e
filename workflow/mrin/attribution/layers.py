"""Finding a model's layers, wherever they are nested, and recording their calls."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import keras
import numpy as np

from mrin.errors import InputError

LayerChoice: TypeAlias = str | keras.Layer | Sequence[str | keras.Layer] | None


def all_layers(model: keras.Layer) -> list[keras.Layer]:
    """Keras has no public list of the layers inside a layer."""
    return model._flatten_layers(include_self=False)


def chosen_layers(choice: LayerChoice, usable: list[keras.Layer], description: str) -> list[keras.Layer]:
    """The `usable` layers that a user names or passes."""
    chosen: list[keras.Layer] = []
    for each in choice if isinstance(choice, list | tuple) and choice else [choice]:
        found = [layer for layer in usable if layer is each or layer.name == each]
        if not found:
            names = ", ".join(layer.name for layer in usable)
            raise InputError(f"{getattr(each, 'name', each)!r} is not one of {description}; choose from {names}")
        chosen += [layer for layer in found if layer not in chosen]
    return chosen


def weight_places(model: keras.Model) -> dict[int, int]:
    return {id(weight): place for place, weight in enumerate(model.weights)}


def is_quantised(layer: keras.Layer) -> bool:
    return getattr(layer, "quantization_mode", None) is not None


@contextmanager
def wrapped(layer: keras.Layer, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """While it lasts, the layer's function `name` is `wrapper`, which is handed the real one first."""
    real, own = getattr(layer, name), name in vars(layer)
    vars(layer)[name] = lambda *arguments, **options: wrapper(real, *arguments, **options)
    try:
        yield
    finally:
        if own:
            vars(layer)[name] = real
        else:
            del vars(layer)[name]


@contextmanager
def restoring(model: keras.Model) -> Iterator[ExitStack]:
    """Afterwards the weights and the optimizer's state are put back, even on Ctrl-C. `pop_all` keeps the new ones."""
    optimizer = getattr(model, "optimizer", None)
    with ExitStack() as stack:
        for variable in [*model.variables, *(optimizer.variables if optimizer else [])]:
            stack.callback(variable.assign, np.array(keras.ops.convert_to_numpy(variable)))
        yield stack


def recording(calls: list[tuple[Any, Any]]) -> Callable[..., Any]:
    """A wrapper that notes each call's first argument and result."""

    def record(real: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        result = real(*arguments, **options)
        calls.append(((*arguments, *options.values())[0], result))
        return result

    return record
