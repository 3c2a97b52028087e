"""A Keras model of many yes-or-no outputs, as a function of all its trainable weights in one flat vector."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import keras
import numpy as np

from mrin.attribution.backends import compiled, gradients, to_arrays, to_tensors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BATCH = 64
_NUDGE = 1e-4  # of the weights' length: large enough for float32, and small enough to be linear


class Differentiable:
    """It never changes the model. `log_odds` turns the model's outputs into those, if they are not.

    Its loss is the sum of each output's binary cross-entropy times its one of the `loss_weights`.
    """

    def __init__(
        self, model: keras.Model, input_shape: tuple[int, ...], log_odds: Callable[[Any], Any], loss_weights: np.ndarray
    ) -> None:
        self.loss_weights = loss_weights
        self.model, self._input_shape, self._log_odds = model, input_shape, log_odds
        self.shapes = [tuple(each.shape) for each in model.trainable_variables]
        self.ends = np.cumsum([np.prod(shape, dtype=int) for shape in self.shapes])
        self._forward, self._backward = compiled(self._outputs), compiled(self._gradient)

    def weights(self) -> np.ndarray:
        return np.concatenate([each.numpy().ravel() for each in self.model.trainable_variables])

    def outputs(self, inputs: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(n, outputs): the log-odds. Here and below, `inputs` may be flat, and `weights` are by default its own."""
        flat = to_tensors(self._or_own(weights))
        batches = (self._shaped(inputs[first : first + _BATCH]) for first in range(0, len(inputs), _BATCH))
        return np.concatenate([to_arrays(self._forward(flat, batch)) for batch in batches])

    def of_outputs(self, inputs: np.ndarray, chosen: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(queries, weights): the gradient of the sum of each query's `chosen` log-odds. One input may serve all."""
        rows = np.broadcast_to(inputs, (len(chosen), *inputs.shape[1:]))
        return self._each(zip(rows, chosen, strict=True), len(chosen), np.zeros_like(self.loss_weights), weights)

    def of_likelihoods(
        self, inputs: "csr_array", targets: "csr_array", weights: np.ndarray | None = None, *, fisher: bool = False
    ) -> np.ndarray:
        """(examples, weights): the gradient of minus each one's loss.

        For the `fisher` matrix, which squares them, the loss has the roots of its weights.
        """
        shares = np.sqrt(self.loss_weights) if fisher else self.loss_weights
        blocks = (slice(first, first + _BATCH) for first in range(0, inputs.shape[0], _BATCH))
        pairs = (
            pair
            for rows in blocks
            for pair in zip(inputs[rows].toarray(), targets[rows].toarray() * shares, strict=True)
        )
        return self._each(pairs, inputs.shape[0], shares, weights)

    def along(self, inputs: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds, and how they change as the weights move by `direction`, to first order."""
        weights = self.weights()
        step = np.float32(_NUDGE * np.linalg.norm(weights) / (np.linalg.norm(direction) or 1))
        ahead, behind = (self.outputs(inputs, weights + sign * step * direction) for sign in (1, -1))
        return (ahead + behind) / 2, (ahead - behind) / (2 * step)

    def _or_own(self, weights: np.ndarray | None) -> np.ndarray:
        return self.weights() if weights is None else weights.astype(np.float32)

    def _shaped(self, inputs: np.ndarray) -> Any:
        return to_tensors(inputs.reshape(len(inputs), *self._input_shape).astype(np.float32))

    def _each(self, pairs: Iterator[tuple], count: int, softplus: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        flat, share = to_tensors((self._or_own(weights), softplus))
        found = np.empty((count, self.ends[-1]), np.float32)
        for row, (inputs, factors) in enumerate(pairs):
            batch = self._shaped(inputs[None]), to_tensors(factors[None].astype(np.float32))
            found[row] = to_arrays(self._backward(flat, *batch, share))
        return found

    def _outputs(self, flat: Any, inputs: Any) -> Any:
        parts = keras.ops.split(flat, self.ends[:-1].tolist())
        weights = [keras.ops.reshape(part, shape) for part, shape in zip(parts, self.shapes, strict=True)]
        fixed = [each.value for each in self.model.non_trainable_variables]
        outputs, _ = self.model.stateless_call(weights, fixed, inputs, training=False)
        return keras.ops.reshape(self._log_odds(outputs), (keras.ops.shape(inputs)[0], -1))

    def _gradient(self, flat: Any, inputs: Any, factors: Any, softplus: Any) -> Any:
        """Of Σ (factor × z − softplus × log(1 + eᶻ)), over the log-odds z."""

        def total(arrays: list[Any]) -> tuple[Any, tuple]:
            z = self._outputs(arrays[0], inputs)
            return keras.ops.sum(factors * z - softplus * keras.ops.softplus(z)), ()

        return gradients(total, [flat])[0][0]
