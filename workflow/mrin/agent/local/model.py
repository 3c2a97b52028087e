"""The local agent once it is trained: its forward pass and its file."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from functools import cached_property
from math import prod
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from scipy.special import expit

from mrin.agent.identity import fingerprint_of
from mrin.agent.interface import Forward, subject_of
from mrin.agent.local.building import log_odds, tracked_layers
from mrin.agent.local.files import read_agent, write_agent
from mrin.agent.local.head import Head, WithHead
from mrin.agent.local.network import loss_weights
from mrin.agent.local.turn import sampled_turn
from mrin.agent.suggestions import Suggestion
from mrin.attribution.adapters.keras_adapter import KerasAdapter
from mrin.attribution.gradients import Differentiable, TeacherForced, flat_weights
from mrin.attribution.layers import recording, wrapped
from mrin.attribution.method import Queries, Subject
from mrin.data.examples import Examples
from mrin.game.definition import current_game
from mrin.levels.level import Level, Object
from mrin.settings import Suggestions


class LocalAgent:
    """Its value for a placement is the chance that the final level holds it."""

    def __init__(self, model: keras.Model, head: Head | None, mean_weights: np.ndarray) -> None:
        """`mean_weights` are the trainable ones of both, flat, as a weighted mean over the ends of its epochs.

        An agent from before release 0.3 has no `head`.
        """
        self.model, self.head, self._mean_weights = model, head, mean_weights
        self.head_weights = head and head.arrays()
        self._tracked = tracked_layers(model)
        self._forward = tf.function(
            self._all_outputs, input_signature=[tf.TensorSpec((None, *current_game().state_shape))], autograph=False
        )

    def forward(self, states: np.ndarray) -> Forward:
        z, layers = keras.tree.map_structure(np.asarray, self._forward(states.astype(np.float32, copy=False)))
        ordered = {key: layers[name][side] for name in self._tracked for side, key in enumerate((f"into_{name}", name))}
        return Forward({"state": states} | ordered, expit(z.reshape(len(z), -1)))

    def suggest(
        self,
        q: np.ndarray,
        level: Level,
        start: int,
        settings: Suggestions,
        *,
        never: Collection[Object] = (),
        seed: int | None = None,
        nudges: np.ndarray | None = None,
    ) -> list[Suggestion]:
        return sampled_turn(self.head_weights, q, level, start, settings, never=never, seed=seed, nudges=nudges)

    def values(self, forward: Forward) -> np.ndarray:
        if forward.added is None or not self.head:
            return forward.q
        inputs = np.hstack(
            [forward.layers["state"].reshape(len(forward.q), -1), forward.added, np.ones((len(forward.q), 1))]
        )
        return expit(self.network.outputs(inputs)[:, forward.q.shape[1] :])

    def subject(self, examples: Callable[[], Examples], tracking: Path) -> Subject:
        return subject_of(examples, tracking)._replace(
            network=lambda: self.network, mean_weights=lambda: self._mean_weights
        )

    def queries(self, forward: Forward, outputs: Sequence[Sequence[int]]) -> Queries:
        asked = Queries.about(forward.layers, outputs, forward.q.shape[1])
        return asked._replace(network=lambda: self.network, given=forward.added)

    @cached_property
    def network(self) -> Differentiable:
        states, outputs = current_game().state_shape, prod(current_game().action_shape)
        weights = np.resize(loss_weights(), outputs)
        if not self.head:
            return Differentiable(KerasAdapter(self.model), states, log_odds, weights)
        both = KerasAdapter(WithHead(self.model, self.head))
        shape, weights = (prod(states) + outputs + 1,), np.append(weights, np.ones_like(weights))
        return TeacherForced(both, shape, log_odds, weights, first_arrays=len(self.model.trainable_weights))

    def snapshot(self, training: Examples, queries: Examples) -> tuple[np.ndarray, np.ndarray]:
        weights = self.network.weights()
        return weights, weights

    def only(self, outputs: Sequence[int]) -> "LocalAgent":
        return self

    def toggle_effects(self, state: np.ndarray, outputs: Sequence[int]) -> np.ndarray:
        """To first order in the log-odds."""
        states = tf.constant(np.repeat(state[None], len(outputs), axis=0), tf.float32)
        with tf.GradientTape() as tape:
            tape.watch(states)
            every = tf.reshape(log_odds(self.model(states, training=False)), (len(outputs), -1))
            own = tf.gather(every, list(outputs), batch_dims=1)
        changes = np.moveaxis(tape.gradient(own, states).numpy() * np.where(state, -1, 1), 0, -1)
        return (expit(own.numpy() + changes) - expit(own.numpy())).astype(np.float32)

    def fingerprint(self) -> str:
        return fingerprint_of(flat_weights(self.model))

    def to_keras(self) -> keras.Model:
        return self.model

    def save(self, path: Path, **attributes: object) -> None:
        write_agent(path, self.model, self.head, self._mean_weights, attributes | {"fingerprint": self.fingerprint()})

    def _all_outputs(self, states: tf.Tensor) -> tuple[tf.Tensor, dict[str, tuple[tf.Tensor, tf.Tensor]]]:
        """It listens in as the model is traced, since a layer's own `output` may be of another graph."""
        heard: dict[str, list] = {name: [] for name in self._tracked}
        with ExitStack() as stack:
            for name, layer in self._tracked.items():
                stack.enter_context(wrapped(layer, "call", recording(heard[name])))
            outputs = log_odds(self.model(states, training=False))
        return outputs, {name: calls[-1] for name, calls in heard.items()}


def load(path: Path, network: str | None = None) -> LocalAgent:
    return LocalAgent(*read_agent(path, network))
