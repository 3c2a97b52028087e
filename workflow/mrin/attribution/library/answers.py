"""A finished, tracked training of a user's model, and the questions that it answers."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import h5py
import keras
import numpy as np

from mrin.attribution.library.heads import Head
from mrin.attribution.library.keras_probe import Probe
from mrin.attribution.library.last_layer import LastLayerInfluence
from mrin.attribution.voting import filter_vote
from mrin.errors import InputError
from mrin.hdf5 import read_texts

LIBRARY_GROUP = "library"  # what the store holds beyond the format in tracking.py


class Example(NamedTuple):
    row: int  # in the training data
    id: str
    score: float


@dataclass(frozen=True)
class Explanation:
    method: str
    output: int  # the class or unit
    prediction: float  # its probability or value
    supporters: list[Example]  # strongest first
    opponents: list[Example]  # none under `mrin`, whose votes have no sign
    scores: np.ndarray = field(repr=False, compare=False)  # of every training example
    layer: str | None = None  # under `mrin`, where the most activated filter is
    filter: int | None = None


class Run:
    """Made by `mrin.track` and `mrin.load`. It keeps no file open."""

    def __init__(self, model: keras.Model, store: h5py.File, damping: float | None) -> None:
        group = store[LIBRARY_GROUP]
        self.model = model
        self.ids, self.layers = read_texts(store["ids"]), read_texts(store["layers"])
        self.loss: np.ndarray = store["loss"][:]  # each epoch's mean
        self._votes = {name: (store[name]["mrin"][:], store[name]["totals"][:]) for name in self.layers}
        self._features, self._targets = group["features"][:], group["targets"][:]
        self._head = Head(group.attrs["head"], self._targets.shape[1])
        self._probe, self._damping = Probe(model), damping
        self._weights, self._checksum = self._probe.weights(), _checksum(model)

    @property
    def damping(self) -> float:
        return self._influence.damping

    def explain(
        self,
        x: Any,
        *,
        method: str = "influence",
        k: int = 5,
        output: int | None = None,
        layer: str | keras.Layer | None = None,
        sign: str | None = None,
    ) -> Explanation:
        """The `k` training examples most responsible for the prediction on one example `x`.

        `output` is a class or unit, by default the highest. `layer` and `sign` are settings of `mrin`.
        """
        _check_choice("method", method, ["influence", "mrin"])
        check_count("k", k)
        if method == "influence" and (layer is not None or sign is not None):
            raise InputError("layer and sign are settings of method='mrin'; influence uses the last layer")
        if method == "mrin" and output is not None:
            raise InputError("method='mrin' gives one answer for all outputs; use influence to choose one")
        if _checksum(self.model) != self._checksum:
            raise InputError("the model's weights have changed since it was tracked; reopen it with mrin.load")
        batch = self._probe.examples(x, single=True)
        features = self._probe.features(batch)[0]
        output, prediction, gradient = self._head.question((features @ self._weights).astype(float), output)
        if method == "influence":
            scores = self._influence.scores(features, gradient)
            supporters, opponents = (self._examples(_positive(way * scores)[:k], scores) for way in (1, -1))
            return Explanation(method, output, prediction, supporters, opponents, scores)
        name, sign = getattr(layer, "name", layer) or self.layers[0], sign or "absolute"
        _check_choice("layer", name, self.layers)
        _check_choice("sign", sign, ["absolute", "positive", "negative"])
        vote = filter_vote(self._probe.activations(name, batch), *self._votes[name], sign=sign)
        scores = np.zeros(len(self.ids))
        if not vote.activation:
            return Explanation(method, output, prediction, [], [], scores, name)
        scores[vote.instances] = vote.votes
        supporters = self._examples(vote.instances[:k], scores)
        return Explanation(method, output, prediction, supporters, [], scores, name, vote.filter)

    def mislabelled(self, k: int | None = None) -> list[Example]:
        """The `k` likeliest mislabelled examples, or all, by their estimated loss had they been left out."""
        if k is not None:
            check_count("k", k)
        return self._examples(np.argsort(-self._suspicion, kind="stable")[:k], self._suspicion)

    @cached_property
    def _influence(self) -> LastLayerInfluence:
        return LastLayerInfluence(self._head, self._features, self._weights, self._targets, damping=self._damping)

    @cached_property
    def _suspicion(self) -> np.ndarray:
        return self._influence.left_out_losses()

    def _examples(self, rows: np.ndarray, scores: np.ndarray) -> list[Example]:
        return [Example(int(row), self.ids[row], float(scores[row])) for row in rows]


def check_count(name: str, value: object, *, least: int = 1) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")


def _check_choice(name: str, value: object, choices: list[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _positive(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores, kind="stable")[: (scores > 0).sum()]


def _checksum(model: keras.Model) -> list[int]:
    return [zlib.crc32(weight.numpy().tobytes()) for weight in model.weights]
