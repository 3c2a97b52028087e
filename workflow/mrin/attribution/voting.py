"""The paper's method: find the most activated filter, and let its weights vote."""

from typing import NamedTuple

import numpy as np


class Vote(NamedTuple):
    filter: int
    position: tuple[int, ...] | None  # of the most activated neuron, if that was asked for
    activation: float
    instances: np.ndarray  # those with a vote, most responsible first
    votes: np.ndarray  # for each of them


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
    best = int(strengths.argmax())
    return Vote(best, None, float(strengths[best]), *count_votes(mrin[best], totals[:, best]))


def neuron_vote(
    inputs: np.ndarray, outputs: np.ndarray, mrin: np.ndarray, totals: np.ndarray, *, sign: str = "absolute"
) -> Vote:
    """The vote of the single most activated output of a convolution with stride 1 and same padding.

    Only the weights that fed it vote: those whose input at its position is not zero.
    """
    strengths = magnitudes(outputs, sign)
    *position, best = (int(index) for index in np.unravel_index(strengths.argmax(), strengths.shape))
    sizes = mrin.shape[1:-1]
    padded = np.pad(inputs != 0, [((size - 1) // 2, size // 2) for size in sizes] + [(0, 0)])
    fed = padded[tuple(slice(at, at + size) for at, size in zip(position, sizes, strict=True))]
    return Vote(best, tuple(position), float(strengths.max()), *count_votes(mrin[best][fed], totals[:, best]))
