"""Noisy copies of a network, each of which turns an example into a short sketch of its gradient.

A retraining would end at other weights. What holds for several noisy copies holds for it far better than what holds
for the one set of weights at hand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mrin.attribution.library.network import Gradients, Network
from mrin.attribution.sketching import DenseSketch, random_signs
from mrin.attribution.trees import count

NOISES = (0.8, 0.55, 0.4, 0.28, 0.2, 0.14, 0.1, 0.05)  # each weight's standard deviation, as a share of its size
_TRIAL = 32  # examples that a copy's likeness to the network is measured on, at least
BALANCE = 0.25


@dataclass
class Copy:
    changed: dict[int, np.ndarray]  # its weights, where they are not the model's
    direction: np.ndarray  # the gradient is that of this random sum of the logits, so no label enters it
    signs: list[np.ndarray]  # for the weights that are sketched one by one, times their array's share
    dense: list[DenseSketch]
    width: int
    scale: float = 1.0  # what its sketches are divided by

    @classmethod
    def draw(
        cls,
        network: Network,
        start: dict[int, np.ndarray],
        noise: float,
        width: int,
        sample: list[Any],
        random: np.random.Generator,
    ) -> "Copy":
        """A copy of the network at the weights `start`, with its sketch fitted to a `sample` of batches."""
        drawn = [random_signs(network.sizes[place], random) for place in network.others]
        changed = noisy(network, start, noise, random)
        copy = cls(changed, random_signs(network.anatomy.outputs, random), drawn, [], width)
        found = list(map(copy.gradients(network), sample))
        for at, layer in enumerate(network.plain):
            inputs = np.concatenate([with_ones(each.inputs[at], layer.use_bias) for each in found])
            slopes = np.concatenate([each.slopes[at] for each in found])
            square = (np.square(inputs, dtype=float).sum(axis=1) * np.square(slopes, dtype=float).sum(axis=1)).mean()
            share = _share(square, inputs.shape[1] * layer.units)
            copy.dense.append(DenseSketch.draw(inputs, layer.units, width, share, random))
        for at, signs in enumerate(copy.signs):
            signs *= _share(np.concatenate([each.squares[at] for each in found]).mean(), len(signs))
        return copy

    def gradients(self, network: Network) -> Callable[[Any], Gradients]:
        """As a function of a batch."""
        tensors = network.adapter.tensors(self.changed), network.backend.to_tensors(self.signs)
        return lambda batch: network.gradients(
            *tensors, self.width, batch, [np.tile(self.direction, (count(batch), 1))]
        )

    def sketch(self, network: Network, found: Gradients) -> np.ndarray:
        """(examples, width)."""
        parts = zip(self.dense, network.plain, found.inputs, found.slopes, strict=True)
        dense = (each(with_ones(inputs, layer.use_bias), slopes, self.width) for each, layer, inputs, slopes in parts)
        return sum(dense, found.folded) / np.float32(self.scale)


def bearable_noise(network: Network, sample: list[Any], likeness: float, random: np.random.Generator) -> float:
    """The most noise at which a copy's logits keep a correlation of `likeness` with the network's, in every head.

    A deep network bears less than a shallow one.
    """

    def logits(noise: float) -> list[np.ndarray]:
        weights = network.adapter.tensors(noisy(network, {}, noise, random))
        heads = zip(*(network.logits(weights, batch) for batch in some), strict=True)
        rows = [np.concatenate([each.reshape(-1, each.shape[-1]) for each in head]) for head in heads]
        centred = [(each - each.mean(axis=0)).ravel() for each in rows]
        return [each / (np.linalg.norm(each) or 1) for each in centred]

    def is_alike(noise: float) -> bool:
        return np.mean([list(map(np.dot, logits(noise), own)) for _ in range(3)], axis=0).min() >= likeness

    some = sample[: -(-_TRIAL // count(sample[0]))]
    own = logits(0)
    return next(filter(is_alike, NOISES), NOISES[-1])


def noisy(
    network: Network, start: dict[int, np.ndarray], noise: float, random: np.random.Generator
) -> dict[int, np.ndarray]:
    """The chosen kernels with noise, at the same mean square."""
    changed, own = dict(start), network.adapter.weights()
    for place in network.anatomy.chosen:
        if noise and own[place].ndim > 1:
            factors = 1 + noise * random.standard_normal(own[place].shape, np.float32)
            changed[place] = start.get(place, own[place]) * factors / np.float32(np.hypot(1, noise))
    return changed


def with_ones(inputs: np.ndarray, bias: bool) -> np.ndarray:
    """A bias is the weight of an input that is always 1."""
    return np.c_[inputs, np.ones(len(inputs), np.float32)] if bias else inputs


def _share(square: float, size: int) -> float:
    """An array's factor, given its gradients' mean squared length. As under Adam, small gradients count for more."""
    return float((square / size) ** -BALANCE) if square > 1e-20 * size else 0.0
