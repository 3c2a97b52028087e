"""The check of the engine's per-example gradients against the one that the model's framework trains by.

Each example's gradient has its own weight in the sum that is compared. So one that is given to the wrong example shows
as well as one that is wrong.
"""

from typing import Any

import numpy as np

from mrin.attribution.adapters.taps import folded, projected
from mrin.attribution.library.members import finite
from mrin.attribution.library.network import Network
from mrin.attribution.sketching import random_sides, random_signs
from mrin.attribution.trees import count, take
from mrin.errors import InputError

_LOOSER = 5  # rounding may put a ReLU on its other side, which moves a gradient further than it does an output


def check_gradients(network: Network, batch: Any) -> None:
    """Drop the taps that give wrong gradients on a `batch`, and refuse the model if they are still wrong."""
    batch = take(batch, np.arange(max(2, count(batch))) % count(batch))
    random, tolerance = np.random.default_rng(0), network.structure.tolerance
    logits = network.logits(network.adapter.tensors({}), batch)
    directions = [random_signs(each.size, random).reshape(each.shape) for each in logits]
    shares = np.resize(np.array([1, -0.5, 2, -1.5], np.float32), count(batch))
    places = [*network.others, *(dense.places[0] for dense in network.plain)]
    weighted = [np.einsum("e,e...->e...", shares, each) for each in directions]
    own = dict(zip(places, map(finite, network.own_gradients(places, batch, weighted)), strict=True))
    while True:
        tapped = network.structure.tapped
        try:
            errors = _errors(network, batch, directions, shares, own)
        except Exception:  # a tapped layer is called in a traced loop, say: each backend has its own error
            if not tapped:
                raise
            errors = dict.fromkeys(tapped, np.inf)
        if (kept := [place for place in tapped if errors[place] <= tolerance]) == tapped:
            break
        network.use_taps(kept)
    if not all(error <= _LOOSER * tolerance for error in errors.values()):
        raise InputError(
            "the model's per-example gradients do not add up to the gradient that its framework computes for a batch; "
            "a layer may be mixing the examples, or reading its weights in an unusual way"
        )


def _errors(
    network: Network, batch: Any, directions: list[np.ndarray], shares: np.ndarray, own: dict[int, np.ndarray]
) -> dict[int, float]:
    """Each gradient's relative error, by place. A gradient near 0 is measured against the longest one."""
    adapter, sides = network.adapter, random_sides(network.large.values(), np.random.default_rng(0))
    found = network.gradients(adapter.tensors({}), network.backend.to_tensors(sides), batch, directions)
    pairs = {at: (shares @ each, own[at].ravel()) for at, each in zip(network.others, found.others, strict=True)}
    for (place, shape), (rows, columns) in zip(network.large.items(), sides, strict=True):
        height, width = projected(shape)
        narrow = folded(np, own[place].reshape(shape) * columns, width)
        pairs[place] = pairs[place][0], folded(np, narrow.T * rows, height).T.ravel()
    for dense, inputs, slopes in zip(network.plain, found.inputs, found.slopes, strict=True):
        pairs[dense.places[0]] = inputs.T * shares @ slopes, adapter.as_kernel(own[dense.places[0]])
    lengths = {place: float(np.linalg.norm(theirs)) for place, (_, theirs) in pairs.items()}
    floor = network.structure.tolerance * max(lengths.values()) or 1.0
    return {at: float(np.linalg.norm(ours - theirs)) / (lengths[at] + floor) for at, (ours, theirs) in pairs.items()}
