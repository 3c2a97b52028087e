"""The local agent's training: Adam at batch size 1, with a rate that falls along a cosine."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from threadpoolctl import threadpool_limits

from mrin.agent.local.adam import Adam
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

# Whatever rate a user's network needs. At a higher one, the head memorises more and predicts new levels far worse.
_HEAD_RATE = 0.001
_BASE_BYTES = 1e9  # TensorFlow's


class LocalEngine:
    def __init__(self, examples: int, steps: int, settings: Local, seed: int, *, with_head: bool = True) -> None:
        game = current_game()
        self._network, self._head = build_network(settings, seed), Head() if with_head else None
        self._layers = tracked_layers(self._network)
        self._optimizers = {self._network: Adam(self._network.trainable_variables, settings.learning_rate, steps)}
        if self._head:
            self._optimizers[self._head] = Adam(self._head.trainable_variables, _HEAD_RATE, steps, beta_2=0.99)
        self._examples, self._steps = examples, np.zeros(1, int)  # an array, so that a checkpoint can restore it
        # Each epoch counts as much as its mean rate, since that is how far it moves the weights.
        self._shares = 1 + np.cos(np.pi * np.arange(examples / 2, steps, examples) / steps, dtype=np.float32)
        self._summed = np.zeros_like(self._weights())  # over the ends of the epochs, by those shares
        self._step = tf.function(self._learn, autograph=False).get_concrete_function(
            tf.TensorSpec(game.state_shape), tf.TensorSpec(game.action_shape)
        )

    def kernels(self) -> dict[str, np.ndarray]:
        return {name: layer.kernel.numpy() for name, layer in self._layers.items()}

    def step(self, inputs: np.ndarray, target: np.ndarray) -> tuple[float, Sequence[np.ndarray]]:
        loss, kernels = self._step(tf.constant(inputs), tf.constant(target))
        self._steps += 1
        if not self._steps[0] % self._examples:
            self._summed += self._shares[self._steps[0] // self._examples - 1] * self._weights()
        return float(loss), [each.numpy() for each in kernels]

    def state(self) -> list:
        holders = [*self._optimizers, *self._optimizers.values()]
        return [*(variable for each in holders for variable in each.variables), self._steps, self._summed]

    def agent(self) -> LocalAgent:
        total = self._shares[: self._steps[0] // self._examples].sum()
        return LocalAgent(self._network, self._head, self._summed / total)

    def _weights(self) -> np.ndarray:
        return np.concatenate(list(map(flat_weights, self._optimizers)))

    def _learn(self, state: tf.Tensor, target: tf.Tensor) -> tuple[tf.Tensor, list[tf.Tensor]]:
        def losses(z: tf.Tensor) -> tf.Tensor:
            return tf.nn.softplus(z) - target * z

        with tf.GradientTape() as tape:
            values = log_odds(self._network(state[None], training=True))
            in_order = losses(self._head(state[None], target[None], tf.stop_gradient(values))) if self._head else 0.0
            loss = tf.reduce_mean(loss_weights() * losses(values) + in_order)
            # Summed, so that the gradients stay far above Adam's ε.
            total = (loss + sum(self._network.losses)) * float(np.prod(target.shape))
        optimizers = list(self._optimizers.values())
        for optimizer, own in zip(optimizers, tape.gradient(total, [each.weights for each in optimizers]), strict=True):
            optimizer.apply(own)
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
