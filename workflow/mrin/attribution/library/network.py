"""A user's model as the library needs it: its logits, and each example's gradient in a form that can be sketched."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from mrin.attribution.adapters.adapter import Adapter, Call
from mrin.attribution.batching import ForEachExample, examples_at_once, on_arrays
from mrin.attribution.library.anatomy import Anatomy, agree, as_vectors
from mrin.attribution.sketching import random_signs
from mrin.errors import InputError

_TINY = 1e-30
_PIECE = 2**20  # weights that are sketched at a time: fresh memory for a whole embedding is slower than the sums
_LEAST_GAP = 2**-25  # between a float32 and 1


class Forward(NamedTuple):
    """For a batch, from a model with one vector of outputs."""

    outputs: np.ndarray
    logits: np.ndarray
    inputs: np.ndarray  # of its chain of Dense layers, if it has one
    counts: np.ndarray  # 0 for an example that is masked out of the loss, and 1 for any other


class Gradients(NamedTuple):
    """For each example of a batch, the gradient of one weighted sum of its logits."""

    inputs: list[np.ndarray]  # of each plain Dense layer
    slopes: list[np.ndarray]  # at its output; the outer product of the two is its weights' gradient
    folded: np.ndarray  # (examples, width): the count sketch of all other weights' gradients
    squares: list[np.ndarray]  # each of those arrays' squared length


class Network:
    """Its logits are a list with one array for each head. Unless they are one vector, they are the outputs as such."""

    def __init__(self, adapter: Adapter, anatomy: Anatomy) -> None:
        self.adapter, self.anatomy, self.backend, self.sizes = adapter, anatomy, adapter.backend, adapter.sizes
        self.plain = [adapter.dense[place] for place in anatomy.plain]
        factored = {place for dense in self.plain for place in dense.places}
        self.others = [place for place in anatomy.chosen if place not in factored]
        self._forward = self.backend.compiled(self._vector_forward if anatomy.outputs else self._heads_forward)
        self._gradients: dict[int, ForEachExample] = {}  # by the width of the sketch
        self._whole = ForEachExample(self.backend, lambda weights, example: self._gradient(weights, example)[0])

    def link(self, logits: Any) -> Any:
        """The model's outputs, as a tensor."""
        if self.anatomy.link == "own":
            return self.adapter.activate(self.adapter.dense[self.anatomy.last or 0], logits)
        return self.backend.activation(self.anatomy.link)(logits)

    def batch_size(self, batch: Any, *, gradients: bool = True) -> int:
        """How many examples like those of `batch` to take at a time."""
        return examples_at_once(self.backend, batch, gradients * sum(self.sizes[place] for place in self.others))

    def logits(self, weights: list[Any], batch: Any) -> list[np.ndarray]:
        return self.masked_logits(weights, batch)[0]

    def masked_logits(self, weights: list[Any], batch: Any) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """At some `weights`: the logits, and for each of them 0 if the loss leaves it out and 1 otherwise."""
        return on_arrays(self.backend, partial(self._forward, weights), batch)[:2]

    def forward(self, batch: Any) -> Forward:
        run = partial(self._forward, self.adapter.tensors({}))
        (logits,), (mask,), outputs, linked, inputs = on_arrays(self.backend, run, batch)
        if not np.isfinite(logits).all():
            raise InputError("the model's output is NaN or infinite")
        if not agree(linked, outputs, self.anatomy.tolerance):
            raise InputError("the model's output does not follow from its last layer in the same way for all inputs")
        if (mask != mask[:, :1]).any():
            raise InputError("the model masks some of an example's outputs; give it an output axis for its positions")
        return Forward(outputs, logits, inputs, mask[:, 0])

    def gradients(
        self, weights: list[Any], signs: list[Any], width: int, batch: Any, directions: list[np.ndarray]
    ) -> Gradients:
        """At some `weights`, each example's gradient of its `directions` · its logits.

        `signs` has a factor for each weight of the `others`.
        """
        if width not in self._gradients:
            self._gradients[width] = ForEachExample(self.backend, partial(self._sketched, width))
        return Gradients(*self._gradients[width](weights, signs, batch=(batch, directions)))

    def whole_gradients(self, weights: list[Any], batch: Any, directions: list[np.ndarray]) -> list[np.ndarray]:
        """As `gradients`, but (examples, size) for each of the `others`."""
        return self._whole(weights, batch=(batch, directions))

    def check_gradients(self, batch: Any, width: int) -> None:
        """Refuse a model for which a `batch`'s gradients do not add up to the one that its framework trains by."""
        backend, random, weights = self.backend, np.random.default_rng(0), self.adapter.tensors({})
        directions = [random_signs(each.size, random).reshape(each.shape) for each in self.logits(weights, batch)]

        def total(_: list[Any]) -> tuple[Any, tuple]:
            logits = self._call(None, backend.to_tensors(batch), [None] * len(self.plain))[1]
            return self._along(logits, backend.to_tensors(directions)), ()

        places = [*self.others, *(dense.places[0] for dense in self.plain)]
        own = backend.to_arrays(backend.own_gradients(total, [], [self.adapter.variables[at] for at in places])[0])
        signs = [random_signs(self.sizes[place], random) for place in self.others]
        found = self.gradients(weights, backend.to_tensors(signs), width, batch, directions)
        folded = _fold(np, [each.ravel() * sign for each, sign in zip(own, signs, strict=False)], width)
        pairs = [(found.folded.sum(axis=0), folded)] if self.others else []
        for inputs, slopes, kernel in zip(found.inputs, found.slopes, own[len(signs) :], strict=True):
            pairs.append((inputs.T @ slopes, self.adapter.as_kernel(kernel)))
        if not all(np.isfinite(ours).all() for ours, _ in pairs):
            raise InputError("the model's gradients are NaN or infinite")
        # Rounding may put a ReLU on its other side, which moves a gradient further than it does an output.
        allowed = 5 * self.anatomy.tolerance
        if any(np.linalg.norm(ours - theirs) > allowed * np.linalg.norm(theirs) for ours, theirs in pairs):
            raise InputError(
                "the model's gradients, taken one example at a time, are not those that its framework takes for a "
                "batch; a layer may read its weights in a way of its own, or mix the examples"
            )

    @cached_property
    def top(self) -> "Network":
        """The chain of Dense layers as a model of its own, which spares a frozen backbone's work."""
        adapter, own = self.adapter.stack(self.plain), self.anatomy
        kernels = list(adapter.dense)
        return Network(
            adapter, Anatomy(adapter.trainable, kernels, kernels[-1], "linear", True, own.outputs, own.tolerance)
        )

    def _call(
        self, weights: Sequence[Any] | None, batch: Any, shifts: Sequence[Any]
    ) -> tuple[list[Any], list[Any], list[Any]]:
        """Outputs, logits and the plain layers' inputs. Each one's `shift` is added before its activation."""
        adapter, ops, link = self.adapter, self.backend.ops, self.anatomy.link
        calls: dict[int, list[Call]] = {place: [] for place in self.anatomy.plain}
        moved = dict(zip(calls, shifts, strict=True))
        calls |= {} if self.anatomy.last is None else {self.anatomy.last: []}
        with ExitStack() as stack:
            for place, heard in calls.items():
                stack.enter_context(adapter.listening(adapter.dense[place], heard, moved.get(place)))
            outputs = adapter.call(weights, batch)
        if not self.anatomy.outputs:
            return outputs, [ops.cast(each, "float32") for each in outputs], []
        logits = as_vectors(ops, outputs[0] if self.anatomy.last is None else calls[self.anatomy.last][-1].sums)
        if self.anatomy.last is None and link in ("softmax", "sigmoid"):
            # With a sum in place of the maximum, TensorFlow adds it to the 1 first.
            rest = ops.log(ops.maximum(1 - logits, _LEAST_GAP)) if link == "sigmoid" else 0
            logits = ops.log(logits + _TINY) - rest
        return outputs, [logits], [ops.cast(calls[place][-1].inputs, "float32") for place in self.anatomy.plain]

    def _heads_forward(self, weights: Sequence[Any], batch: Any) -> tuple[Any, ...]:
        outputs, logits, _ = self._call(weights, batch, [])
        return logits, [self.adapter.mask(each) for each in outputs]

    def _vector_forward(self, weights: Sequence[Any], batch: Any) -> tuple[Any, ...]:
        (outputs,), (logits,), inputs = self._call(weights, batch, [None] * len(self.plain))
        mask, outputs = (as_vectors(self.backend.ops, each) for each in (self.adapter.mask(outputs), outputs))
        return [logits], [mask], outputs, self.link(logits), inputs[0] if self.anatomy.chain else logits[:, :0]

    def _along(self, logits: list[Any], directions: list[Any]) -> Any:
        return sum(self.backend.ops.sum(each * direction) for each, direction in zip(logits, directions, strict=True))

    def _gradient(self, weights: list[Any], example: Any) -> tuple[list[Any], list[Any], list[Any]]:
        """The `others`' flat gradients, and the plain layers' inputs and slopes."""
        ops, (batch, directions) = self.backend.ops, example

        def asked(arrays: list[Any]) -> tuple[Any, Any]:
            varied = dict(enumerate(weights)) | dict(zip(self.others, arrays, strict=False))
            _, logits, inputs = self._call(list(varied.values()), batch, arrays[len(self.others) :])
            return self._along(logits, directions), inputs

        shifts = self.backend.to_tensors([np.zeros(dense.units, np.float32) for dense in self.plain])
        found, inputs = self.backend.gradients(asked, [*(weights[place] for place in self.others), *shifts])
        flat = [ops.cast(ops.reshape(each, (-1,)), "float32") for each in found[: len(self.others)]]
        return flat, [each[0] for each in inputs], found[len(self.others) :]

    def _sketched(self, width: int, weights: list[Any], signs: list[Any], example: Any) -> tuple:
        ops, (flat, inputs, slopes) = self.backend.ops, self._gradient(weights, example)
        pairs = (
            (each, sign, at) for each, sign in zip(flat, signs, strict=True) for at in range(0, each.shape[0], _PIECE)
        )
        signed = (each[at : at + _PIECE] * sign[at : at + _PIECE] for each, sign, at in pairs)
        folded = self.backend.to_tensors(np.zeros(width, np.float32)) + _fold(ops, signed, width)
        return inputs, slopes, folded, [ops.sum(each * each) for each in flat if self.anatomy.outputs]


def _fold(ops: Any, arrays: Any, width: int) -> Any:
    """The sum of all stretches of `width` numbers, were the arrays laid end to end."""
    folded, first = 0, 0
    for array in arrays:
        end = first + array.shape[0]
        folded = folded + ops.sum(ops.reshape(ops.pad(array, [(first, -end % width)]), (-1, width)), axis=0)
        first = end % width
    return folded
