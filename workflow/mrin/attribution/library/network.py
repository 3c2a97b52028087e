"""A Keras model as a pure function of its weights, in inference mode: its logits, and each example's gradient.

The model itself is never changed. Dropout is off, and batch normalisation uses its stored statistics.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from mrin.attribution import backends
from mrin.attribution.backends import to_arrays, to_tensors
from mrin.attribution.library.anatomy import Anatomy, agree, dense_layers, kernel_place, one_output, weight_places
from mrin.attribution.library.inputs import count, take
from mrin.attribution.library.layers import recording, wrapped
from mrin.errors import InputError

_BATCH_NUMBERS = 2**24  # of per-example gradients, 16 times as many on a GPU; or an eighth of it of inputs
_BATCH_SIZES = (1, 4, 16, 64, 256)
_TINY = 1e-30


class Gradients(NamedTuple):
    """For each example of a batch, the gradient of one weighted sum of its logits."""

    logits: np.ndarray
    inputs: list[np.ndarray]  # of each plain Dense layer
    slopes: list[np.ndarray]  # at its output; the outer product of the two is its weights' gradient
    folded: np.ndarray  # (examples, width): the count sketch of all other weights' gradients
    squares: list[np.ndarray]  # each of those arrays' squared length


class Network:
    def __init__(self, model: keras.Model, anatomy: Anatomy) -> None:
        self.model, self.anatomy = model, anatomy
        places = weight_places(model)
        self._dense = {kernel_place(layer, places): layer for layer in dense_layers(model) if layer.weights}
        self.plain = [self._dense[place] for place in anatomy.plain]
        factored = {places[id(weight)] for layer in self.plain for weight in layer.weights}
        self.others = [place for place in anatomy.chosen if place not in factored]
        self.sizes = [math.prod(weight.shape) for weight in model.weights]
        self._forward = backends.compiled(self._batch_forward)
        self._vectorised = True
        self._gradients: dict[tuple[int, bool], Callable[..., Any]] = {}

    def link(self, logits: Any) -> Any:
        """The model's outputs, as a tensor."""
        if self.anatomy.link == "own":
            return self._dense[self.anatomy.last or 0].activation(logits)
        return keras.activations.get(self.anatomy.link)(logits)

    def weights(self) -> list[np.ndarray]:
        return to_arrays(list(self.model.weights))

    def tensors(self, changed: dict[int, np.ndarray]) -> list[Any]:
        """The model's weights, but for those that are `changed`."""
        return [
            ops.cast(to_tensors(changed[place]), weight.dtype) if place in changed else ops.stop_gradient(weight.value)
            for place, weight in enumerate(self.model.weights)
        ]

    def batch_size(self, batch: Any, *, gradients: bool = True) -> int:
        """How many examples like those of `batch` to take at a time."""
        inputs = 8 * sum(each[:1].size for each in keras.tree.flatten(batch))
        others = sum(self.sizes[place] for place in self.others) // (16 if backends.has_gpu() else 1)
        numbers = max(inputs, gradients * others)
        return next((size for size in _BATCH_SIZES[::-1] if size * numbers <= _BATCH_NUMBERS), 1)

    def logits_at(self, changed: dict[int, np.ndarray], batches: list[Any]) -> np.ndarray:
        """With some weights `changed`."""
        forward = partial(self._forward, self.tensors(changed))
        return np.concatenate([_padded(forward, batch)[1] for batch in batches])

    def forward(self, batch: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The model's outputs, its logits, and the inputs of its chain of Dense layers if it has one."""
        outputs, logits, linked, features = _padded(partial(self._forward, self.tensors({})), batch)
        if not np.isfinite(logits).all():
            raise InputError("the model's output is NaN or infinite")
        if not agree(linked, outputs, self.anatomy.tolerance):
            raise InputError("the model's output does not follow from its last layer in the same way for all inputs")
        return outputs, logits, features

    def gradients(self, weights: list[Any], direction: Any, signs: list[Any], width: int, batch: Any) -> Gradients:
        """At some `weights`, the gradients of `direction` · logits. `signs` has a factor for each of the `others`."""
        key = width, self._vectorised
        if key not in self._gradients:
            self._gradients[key] = backends.compiled(partial(self._batch_gradients, *key), batched=True)
        try:
            return Gradients(*_padded(partial(self._gradients[key], weights, direction, signs), batch))
        except Exception as error:  # each backend has its own errors for what it cannot vectorise
            if not self._vectorised:
                raise InputError(f"the model's gradients cannot be taken one example at a time: {error}") from error
        self._vectorised = False
        return self.gradients(weights, direction, signs, width, batch)

    @cached_property
    def top(self) -> "Network":
        """The chain of Dense layers as a model of its own, which spares a frozen backbone's work."""
        layers = [
            keras.layers.Dense(
                layer.units,
                None if layer is self.plain[-1] else layer.activation,
                layer.use_bias,
                "zeros",
                dtype="float32",
                name=f"layer_{at}",
            )
            for at, layer in enumerate(self.plain)
        ]
        given = keras.Input(self.plain[0].kernel.shape[:1], dtype="float32", name="features")
        model = keras.Sequential([given, *layers], name="top")
        model.set_weights(to_arrays([weight for layer in self.plain for weight in layer.weights]))
        places = weight_places(model)
        kernels, own = [kernel_place(layer, places) for layer in layers], self.anatomy
        return Network(
            model, Anatomy([*places.values()], kernels, kernels[-1], "linear", True, own.outputs, own.tolerance)
        )

    def _call(self, weights: Sequence[Any], batch: Any, shifts: Sequence[Any]) -> tuple[Any, Any, list[Any]]:
        """Outputs, logits and the plain layers' inputs. Each one's `shift` is added before its activation."""
        calls: list[list[Any]] = [[] for _ in self.plain]
        sums: list[Any] = []
        with ExitStack() as stack, keras.StatelessScope(list(zip(self.model.weights, weights, strict=True))):
            if self.anatomy.last is not None:
                stack.enter_context(wrapped(self._dense[self.anatomy.last], "activation", recording(sums)))
            for layer, heard, shift in zip(self.plain, calls, shifts, strict=True):
                stack.enter_context(wrapped(layer, "call", recording(heard)))
                stack.enter_context(wrapped(layer, "activation", recording([], shift)))
            outputs = logits = one_output(self.model(batch, training=False))
        if sums:
            logits = one_output(sums[-1][0])
        elif self.anatomy.link != "linear":
            logits = ops.log(outputs + _TINY)
            logits = logits - ops.log(1 - outputs + _TINY) if self.anatomy.link == "sigmoid" else logits
        return outputs, logits, [ops.cast(heard[-1][0], "float32") for heard in calls]

    def _batch_forward(self, weights: Sequence[Any], batch: Any) -> tuple[Any, ...]:
        outputs, logits, inputs = self._call(weights, batch, [None] * len(self.plain))
        return outputs, logits, self.link(logits), inputs[0] if self.anatomy.chain else logits[:, :0]

    def _batch_gradients(
        self, width: int, vectorised: bool, weights: list[Any], direction: Any, signs: list[Any], batch: Any
    ) -> tuple[Any, ...]:
        def asked(example: Any, arrays: list[Any]) -> tuple[Any, Any]:
            varied = dict(enumerate(weights)) | dict(zip(self.others, arrays, strict=False))
            _, logits, inputs = self._call(list(varied.values()), example, arrays[len(self.others) :])
            return ops.sum(logits * direction), (logits, inputs)

        def one(example: Any) -> tuple[Any, ...]:
            arrays = [weights[place] for place in self.others]
            arrays += [ops.zeros((layer.units,), "float32") for layer in self.plain]
            found, (logits, inputs) = backends.gradients(partial(asked, take(example, None)), arrays)
            flat = [ops.cast(ops.reshape(each, (-1,)), "float32") for each in found[: len(self.others)]]
            squares = [ops.sum(each * each) for each in flat]
            folded = _fold([each * sign for each, sign in zip(flat, signs, strict=True)], width)
            return logits[0], [each[0] for each in inputs], found[len(self.others) :], folded, squares

        return backends.over_examples(one, batch, vectorised=vectorised)


def checksum(model: keras.Model) -> int:
    return zlib.crc32(np.array([zlib.crc32(to_arrays(each).tobytes()) for each in model.weights], "<u4").tobytes())


def _fold(arrays: list[Any], width: int) -> Any:
    """The sum of all stretches of `width` numbers, were the arrays laid end to end."""
    folded, first = ops.zeros((width,), "float32"), 0
    for array in arrays:
        end = first + array.shape[0]
        folded = folded + ops.sum(ops.reshape(ops.pad(array, [(first, -end % width)]), (-1, width)), axis=0)
        first = end % width
    return folded


def _padded(function: Callable[[Any], Any], batch: Any) -> Any:
    """Its results as arrays. A backend that compiles for each batch size is shown few sizes."""
    size = count(batch)
    if backends.RECOMPILES:
        batch = take(batch, np.arange(min(each for each in _BATCH_SIZES if each >= size)) % size)
    return take(to_arrays(function(to_tensors(batch))), slice(size))
