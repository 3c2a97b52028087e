"""The local agent's training: Adam at batch size 1, with a rate that falls along a cosine."""

from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from threadpoolctl import threadpool_limits

from mrin.agent.local.building import build_network, log_odds, tracked_layers
from mrin.agent.local.model import LocalAgent
from mrin.agent.local.network import LOSS_WEIGHTS
from mrin.agent.threads import limit_threads
from mrin.attribution.gradients import flat_weights
from mrin.attribution.whitened import memory_needed
from mrin.data.examples import Examples
from mrin.errors import InputError
from mrin.levels.tensors import ACTION_SHAPE, STATE_SHAPE
from mrin.memory import memory_ceiling
from mrin.settings import Local

_BASE_BYTES = 1e9  # TensorFlow's


class LocalEngine:
    def __init__(self, examples: int, steps: int, settings: Local, seed: int) -> None:
        self.model = build_network(settings, seed)
        self._layers = tracked_layers(self.model)
        self._optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(settings.learning_rate, steps))
        self._optimizer.build(self.model.trainable_variables)
        self._examples, self._steps = examples, np.zeros(1, int)  # an array, so that a checkpoint can restore it
        self._summed = np.zeros_like(flat_weights(self.model))  # over the ends of the epochs
        self._step = tf.function(self._learn, autograph=False).get_concrete_function(
            tf.TensorSpec(STATE_SHAPE), tf.TensorSpec(ACTION_SHAPE)
        )

    def kernels(self) -> dict[str, np.ndarray]:
        return {name: layer.kernel.numpy() for name, layer in self._layers.items()}

    def step(self, inputs: np.ndarray, target: np.ndarray) -> tuple[float, Sequence[np.ndarray]]:
        loss, kernels = self._step(tf.constant(inputs), tf.constant(target))
        self._steps += 1
        if not self._steps[0] % self._examples:
            self._summed += flat_weights(self.model)
        return float(loss), [each.numpy() for each in kernels]

    def state(self) -> list:
        return [*self.model.variables, *self._optimizer.variables, self._steps, self._summed]

    def agent(self) -> LocalAgent:
        return LocalAgent(self.model, self._summed / int(self._steps[0] // self._examples))

    def _learn(self, state: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        variables = self.model.trainable_variables
        with tf.GradientTape() as tape:
            z = log_odds(self.model(state[None], training=True))[0]
            loss = tf.reduce_mean(LOSS_WEIGHTS * tf.nn.sigmoid_cross_entropy_with_logits(target, z))
            # Summed, so that the gradients stay far above Adam's ε.
            total = (loss + sum(self.model.losses)) * float(np.prod(ACTION_SHAPE))
        self._optimizer.apply(tape.gradient(total, variables), variables)
        return loss, [tf.identity(layer.kernel) for layer in self._layers.values()]


def engine(examples: Examples, order: np.ndarray, settings: Local, seed: int) -> LocalEngine:
    return LocalEngine(len(examples), len(order), settings, seed)


def use_threads(threads: int, settings: Local) -> None:
    """A step is too small to share out, and on one thread its bits are always the same."""
    limit_threads(1)
    threadpool_limits(threads, "blas")


def check_resources(examples: Examples, settings: Local, folder: Path) -> None:
    """Training needs little memory, but explaining what it makes needs a gradient for each instance."""
    weights = build_network(settings, seed=0).count_params()
    needed, free = _BASE_BYTES + memory_needed(len(examples), weights), memory_ceiling()
    if needed > free:
        raise InputError(
            f"too little memory: `influence` needs {needed / 1e9:.1f} GB for {len(examples):,} instances and a local "
            f"agent of {weights:,} weights, and {free / 1e9:.1f} GB are free; use fewer, or leave that run out"
        )
