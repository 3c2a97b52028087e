"""The paper's agent once it is trained: its forward pass and its file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from mrin.agent.identity import fingerprint_of
from mrin.agent.interface import Forward, subject_of
from mrin.agent.paper.network import CONVOLUTIONS, build_convolutions, build_network
from mrin.agent.paper.screening import toggle_effects
from mrin.agent.suggestions import suggest
from mrin.attribution.method import LastLayer, Queries, Subject
from mrin.data.examples import Examples
from mrin.hdf5 import create_file, open_file, row_blocks

_HEAD_ROWS = 64


class PaperAgent:
    """The convolutions, and the dense layer's rows in use. Every other output is exactly 0."""

    suggest = staticmethod(suggest)

    def __init__(
        self,
        convolutions: keras.Model,
        outputs: np.ndarray,
        weights: np.ndarray,
        biases: np.ndarray,
        slope: float,
    ) -> None:
        self.convolutions = convolutions
        self.outputs = outputs  # (rows,): the output that each row computes
        self.weights = weights  # (rows, features)
        self.biases = biases
        self.slope = slope
        signature = [tf.TensorSpec(convolutions.input_shape)]
        self._convolve = tf.function(
            lambda states: convolutions.call(states), input_signature=signature, autograph=False
        )

    def convolve(self, states: np.ndarray) -> dict[str, np.ndarray]:
        outputs = self._convolve(tf.constant(states.astype(np.float32, copy=False)))
        return {"state": states} | {name: each.numpy() for name, each in zip(CONVOLUTIONS, outputs, strict=True)}

    def forward(self, states: np.ndarray) -> Forward:
        layers = self.convolve(states)
        features = layers["conv3"].reshape(len(states), -1)
        q = np.zeros_like(features)  # there are as many outputs as features
        q[:, self.outputs] = self._dense(features)
        return Forward(layers, q)

    def values(self, forward: Forward) -> np.ndarray:
        return forward.q

    def _dense(self, features: np.ndarray) -> np.ndarray:
        summed = features @ self.weights.T + self.biases
        return np.where(summed > 0, summed, np.float32(self.slope) * summed)

    def features(self, examples: Examples) -> np.ndarray:
        features = np.empty((len(examples), self.weights.shape[1]), np.float32)
        for rows in examples.batches():
            features[rows] = self.convolve(examples[rows].dense_states())["conv3"].reshape(-1, features.shape[1])
        return features

    def subject(self, examples: Callable[[], Examples], tracking: Path) -> Subject:
        # Only the rows that it has learned most, so that the rest can be freed: at scale, a method needs their room.
        small = self.only(self.outputs[np.argsort(-self.biases, kind="stable")[:_HEAD_ROWS]].tolist())
        return subject_of(examples, tracking)._replace(
            features=lambda: small.features(examples()), head=lambda features: (small.outputs, small._dense(features))
        )

    def queries(self, forward: Forward, outputs: Sequence[Sequence[int]]) -> Queries:
        return Queries.about(forward.layers, outputs, forward.q.shape[1])

    def snapshot(self, training: Examples, queries: Examples) -> tuple[LastLayer, LastLayer]:
        return self.last_layer(training, of_loss=True), self.last_layer(queries, of_loss=False)

    def last_layer(self, examples: Examples, *, of_loss: bool) -> LastLayer:
        """Its gradients: of minus the examples' loss, or else of each output."""
        layers, q, _ = self.forward(examples.dense_states())
        gains = np.where(q > 0, np.float32(1), np.float32(self.slope))  # LeakyReLU's derivative
        return LastLayer(layers["conv3"].reshape(len(q), -1), (examples.targets - q) * gains if of_loss else gains)

    def only(self, outputs: Sequence[int]) -> "PaperAgent":
        """It has a row for each of them, in their order."""
        wanted = np.array(outputs, int)
        weights = np.zeros((len(wanted), self.weights.shape[1]), np.float32)
        biases = np.zeros(len(wanted), np.float32)
        _, own, theirs = np.intersect1d(wanted, self.outputs, return_indices=True)
        weights[own], biases[own] = self.weights[theirs], self.biases[theirs]
        return PaperAgent(self.convolutions, wanted, weights, biases, self.slope)

    def toggle_effects(self, state: np.ndarray, outputs: Sequence[int]) -> np.ndarray:
        """Exactly, but before the last LeakyReLU."""
        return toggle_effects(lambda states: self.convolve(states)["conv3"], self.only(outputs).weights, state)

    def fingerprint(self) -> str:
        return fingerprint_of(self.biases)

    def to_keras(self) -> keras.Model:
        """A standard model that predicts the same."""
        model = build_network(self.convolutions, self.slope)
        size = self.weights.shape[1]
        kernel, bias = np.zeros((size, size), np.float32), np.zeros(size, np.float32)
        kernel[:, self.outputs], bias[self.outputs] = self.weights.T, self.biases
        model.get_layer("dense").set_weights([kernel, bias])
        return model

    def save(self, path: Path, **attributes: object) -> None:
        with create_file(path) as file:
            file.attrs.update(attributes, width=self.convolutions.input_shape[1], slope=self.slope)
            for name in CONVOLUTIONS:
                file[f"{name}/kernel"], file[f"{name}/bias"] = self.convolutions.get_layer(name).get_weights()
            file["dense/outputs"], file["dense/biases"] = self.outputs, self.biases
            weights = file.create_dataset("dense/weights", self.weights.shape, "f4")
            for rows in row_blocks(weights):  # h5py would copy a strided array whole
                weights[rows] = self.weights[rows]


def load(path: Path, network: str | None = None) -> PaperAgent:
    """This agent's network is fixed, so `network` is not used."""
    with open_file(path) as file:
        slope = float(file.attrs["slope"])
        convolutions = build_convolutions(int(file.attrs["width"]), slope)
        for name in CONVOLUTIONS:
            convolutions.get_layer(name).set_weights([file[f"{name}/kernel"][:], file[f"{name}/bias"][:]])
        outputs, weights, biases = (file[f"dense/{name}"][:] for name in ("outputs", "weights", "biases"))
        return PaperAgent(convolutions, outputs, weights, biases, slope)
