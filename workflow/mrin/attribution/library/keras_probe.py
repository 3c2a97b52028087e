"""Reads the inside of a Keras model. In inference mode: no dropout, and the stored batch statistics."""

from typing import Any

import keras
import numpy as np

from mrin.attribution.library.heads import finite_array
from mrin.errors import InputError

_ACTIVATIONS = (
    keras.layers.Activation,
    keras.layers.ELU,
    keras.layers.LeakyReLU,
    keras.layers.PReLU,
    keras.layers.ReLU,
    keras.layers.Softmax,
)
_BATCH = 256
_SHARED = "a layer is used twice, or in another model too; if the latter, save this model and load it again"


class Probe:
    def __init__(self, model: keras.Model) -> None:
        if not isinstance(model, keras.Sequential | keras.Function):
            raise InputError("the model must be Sequential or functional; a subclassed one hides its layers")
        if len(model.inputs) != 1 or len(model.outputs) != 1:
            raise InputError("the model must have one input and one output")
        self._input = model.inputs[0]
        self._wires = _wires(model)
        self._layer_readers: dict[str, keras.Model] = {}
        self.dense, self.activation = _last_dense(model)
        if isinstance(model, keras.Function) and model.layers[-1].output is not model.outputs[0]:
            raise InputError(_SHARED)
        if len(self._wires[self.dense][0].shape) != 2:
            raise InputError("the last Dense layer must take one vector per example; flatten or pool before it")
        self._feature_reader = self._reader(self._wires[self.dense][0])

    def examples(self, x: Any, *, single: bool = False) -> np.ndarray:
        """A user's inputs as a batch in the model's shape and type. A last axis of 1 may be left out."""
        given, shape = finite_array(np.atleast_1d(x) if single else x, "x"), self._input.shape[1:]
        for batch in [given[None], given] if single else [given]:
            batch = batch[..., None] if batch.ndim == len(shape) and shape[-1:] == (1,) else batch
            fits = batch.ndim == len(shape) + 1 and all(
                size in (None, found) for size, found in zip(shape, batch.shape[1:], strict=True)
            )
            if fits and (len(batch) == 1 or not single):
                return batch.astype(self._input.dtype, copy=False)
        wanted = "one example" if single else "examples"
        raise InputError(f"x has shape {given.shape}, but must be {wanted} of shape {shape}")

    def features(self, batch: np.ndarray) -> np.ndarray:
        """The last Dense layer's inputs, then a 1 if it has a bias."""
        parts = [
            self._feature_reader(batch[first : first + _BATCH], training=False)
            for first in range(0, len(batch), _BATCH)
        ]
        ones = np.ones((len(batch), int(self.dense.use_bias)), np.float32)
        return np.hstack([np.concatenate(parts, dtype=np.float32), ones])

    def weights(self) -> np.ndarray:
        """The last Dense layer's kernel, then its bias."""
        parts = [self.dense.kernel, self.dense.bias] if self.dense.use_bias else [self.dense.kernel]
        return np.vstack([part.numpy() for part in parts])

    def activations(self, name: str, batch: np.ndarray) -> np.ndarray:
        """A layer's outputs with filters last, after the activation layer that follows it, if one does."""
        layer = next(each for each in self._wires if each.name == name)
        if name not in self._layer_readers:
            output = self._wires[layer][1]
            after = (out for each, (fed, out) in self._wires.items() if fed is output and _activates(each))
            self._layer_readers[name] = self._reader(next(after, output))
        outputs = self._layer_readers[name](batch, training=False).numpy()
        return np.moveaxis(outputs, 1, -1) if getattr(layer, "data_format", "") == "channels_first" else outputs

    def _reader(self, tensor: keras.KerasTensor) -> keras.Model:
        try:
            return keras.Model(self._input, keras.ops.copy(tensor))  # the tensor may be the input itself
        except ValueError:
            raise InputError(_SHARED) from None


def _activates(layer: keras.Layer) -> bool:
    return isinstance(layer, _ACTIVATIONS)


def _wires(model: keras.Model) -> dict[keras.Layer, tuple[Any, Any]]:
    """Each layer's symbolic input and output."""
    if not isinstance(model, keras.Sequential):
        return {layer: (layer.input, layer.output) for layer in model.layers}
    # Each `add` builds a Sequential anew, so its layers' own `input` and `output` belong to different graphs.
    wires, tensor = {}, model.inputs[0]
    for layer in model.layers:
        wires[layer] = tensor, layer(tensor)
        tensor = wires[layer][1]
    return wires


def _last_dense(model: keras.Model) -> tuple[keras.layers.Dense, str]:
    """The Dense layer that gives the logits, and the name of what is applied to them."""
    names: list[str] = []
    for layer in reversed(model.operations if isinstance(model, keras.Function) else model.layers):
        if not (_activates(layer) or isinstance(layer, keras.layers.Dense)):
            break
        function = getattr(layer, "activation", layer)
        names.insert(0, getattr(function, "__name__", type(function).__name__).lower())
        if isinstance(layer, keras.layers.Dense):
            return layer, " then ".join(name for name in names if name != "linear") or "linear"
    raise InputError(f"the model must end in a Dense layer and its activation, not in {type(layer).__name__}")
