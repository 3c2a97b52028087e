"""The paper's method: find the most activated filter, and let its weights vote."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mrin.attribution.method import Method, Queries, Subject
from mrin.errors import InputError
from mrin.hdf5 import open_file, read_texts


class Vote(NamedTuple):
    filter: int | None  # None if nothing is activated
    position: tuple[int, ...] | None  # of the most activated neuron, if that was asked for
    activation: float
    instances: np.ndarray  # those with a vote, most responsible first
    votes: np.ndarray  # for each of them


_NO_VOTE = Vote(None, None, 0.0, np.array([], int), np.array([], int))


@dataclass(frozen=True)
class Votes(Method):
    layer: str
    unit: str  # filter or neuron
    sign: str
    mrin: np.ndarray  # the layer's, as tracking.py describes them
    totals: np.ndarray

    @classmethod
    def fit(cls, subject: Subject, **options: Any) -> Self:
        return cls.read(subject.tracking, **options)

    @classmethod
    def read(cls, tracking: Path, *, layer: str | None = None, unit: str = "filter", sign: str = "absolute") -> Self:
        """From a tracking file. The defaults are the paper's, whose layer is the first."""
        with open_file(tracking) as file:
            layer = layer or read_texts(file["layers"])[0]
            if layer not in file:
                raise InputError(
                    f"the network has no layer {layer} to track, only {', '.join(read_texts(file['layers']))}"
                )
            return cls(layer, unit, sign, file[layer]["mrin"][:], file[layer]["totals"][:])

    def vote(self, inputs: np.ndarray, outputs: np.ndarray) -> Vote:
        """From the layer's inputs and outputs for one query."""
        if self.unit == "neuron":
            return neuron_vote(inputs, outputs, self.mrin, self.totals, sign=self.sign)
        return filter_vote(outputs, self.mrin, self.totals, sign=self.sign)

    def votes(self, layers: dict[str, np.ndarray]) -> list[Vote]:
        """For a batch, whose `layers` are as in `Queries`."""
        return list(map(self.vote, inputs_of(self.layer, layers), layers[self.layer]))

    def scores(self, queries: Queries) -> np.ndarray:
        """The votes. A fraction of a vote keeps their order among ties."""
        votes = self.votes(queries.layers)
        scores = np.zeros((len(votes), len(self.totals)))
        for row, vote in zip(scores, votes, strict=True):
            row[vote.instances] = vote.votes - 1e-6 * np.arange(len(vote.votes))
        return np.broadcast_to(scores, (len(queries.chosen), len(self.totals)))


def inputs_of(layer: str, layers: dict[str, np.ndarray]) -> np.ndarray:
    """What a layer is fed: the one before it among `layers`."""
    names = list(layers)
    return layers[names[names.index(layer) - 1]]


def magnitudes(outputs: np.ndarray, sign: str) -> np.ndarray:
    """How strongly each output counts as activated: `absolute`, or only the `positive` or `negative` part."""
    if sign == "absolute":
        return np.abs(outputs)
    return np.maximum({"positive": 1, "negative": -1}[sign] * outputs, 0)


def count_votes(entries: np.ndarray, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Instances by how often they stand among some MRIN entries, with those counts.

    A weight that never changed does not vote. Ties go to the larger total change, then the earlier instance.
    """
    instances, votes = np.unique(entries[entries >= 0], return_counts=True)
    ranking = np.lexsort((instances, -totals[instances], -votes))
    return instances[ranking], votes[ranking]


def filter_vote(outputs: np.ndarray, mrin: np.ndarray, totals: np.ndarray, *, sign: str = "absolute") -> Vote:
    """The vote of the filter whose slice of a layer's `outputs` (..., filters) has the largest magnitude."""
    strengths = magnitudes(outputs, sign).reshape(-1, outputs.shape[-1]).sum(axis=0, dtype=np.float64)
    if not strengths.any():
        return _NO_VOTE
    best = int(strengths.argmax())
    return Vote(best, None, float(strengths[best]), *count_votes(mrin[best], totals[:, best]))


def neuron_vote(
    inputs: np.ndarray, outputs: np.ndarray, mrin: np.ndarray, totals: np.ndarray, *, sign: str = "absolute"
) -> Vote:
    """The vote of the single most activated output of a convolution with stride 1 and same padding.

    Only the weights that fed it vote: those whose input at its position is not zero.
    """
    strengths = magnitudes(outputs, sign)
    if not strengths.any():
        return _NO_VOTE
    *position, best = (int(index) for index in np.unravel_index(strengths.argmax(), strengths.shape))
    sizes = mrin.shape[1:-1]
    padded = np.pad(inputs != 0, [((size - 1) // 2, size // 2) for size in sizes] + [(0, 0)])
    fed = padded[tuple(slice(at, at + size) for at, size in zip(position, sizes, strict=True))]
    return Vote(best, tuple(position), float(strengths.max()), *count_votes(mrin[best][fed], totals[:, best]))
