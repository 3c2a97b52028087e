"""A model of many yes-or-no outputs, as a function of all its trainable weights in one flat vector."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit

from mrin.attribution.adapters.adapter import Adapter
from mrin.attribution.batching import ForEachExample, examples_at_once, on_arrays
from mrin.attribution.method import Queries

_NUDGE = 1e-4  # of the weights' length: large enough for float32, and small enough to be linear


def flat_weights(model: Any) -> np.ndarray:
    """A Keras model's trainable ones."""
    return np.concatenate([each.numpy().ravel() for each in model.trainable_weights])


class Differentiable:
    """`log_odds` turns the model's outputs into those, if they are not.

    Its loss is the sum of each output's binary cross-entropy times its one of the `loss_weights`.
    """

    def __init__(
        self, adapter: Adapter, input_shape: tuple[int, ...], log_odds: Callable[[Any], Any], loss_weights: np.ndarray
    ) -> None:
        self._adapter, self._backend = adapter, adapter.backend
        self.loss_weights, self._input_shape, self._log_odds = loss_weights, input_shape, log_odds
        self.shapes = [tuple(adapter.variables[place].shape) for place in adapter.trainable]
        self.ends = np.cumsum(np.take(adapter.sizes, adapter.trainable))
        self._at_once = examples_at_once(self._backend, np.empty((1, *input_shape)), self.ends[-1])
        self._forward = self._backend.compiled(self._outputs, batched=True)
        self._changes = self._backend.compiled(self._differences, batched=True)
        self._backward = ForEachExample(self._backend, self._gradient, vectorised=False)  # convolutions gain nothing

    def weights(self) -> np.ndarray:
        own = self._adapter.weights()
        return np.concatenate([own[place].ravel() for place in self._adapter.trainable])

    def paired(self, inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Some examples as the model itself takes them, and a target for each of its outputs."""
        return inputs, targets

    def of_queries(self, queries: Queries, weights: np.ndarray) -> np.ndarray:
        """(queries, weights): the gradient of what each asks about."""
        return self.of_outputs(queries.inputs(), queries.chosen, weights)

    def outputs(self, inputs: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(n, outputs): the log-odds, at some `weights` or else its own. Here and below, `inputs` may be flat."""
        return self._in_batches(self._forward, inputs, weights)

    def of_outputs(self, inputs: np.ndarray, chosen: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(queries, weights): the gradient of the sum of each query's `chosen` log-odds. One input may serve all."""
        each = np.broadcast_to(inputs, (len(chosen), *inputs.shape[1:]))
        return self._each(lambda rows: (each[rows], chosen[rows]), len(chosen), 0 * self.loss_weights, weights)

    def of_likelihoods(self, inputs: sparse.csr_array, targets: sparse.csr_array, weights: np.ndarray) -> np.ndarray:
        """(examples, weights): the gradient of minus each one's loss."""

        def pairs(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            given, wanted = self.paired(inputs[rows].toarray(), targets[rows].toarray())
            return given, wanted * self.loss_weights

        return self._each(pairs, inputs.shape[0], self.loss_weights, weights)

    def of_drawn_labels(
        self, inputs: sparse.csr_array, targets: sparse.csr_array, weights: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """The same for labels that the model itself draws. The mean square of these gradients is the Fisher matrix."""
        roots = np.sqrt(self.loss_weights)

        def pairs(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            given, _ = self.paired(inputs[rows].toarray(), targets[rows].toarray())
            chances = expit(self.outputs(given, weights))
            return given, (random.random(chances.shape, np.float32) < chances) * roots

        return self._each(pairs, inputs.shape[0], roots, weights)

    def along(
        self, inputs: sparse.csr_array, targets: sparse.csr_array, weights: np.ndarray, direction: np.ndarray
    ) -> np.ndarray:
        """(examples, targets): how far each target adds to its example's gradient times a `direction`."""
        given, wanted = self.paired(inputs.toarray(), targets.toarray())
        step = np.float32(_NUDGE * np.linalg.norm(weights) / (np.linalg.norm(direction) or 1))
        changes = self._in_batches(self._changes, given, weights, weights + step * direction) / step
        return (self.loss_weights * wanted * changes).reshape(len(given), -1, targets.shape[1]).sum(axis=1)

    def _in_batches(self, function: Callable[..., Any], inputs: np.ndarray, *weights: np.ndarray | None) -> np.ndarray:
        call = partial(on_arrays, self._backend, partial(function, *map(self._or_own, weights)))
        return np.concatenate([call(self._shaped(inputs[rows])) for rows in self._batches(len(inputs))])

    def _or_own(self, weights: np.ndarray | None) -> Any:
        return self._backend.to_tensors(self.weights() if weights is None else weights.astype(np.float32, copy=False))

    def _shaped(self, inputs: np.ndarray) -> np.ndarray:
        return inputs.reshape(len(inputs), *self._input_shape).astype(np.float32, copy=False)

    def _batches(self, count: int) -> list[slice]:
        return [slice(first, first + self._at_once) for first in range(0, count, self._at_once)]

    def _each(
        self, pairs: Callable[[slice], tuple], count: int, softplus: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """`pairs` gives some examples' inputs and factors."""
        tensors = self._or_own(weights), self._backend.to_tensors(softplus)
        found = np.empty((count, self.ends[-1]), np.float32)
        for rows in self._batches(count):
            inputs, factors = pairs(rows)
            found[rows] = self._backward(*tensors, batch=(self._shaped(inputs), factors.astype(np.float32, copy=False)))
        return found

    def _arrays(self, flat: Any) -> list[Any]:
        ops = self._backend.ops
        parts = ops.split(flat, self.ends[:-1].tolist()) if len(self.ends) > 1 else [flat]
        return list(map(ops.reshape, parts, self.shapes))

    def _call(self, arrays: list[Any], inputs: Any) -> list[Any]:
        """The flat log-odds of each of the model's heads."""
        ops, weights = self._backend.ops, self._adapter.tensors({})
        for place, array in zip(self._adapter.trainable, arrays, strict=True):
            weights[place] = array
        heads = self._adapter.call(weights, inputs)
        return [ops.reshape(self._log_odds(each), (ops.shape(inputs)[0], -1)) for each in heads]

    def _outputs(self, flat: Any, inputs: Any) -> Any:
        return self._backend.ops.concatenate(self._call(self._arrays(flat), inputs), axis=1)

    def _differences(self, flat: Any, moved: Any, inputs: Any) -> Any:
        return self._outputs(moved, inputs) - self._outputs(flat, inputs)

    def _gradient(self, flat: Any, softplus: Any, example: tuple[Any, Any]) -> Any:
        """Of Σ (factor × z − softplus × log(1 + eᶻ)), over the log-odds z."""
        ops, (inputs, factors) = self._backend.ops, example

        def total(arrays: list[Any]) -> tuple[Any, tuple]:
            z = self._outputs(arrays[0], inputs)
            return ops.sum(factors * z - softplus * ops.softplus(z)), ()

        return self._backend.gradients(total, [flat])[0][0]


class TeacherForced(Differentiable):
    """A model that predicts its targets twice: each alone, and then each given those before it.

    So its flat input ends in the targets, and then in a flag that is 1 for a query and 0 for a training example. Its
    outputs are the two predictions end to end. A query is about the second if it says what was `given`, and otherwise
    about the first.

    Its `first_arrays` of weights make the first prediction. In training, no gradient reaches them from the second.
    """

    def __init__(self, *arguments: Any, first_arrays: int) -> None:
        super().__init__(*arguments)
        self._first_arrays = first_arrays

    def paired(self, inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.hstack([inputs, targets, np.zeros_like(inputs[:, :1])]), np.hstack([targets, targets])

    def of_queries(self, queries: Queries, weights: np.ndarray) -> np.ndarray:
        inputs, none = queries.inputs(), np.zeros_like(queries.chosen)
        given = none[: len(inputs)] if queries.given is None else queries.given
        chosen = [queries.chosen, none] if queries.given is None else [none, queries.chosen]
        return self.of_outputs(np.hstack([inputs, given, np.ones((len(inputs), 1), bool)]), np.hstack(chosen), weights)

    def _differences(self, flat: Any, moved: Any, inputs: Any) -> Any:
        """For training examples, so each prediction changes only through its own weights."""
        own, other, cut = self._arrays(flat), self._arrays(moved), self._first_arrays
        first, second = self._call(other[:cut] + own[cut:], inputs), self._call(own[:cut] + other[cut:], inputs)
        return self._backend.ops.concatenate([first[0], second[1]], axis=1) - self._outputs(flat, inputs)
