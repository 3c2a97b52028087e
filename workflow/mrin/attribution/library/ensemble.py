"""Weights that another training could have ended at, for outputs that are sequences, images or several heads.

Noise alone can take the weights only a little way before the network stops working. So where it is affordable, each
member of the ensemble gets more noise than that, and then a few steps of Adam on a random half of the examples.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mrin.attribution.library.data import Batch
from mrin.attribution.library.labelled_passes import LabelledPasses
from mrin.attribution.library.members import NOISES, correlation
from mrin.attribution.library.progress import progress_bar
from mrin.attribution.trees import joined

STEPS, BATCH = 64, 32
_TUNED_NOISES = (1.5, 0.8, 0.4, 0.2, 0.1)
_MIN_CORRELATION = 0.7  # the least correlation of a member's outputs with the network's
_TRIAL = 32  # examples that it is measured on
_TRAVEL = 3.0  # the most that the steps can move a weight, in standard deviations of its noise

Weights = dict[int, np.ndarray]  # by place, where they are not the model's


def draw_members(
    passes: LabelledPasses, held: list[Batch], starts: Sequence[Weights], count: int, *, tuned: bool, progress: bool
) -> list[Weights]:
    """Draw members around some `starts`, in pairs with opposite noise. `held` are shuffled training examples."""
    draw = partial(_member, passes, held if tuned else [])
    noise = tolerated_noise(passes, held[:_TRIAL], partial(draw, {}, 0), _TUNED_NOISES if tuned else NOISES)
    chosen = np.linspace(len(starts) - 1, 0, -(-count // 2)).round().astype(int)
    members = progress_bar(progress, "Drawing", "member", range(count))
    return [draw(starts[chosen[at // 2]], 1 + at // 2, noise * (-1) ** at) for at in members]


def tolerated_noise(
    passes: LabelledPasses, trial: list[Batch], draw: partial[Weights], noises: Sequence[float]
) -> float:
    """The most noise at which a member's outputs stay like the network's, in every head and wherever labels count."""
    network, heads, batches = passes.network, passes.likelihoods.heads, passes.rebatched(trial)
    counted = [passes.pulls(network.adapter.tensors({}), batch) for batch in batches]

    def outputs(changed: Weights) -> list[np.ndarray]:
        weights, found = network.adapter.tensors(changed), []
        for batch, pulls in zip(batches, counted, strict=True):
            given = zip(heads, network.logits(weights, batch.x), pulls, strict=True)
            found.append([head.as_rows(head.logits(own))[head.as_rows(pull).any(axis=1)] for head, own, pull in given])
        return joined(found)

    own = outputs({})
    return next(
        (each for each in noises if correlation(outputs(draw(each)), own).min() >= _MIN_CORRELATION), NOISES[-1]
    )


def _member(passes: LabelledPasses, held: list[Batch], start: Weights, seed: int, noise: float) -> Weights:
    network, random = passes.network, np.random.default_rng(seed)
    own = dict(enumerate(network.adapter.weights())) | start
    changed, share = dict(start), np.float32(noise / np.hypot(1, noise))
    for place in (each for each in network.others if own[each].ndim > 1 and noise):
        drawn = random.standard_normal(own[place].shape, np.float32) * _typical_sizes(own[place])
        changed[place] = own[place] / np.float32(np.hypot(1, noise)) + share * drawn
    if not held or not noise:
        return changed
    random = np.random.default_rng([seed, noise > 0])
    half = random.permutation(len(held))[: -(-len(held) // 2)]
    steps = [random.choice(half, min(BATCH, len(half)), replace=False) for _ in range(STEPS)]
    sizes = {place: _typical_sizes(own[place]) for place in network.others}
    usual = np.median([each.mean() for each in sizes.values() if each.ndim > 1] or [np.inf])  # a vector may be all 1
    rates = [
        np.minimum(each, np.inf if each.ndim > 1 else usual) * _TRAVEL * abs(share) / STEPS for each in sizes.values()
    ]
    changed |= {place: changed.get(place, own[place]).astype(np.float32) for place in network.others}
    return _adam(passes, changed, rates, [[held[row] for row in rows] for rows in steps])


def _adam(passes: LabelledPasses, changed: Weights, rates: list[np.ndarray], steps: list[list[Batch]]) -> Weights:
    """Train the `changed` weights in place, and stop early if a gradient is not finite."""
    network = passes.network
    means, squares = ([np.zeros_like(changed[place]) for place in network.others] for _ in range(2))
    for step, examples in enumerate(steps, 1):
        weights = network.adapter.tensors(changed)
        found = (
            network.summed_gradients(weights, each.x, passes.pulls(weights, each))
            for each in passes.rebatched(examples)
        )
        gradients = [sum(each) / len(examples) for each in zip(*found, strict=True)]
        if not all(np.isfinite(each).all() for each in gradients):
            break
        for place, rate, mean, square, gradient in zip(network.others, rates, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += (gradient * gradient - square) / step
            changed[place] += rate * mean / (1 - 0.9**step) / (np.sqrt(square) + 1e-7)
    return changed


def _typical_sizes(weights: np.ndarray) -> np.ndarray:
    """A typical size for each weight of a matrix, from its row and its column. A vector has one size for all."""
    squares = np.square(weights, dtype=np.float32)
    if weights.ndim < 2 or not squares.any():
        return np.sqrt(squares.mean(keepdims=True))
    squares = squares.reshape(-1, weights.shape[-1])
    rows, columns = np.sqrt(squares.mean(axis=1) / squares.mean()), np.sqrt(squares.mean(axis=0))
    return np.outer(rows, columns).reshape(weights.shape)
