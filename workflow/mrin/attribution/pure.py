"""A Keras model as a pure function of its weights.

The model itself is never changed. Dropout is off, and batch normalisation uses its stored statistics.
"""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops

from mrin.attribution.backends import call_module, to_tensors
from mrin.attribution.layers import all_layers, wrapped


class PureModel:
    """Weights are given by their places in `model.weights`."""

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self.sizes = [math.prod(weight.shape) for weight in model.weights]
        self._wrappers = [each for each in all_layers(model) if isinstance(each, keras.layers.TorchModuleWrapper)]

    def tensors(self, changed: dict[int, np.ndarray]) -> list[Any]:
        """The model's weights, but for those that are `changed`."""
        return [
            ops.cast(to_tensors(changed[place]), weight.dtype) if place in changed else ops.stop_gradient(weight.value)
            for place, weight in enumerate(self.model.weights)
        ]

    def __call__(self, weights: Sequence[Any], batch: Any) -> Any:
        with ExitStack() as stack:
            for layer in self._wrappers:  # a torch module reads its own parameters, whatever Keras's scope says
                given = {id(own.value): each for own, each in zip(self.model.weights, weights, strict=True)}
                named = {name: given[id(each)] for name, each in layer.module.named_parameters()}
                stack.enter_context(wrapped(layer, "call", partial(_call_wrapped, layer.module, named)))
            stack.enter_context(keras.StatelessScope(list(zip(self.model.weights, weights, strict=True))))
            return self.model(batch, training=False)


def weight_places(model: keras.Model) -> dict[int, int]:
    return {id(weight): place for place, weight in enumerate(model.weights)}


def _call_wrapped(
    module: Any, weights: dict[str, Any], _: Any, *arguments: Any, training: bool = False, **options: Any
) -> Any:
    return call_module(module, weights, arguments, options)
