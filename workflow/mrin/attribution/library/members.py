"""The members of an ensemble. Each is the network with noisy weights, and sketches an example's gradient.

A retraining would end at other weights, so a mean over the members predicts it far better than the one trained network.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mrin.attribution.adapters.taps import folded, projected
from mrin.attribution.library.network import Gradients, Network, Sketch
from mrin.attribution.sketching import DenseSketch, random_sides, random_signs
from mrin.attribution.solver import mean_square
from mrin.attribution.trees import count, joined
from mrin.attribution.whitening import rotated
from mrin.errors import InputError

NOISES = (0.8, 0.55, 0.4, 0.28, 0.2, 0.14, 0.1, 0.05)  # each weight's standard deviation, as a share of its size
_TRIAL = 32  # examples that a member's correlation with the network is measured on, at least
BALANCE = 0.25


@dataclass
class Member:
    changed: dict[int, np.ndarray]  # its weights, where they are not the model's
    direction: np.ndarray  # the gradient is that of this random sum of the logits, so no label enters it
    signs: list[np.ndarray]  # for the numbers that are sketched one by one, times their array's share
    dense: list[DenseSketch]
    width: int
    scale: float = 1.0  # what its sketches are divided by
    sides: list[list[np.ndarray]] = field(default_factory=list)  # `Sides` for each of the network's large matrices
    bases: dict[int, list[np.ndarray]] = field(default_factory=dict)  # two for each matrix that is whitened

    @classmethod
    def draw(
        cls,
        network: Network,
        start: dict[int, np.ndarray],
        noise: float,
        width: int,
        sample: list[Any],
        random: np.random.Generator,
    ) -> "Member":
        """A member around the weights `start`. Its sketches of a `sample` have a mean square length of 1."""
        drawn = [random_signs(size, random) for size in network.numbers]
        changed = noisy(network, start, noise, random)
        direction, sides = random_signs(network.structure.outputs, random), random_sides(network.large.values(), random)
        member = cls(changed, direction, drawn, [], width, sides=sides)
        inputs, slopes, others = joined(list(map(member.gradients(network, sketched=False), sample)))
        for layer, own, slope in zip(network.plain, inputs, slopes, strict=True):
            own = with_ones(own, layer.use_bias)
            square = (np.square(own, dtype=float).sum(axis=1) * np.square(slope, dtype=float).sum(axis=1)).mean()
            share = _share(square, own.shape[1] * layer.units)
            member.dense.append(DenseSketch.draw(own, layer.units, width, share, random))
        for signs, place, own in zip(member.signs, network.others, others, strict=True):
            signs *= _share(mean_square(own), network.sizes[place])
            own *= signs
        others = [folded(np, np.concatenate(others, axis=1), width)] if others else []
        member.scale = mean_square(member.sketch(network, Gradients(inputs, slopes, others))) ** 0.5 or 1.0
        return member

    def gradients(self, network: Network, *, sketched: bool = True) -> Callable[..., Gradients]:
        """A function from a batch to its gradients, along the member's own direction unless others are given."""
        weights, sides, sketch = network.adapter.tensors(self.changed), network.backend.to_tensors(self.sides), None
        if sketched and self.signs:
            factors, bases = network.backend.to_tensors([np.concatenate(self.signs), self.bases])
            sketch = Sketch(factors, bases, self.width)
        return lambda batch, directions=None: network.gradients(
            weights, sides, batch, directions or [np.tile(self.direction, (count(batch), 1))], sketch
        )

    def sketch(self, network: Network, found: Gradients) -> np.ndarray:
        """The features of some examples, as (examples, width)."""
        parts = zip(self.dense, network.plain, found.inputs, found.slopes, strict=True)
        dense = (each(with_ones(inputs, layer.use_bias), slopes, self.width) for each, layer, inputs, slopes in parts)
        return finite(np.sum([*dense, *found.others], axis=0) / np.float32(self.scale))

    def unfolded(self, network: Network, sketch: np.ndarray) -> dict[int, np.ndarray]:
        """By place, the move of the `others` whose product with a gradient is that of `sketch` with its sketch."""
        moves, first, sides = {}, 0, dict(zip(network.large, self.sides, strict=True))
        for place, signs in zip(network.others, self.signs, strict=True):
            move, first = (
                signs * np.resize(np.roll(sketch, -first), len(signs)) / np.float32(self.scale),
                first + len(signs),
            )
            if place in self.bases:
                move = rotated(move.reshape(1, *network.matrices[place]), self.bases[place], back=True)
            elif place in sides:
                (rows, columns, *bases), (height, width) = sides[place], projected(network.large[place])
                (narrow,) = rotated(move.reshape(1, height, width), bases, back=True)
                wide = narrow[:, np.arange(len(columns)) % width] * columns
                move = wide[np.arange(len(rows)) % height]
                move *= rows[:, None]
            moves[place] = move.reshape(network.adapter.variables[place].shape)
        for tap in (each for each in network.adapter.taps if each.frozen_row is not None and each.places[0] in moves):
            moves[tap.places[0]][tap.frozen_row] = 0  # it moves the outputs, but training gives it no gradient
        return moves


def finite(gradients: np.ndarray) -> np.ndarray:
    if not np.isfinite(gradients).all():
        raise InputError("the model's gradients are NaN or infinite")
    return gradients


def tolerated_noise(network: Network, sample: list[Any], least: float, random: np.random.Generator) -> float:
    """The most noise at which a member's logits keep at `least` some correlation with the network's.

    A deep network tolerates less than a shallow one.
    """

    def logits(noise: float) -> list[np.ndarray]:
        weights = network.adapter.tensors(noisy(network, {}, noise, random))
        heads = zip(*(network.logits(weights, batch) for batch in some), strict=True)
        return list(map(np.concatenate, heads))

    def is_alike(noise: float) -> bool:
        return np.mean([correlation(logits(noise), own) for _ in range(3)]) >= least

    some = sample[: -(-_TRIAL // count(sample[0]))]
    own = logits(0)
    return next(filter(is_alike, NOISES), NOISES[-1])


def correlation(first: list[np.ndarray], second: list[np.ndarray]) -> np.ndarray:
    """For each head, the correlation of two networks' (positions, units), without what all positions share."""

    def centred(rows: np.ndarray) -> np.ndarray:
        rows = (rows - rows.mean(axis=0)).ravel()
        return rows / (np.linalg.norm(rows) or 1)

    return np.array([centred(a) @ centred(b) if len(b) > 1 else 1 for a, b in zip(first, second, strict=True)])


def noisy(
    network: Network, start: dict[int, np.ndarray], noise: float, random: np.random.Generator
) -> dict[int, np.ndarray]:
    """The chosen kernels with noise, at the same mean square."""
    changed, own = dict(start), network.adapter.weights()
    for place in network.structure.chosen:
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
