"""The fused engine: TensorFlow for the convolutions, and one Numba pass for the dense layer."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from mrin.agent.paper.kernel import PERIOD, dense_step, step_size
from mrin.agent.paper.model import PaperAgent
from mrin.agent.paper.network import CONVOLUTIONS, build_convolutions, build_optimizer, normal_rows
from mrin.data.examples import Examples
from mrin.settings import Training

_PADDING = 16  # one column for the bias, and the rest keep each row a whole number of cache lines


class FusedEngine:
    """Trains only the rows that have been a target.

    A row that starts at zero has no error until then, so Adam leaves it alone and it sends nothing back.
    """

    def __init__(self, examples: Examples, order: np.ndarray, settings: Training, seed: int) -> None:
        self.settings = settings
        self.size = examples.targets.shape[1]  # of the outputs, and of the features
        self.convolutions = build_convolutions(examples.width, settings.slope, seed)
        self.optimizer = build_optimizer(settings)
        self.optimizer.build(self.convolutions.trainable_variables)
        self._layers = [self.convolutions.get_layer(name) for name in CONVOLUTIONS]

        if settings.dense_init == "zeros":
            self.outputs, self._first_steps = _by_first_step(examples, order)
        else:
            self.outputs, self._first_steps = np.arange(self.size), np.zeros(self.size, int)
        self.dense = [np.zeros((len(self.outputs), self.size + _PADDING), np.float32) for _ in range(3)]
        if settings.dense_init == "normal":
            for row, first in zip(self.dense[0], normal_rows(self.size, seed), strict=True):
                row[: self.size] = first
        self._deltas = np.zeros((len(self.outputs), PERIOD), np.float32)
        self._features = np.zeros((PERIOD, self.size + _PADDING), np.float32)
        self._features[:, self.size] = 1
        self._steps = np.zeros(1, int)  # an array, so that a checkpoint can restore it

        state = tf.TensorSpec(self.convolutions.input_shape[1:])
        self._forward = tf.function(self._features_of, autograph=False).get_concrete_function(state)
        backward = tf.function(self._learn, autograph=False)
        self._backward = backward.get_concrete_function(state, tf.TensorSpec([self.size]))

    def kernels(self) -> dict[str, np.ndarray]:
        return {layer.name: layer.kernel.numpy() for layer in self._layers}

    def step(self, inputs: np.ndarray, target: np.ndarray) -> tuple[float, Sequence[np.ndarray]]:
        state = tf.constant(inputs)
        phase = self._steps[0] % PERIOD
        self._features[phase, : self.size] = self._forward(state).numpy()
        rows = np.searchsorted(self._first_steps, self._steps[0], side="right")
        self._steps += 1
        weights, momenta, velocities = self.dense
        errors, gradients = dense_step(
            weights,
            momenta,
            velocities,
            self._deltas,
            self._features,
            phase,
            target.ravel()[self.outputs[:rows]],
            np.float32(1 / self.size),
            np.float32(self.settings.slope),
            step_size(self.settings.learning_rate, self._steps[0]),
            np.float32(self.settings.epsilon),
        )
        kernels = self._backward(state, tf.constant(gradients.sum(axis=0)[: self.size]))
        return float(np.square(errors, dtype=float).sum()) / self.size, [each.numpy() for each in kernels]

    def state(self) -> list:
        """All that changes in training."""
        dense = *self.dense, self._deltas, self._features, self._steps
        return [*self.convolutions.trainable_variables, *self.optimizer.variables, *dense]

    def agent(self) -> PaperAgent:
        weights = self.dense[0]
        return PaperAgent(
            self.convolutions,
            self.outputs,
            weights[:, : self.size],
            weights[:, self.size],
            self.settings.slope,
        )

    def _features_of(self, state: tf.Tensor) -> tf.Tensor:
        return tf.reshape(self.convolutions(state[None])[-1], [-1])

    def _learn(self, state: tf.Tensor, gradient: tf.Tensor) -> list[tf.Tensor]:
        variables = self.convolutions.trainable_variables
        with tf.GradientTape() as tape:
            features = self._features_of(state)
        self.optimizer.apply(tape.gradient(features, variables, output_gradients=gradient), variables)
        return [tf.identity(layer.kernel) for layer in self._layers]


def _by_first_step(examples: Examples, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The targeted outputs in the order in which training first meets them, and the steps when it does."""
    first_epoch = examples.targets[order[: len(examples)]].tocoo()
    outputs, firsts = np.unique(first_epoch.col, return_index=True)
    ranking = np.argsort(firsts)
    return outputs[ranking], first_epoch.row[firsts[ranking]]
