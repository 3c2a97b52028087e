"""The local agent's training: Adam at batch size 1, with a rate that falls along a cosine."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from threadpoolctl import threadpool_limits

from mrin.agent.local.building import build_network, log_odds, tracked_layers
from mrin.agent.local.head import Head
from mrin.agent.local.model import LocalAgent
from mrin.agent.local.network import loss_weights
from mrin.agent.threads import limit_threads
from mrin.attribution.gradients import flat_weights
from mrin.attribution.loop import shuffled_order
from mrin.attribution.whitened import memory_needed
from mrin.data.examples import Examples
from mrin.errors import InputError
from mrin.game.definition import current_game
from mrin.memory import memory_ceiling
from mrin.settings import Local

_HEAD_RATE = 0.006  # whatever rate a user's network needs
_BASE_BYTES = 1e9  # TensorFlow's


class LocalEngine:
    def __init__(self, examples: int, steps: int, settings: Local, seed: int, *, with_head: bool = True) -> None:
        game = current_game()
        self._network, self._head = build_network(settings, seed), Head() if with_head else None
        self._layers = tracked_layers(self._network)
        rate = partial(keras.optimizers.schedules.CosineDecay, decay_steps=steps)
        self._optimizers = {self._network: keras.optimizers.Adam(rate(settings.learning_rate))}
        if self._head:
            self._optimizers[self._head] = keras.optimizers.Adam(rate(_HEAD_RATE), beta_2=0.99)
        for part, optimizer in self._optimizers.items():
            optimizer.build(part.trainable_variables)
        self._examples, self._steps = examples, np.zeros(1, int)  # an array, so that a checkpoint can restore it
        self._summed = np.zeros_like(self._weights())  # over the ends of the epochs
        self._step = tf.function(self._learn, autograph=False).get_concrete_function(
            tf.TensorSpec(game.state_shape), tf.TensorSpec(game.action_shape)
        )

    def kernels(self) -> dict[str, np.ndarray]:
        return {name: layer.kernel.numpy() for name, layer in self._layers.items()}

    def step(self, inputs: np.ndarray, target: np.ndarray) -> tuple[float, Sequence[np.ndarray]]:
        loss, kernels = self._step(tf.constant(inputs), tf.constant(target))
        self._steps += 1
        if not self._steps[0] % self._examples:
            self._summed += self._weights()
        return float(loss), [each.numpy() for each in kernels]

    def state(self) -> list:
        holders = [*self._optimizers, *self._optimizers.values()]
        return [*(variable for each in holders for variable in each.variables), self._steps, self._summed]

    def agent(self) -> LocalAgent:
        return LocalAgent(self._network, self._head, self._summed / int(self._steps[0] // self._examples))

    def _weights(self) -> np.ndarray:
        return np.concatenate(list(map(flat_weights, self._optimizers)))

    def _learn(self, state: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        losses = partial(tf.nn.sigmoid_cross_entropy_with_logits, target[None])
        with tf.GradientTape() as tape:
            values = log_odds(self._network(state[None], training=True))
            in_order = losses(self._head(state[None], target[None], tf.stop_gradient(values))) if self._head else 0.0
            loss = tf.reduce_mean(loss_weights() * losses(values) + in_order)
            # Summed, so that the gradients stay far above Adam's ε.
            total = (loss + sum(self._network.losses)) * float(np.prod(target.shape))
        variables = [part.trainable_variables for part in self._optimizers]
        for optimizer, *pair in zip(self._optimizers.values(), tape.gradient(total, variables), variables, strict=True):
            optimizer.apply(*pair)
        return loss, [tf.identity(layer.kernel) for layer in self._layers.values()]


def briefly_trained(examples: Examples, settings: Local, seed: int, most_steps: int) -> LocalAgent:
    """A network alone, without a head and without tracking."""
    order = shuffled_order(len(examples), settings.epochs, seed)[:most_steps]
    brief = LocalEngine(len(order), len(order), settings, seed, with_head=False)
    for index in order:
        brief.step(*examples.example(index))
    return brief.agent()


def engine(examples: Examples, order: np.ndarray, settings: Local, seed: int) -> LocalEngine:
    return LocalEngine(len(examples), len(order), settings, seed)


def use_threads(threads: int, settings: Local) -> None:
    """The network and the head learn side by side. Each operation has one thread, so its bits are always the same."""
    limit_threads(1, at_once=min(threads, 2))
    threadpool_limits(threads, "blas")


def check_resources(examples: Examples, settings: Local, folder: Path) -> None:
    """Training needs little memory, but explaining what it makes needs a gradient for each instance."""
    weights = build_network(settings, seed=0).count_params() + Head().count_params()
    needed, free = _BASE_BYTES + memory_needed(len(examples), weights), memory_ceiling()
    if needed > free:
        raise InputError(
            f"too little memory: `influence` needs {needed / 1e9:.1f} GB for {len(examples):,} instances and a local "
            f"agent of {weights:,} weights, and {free / 1e9:.1f} GB are free; use fewer, or leave that run out"
        )
