"""The fused engine: NumPy for the convolutions, and one Numba pass for the dense layer."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import ThreadpoolController

from mrin.agent.paper.backprop import Convolution
from mrin.agent.paper.kernel import PARTS, PERIOD, dense_step, padded_zeros, step_size
from mrin.agent.paper.model import PaperAgent
from mrin.agent.paper.network import CONVOLUTIONS, build_convolutions, normal_rows
from mrin.data.examples import Examples
from mrin.settings import Training


class FusedEngine:
    """Trains only the rows that have been a target.

    A row that starts at zero has no error until then, so Adam leaves it alone and it sends nothing back.
    """

    def __init__(self, examples: Examples, order: np.ndarray, settings: Training, seed: int) -> None:
        self.settings = settings
        self.size = examples.targets.shape[1]  # of the outputs, and of the features
        self.convolutions = build_convolutions(examples.width, settings.slope, seed)
        self._layers = {name: Convolution(self.convolutions.get_layer(name), settings.slope) for name in CONVOLUTIONS}
        self._blas = ThreadpoolController().select(user_api="blas")

        if settings.dense_init == "zeros":
            self.outputs, self._first_steps = _by_first_step(examples, order)
        else:
            self.outputs, self._first_steps = np.arange(self.size), np.zeros(self.size, int)
        # The kernel takes rows in pairs, so there may be a spare one. The column after the features is the bias.
        self._targets = np.zeros(len(self.outputs) + len(self.outputs) % 2, np.float32)
        self.dense = [padded_zeros(len(self._targets), self.size + 1) for _ in range(3)]
        if settings.dense_init == "normal":
            for row, first in zip(self.dense[0][: self.size], normal_rows(self.size, seed), strict=True):
                row[: self.size] = first
        self._deltas = np.zeros((len(self._targets), PERIOD), np.float32)
        self._features, self._gradients = padded_zeros(PERIOD, self.size + 1), padded_zeros(PARTS, self.size + 1)
        self._features[:, self.size] = 1
        self._steps = np.zeros(1, int)  # an array, so that a checkpoint can restore it

    def kernels(self) -> dict[str, np.ndarray]:
        return {name: layer.kernel.copy() for name, layer in self._layers.items()}

    def step(self, inputs: np.ndarray, target: np.ndarray) -> tuple[float, Sequence[np.ndarray]]:
        self._steps += 1
        adam = step_size(self.settings.learning_rate, self._steps[0]), np.float32(self.settings.epsilon)
        layers = list(self._layers.values())
        # Idle BLAS threads would spin beside Numba's. The caller reports a loss that is no longer finite.
        with self._blas.limit(limits=1), np.errstate(over="ignore", invalid="ignore"):
            for layer in layers:
                inputs = layer.forward(inputs)
            errors, gradient = self._dense_step(inputs.ravel(), target.ravel(), adam)
            for layer in reversed(layers):
                layer.backward(gradient)
                if layer is not layers[0]:
                    gradient = layer.input_gradient()
                layer.apply_adam(*adam)
        return float(np.square(errors, dtype=float).sum()) / self.size, list(self.kernels().values())

    def _dense_step(self, features: np.ndarray, target: np.ndarray, adam: tuple) -> tuple[np.ndarray, np.ndarray]:
        """The errors of the rows in use, and the gradient with respect to the features."""
        step = self._steps[0] - 1
        phase, rows = step % PERIOD, np.searchsorted(self._first_steps, step, side="right")
        self._features[phase, : self.size] = features
        self._targets[:rows] = target[self.outputs[:rows]]
        arrays = *self.dense, self._deltas, self._features, self._gradients
        scale, slope = np.float32(1 / self.size), np.float32(self.settings.slope)
        errors = dense_step(*arrays, phase, self._targets[: rows + rows % 2], scale, slope, *adam)
        return errors, self._gradients.sum(axis=0)[: self.size]

    def state(self) -> list:
        """All that changes in training."""
        convolutions = [array for layer in self._layers.values() for arrays in layer.variables for array in arrays]
        return [*convolutions, *self.dense, self._deltas, self._features, self._steps]

    def agent(self) -> PaperAgent:
        for name, layer in self._layers.items():
            self.convolutions.get_layer(name).set_weights([layer.kernel, layer.bias])
        weights = self.dense[0][: len(self.outputs)]
        return PaperAgent(
            self.convolutions,
            self.outputs,
            weights[:, : self.size],
            weights[:, self.size],
            self.settings.slope,
        )


def _by_first_step(examples: Examples, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The targeted outputs in the order in which training first meets them, and the steps when it does."""
    first_epoch = examples.targets[order[: len(examples)]].tocoo()
    outputs, firsts = np.unique(first_epoch.col, return_index=True)
    ranking = np.argsort(firsts)
    return outputs[ranking], first_epoch.row[firsts[ranking]]
