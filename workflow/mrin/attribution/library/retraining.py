"""What dropping a set of rows does to a network, from short trainings of a copy with and without them.

The linear surrogate keeps the features that the network learned from those rows, so it misses much of their loss. Here
the copy's matrices start anew. The user's recipe is unknown, so it is read from the result: each array's learning rate
is set by its trained size, and training stops where the copy fits the training labels as well as the model does.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Protocol

import numpy as np

from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.network import Network
from mrin.attribution.library.passes import joined_by_shape
from mrin.attribution.trees import leaves, take

_REPEATS = 3
_START, _RATE = 0.6, 0.04  # in root mean squares of a trained array
_AVERAGED = 20  # the weights are averaged over about the last one in so many steps
_MIN_STEPS, _MAX_STEPS = 150, 1000  # a network that cannot afford the first is not retrained
_WORK = 1e11  # steps × examples in a step × weights
_HELD_BYTES = 2**29
_SAMPLE = 1024  # examples that the training loss is measured on
_REACHED, _NEAR = 0.002, 0.05  # shares of the fall in the loss that training gives
_ALIKE = 1.5  # the most by which the copy's validation loss may differ from the model's, as a factor

Weights = dict[int, np.ndarray]


class Task(Protocol):
    """A network with its data and loss. Every trainable array must be among the network's `others`."""

    network: Network
    step: int  # examples in a step of training

    def batches(self, data: Data, *, training: bool) -> Iterable[Batch]: ...

    def pulls(self, weights: list[Any], batch: Batch) -> list[np.ndarray]:
        """Minus the gradient of each example's training loss at its logits."""

    def loss(self, weights: list[Any], batch: Batch) -> tuple[float, float]:
        """The sum of the examples' losses, and what that is divided by for their mean."""


class ShortRetraining:
    def __init__(self, task: Task, data: Data) -> None:
        self._task, self._data, self._network = task, data, task.network

    def effect(self, keep: np.ndarray, pieces: Iterable[Data]) -> float | None:
        """The change in a validation set's mean loss if only the rows in `keep` are trained on.

        It is None if the job is too large, or if the copy ends up unlike the model, as that of a pretrained one does.
        """
        if not self._baseline[0]:
            return None
        steps, fall, trained = self._baseline
        validation = [batch for piece in pieces for batch in self._task.batches(piece, training=False)]
        before = np.mean([self._loss(each, validation) for each in trained])
        # A network that is surer of itself has both a higher loss and larger changes in it.
        ratio = (self._loss({}, validation) + _NEAR * fall) / (before + _NEAR * fall)
        if not 1 / _ALIKE < ratio < _ALIKE:
            return None
        after = np.mean([self._loss(self._trained(keep, seed, steps), validation) for seed in range(_REPEATS)])
        return float(ratio * (after - before)) if np.isfinite(after) else None

    @cached_property
    def _baseline(self) -> tuple[int, float, list[Weights]]:
        """The number of steps, or 0; how far they lower the training loss; and the copies that saw all rows."""
        count, size = len(self._data), self._task.step
        most = int(min(_MAX_STEPS, _WORK / size / sum(self._network.sizes)))
        if most < _MIN_STEPS or 2 * count > most * size or not self._held:
            return 0, 0, []
        everyone, sample = np.ones(count, bool), self._batches(np.random.default_rng(0).permutation(count)[:_SAMPLE])
        wanted, due = self._loss({}, sample), 0
        for step, weights in enumerate(islice(self._training(everyone, 0), most + 1)):
            if step in (due, most):
                gap, due = self._loss(weights, sample) - wanted, step + 1 + step // 12
                if not step:
                    fall = gap
                if not gap > _REACHED * fall:
                    break
        if not (step and gap < _NEAR * fall):
            del self._held
            return 0, 0, []
        return step, fall, [weights, *(self._trained(everyone, seed, step) for seed in range(1, _REPEATS))]

    @cached_property
    def _held(self) -> list[Batch]:
        """The training examples by their shape, or none if they take too much memory."""
        held, size = [], 0
        for batch in self._task.batches(self._data, training=True):
            held.append(batch)
            if (size := size + sum(each.nbytes for each in leaves(batch))) > _HELD_BYTES:
                return []
        return joined_by_shape(held)

    def _trained(self, keep: np.ndarray, seed: int, steps: int) -> Weights:
        return next(islice(self._training(keep, seed), steps, None))

    def _training(self, keep: np.ndarray, seed: int) -> Iterator[Weights]:
        """The averaged weights at the start and after each step of Adam. They are changed in place.

        Fewer rows make for shorter epochs, so the rate falls with their number.
        """
        network, random, own = self._network, np.random.default_rng(seed), self._network.adapter.weights()
        sizes = {place: np.sqrt(np.square(own[place], dtype=np.float32).mean()) for place in network.others}
        drawn = [place for place in sizes if own[place].ndim > 1]
        usual = np.median([sizes[place] for place in drawn or sizes])
        weights = {place: own[place].astype(np.float32) for place in sizes}
        weights |= {at: _START * sizes[at] * random.standard_normal(own[at].shape, np.float32) for at in drawn}
        rates = [float(_RATE * keep.mean() * (sizes[place] if place in drawn else usual)) for place in weights]
        means, squares, averages = ({at: factor * each for at, each in weights.items()} for factor in (0, 0, 1))
        yield averages
        for step, rows in enumerate(_steps(keep, self._task.step, random), 1):
            tensors = network.adapter.tensors(weights)
            found = (
                network.summed_gradients(tensors, each.x, self._task.pulls(tensors, each))
                for each in self._batches(rows)
            )
            for at, rate, (first, *rest) in zip(weights, rates, zip(*found, strict=True), strict=True):
                gradient = sum(rest, first)
                means[at] += 0.1 * (gradient - means[at])
                squares[at] += (gradient * gradient - squares[at]) / step
                weights[at] += rate / (1 - 0.9**step) * means[at] / (np.sqrt(squares[at]) + 1e-7)
                averages[at] += min(1, _AVERAGED / step) * (weights[at] - averages[at])
            yield averages

    def _batches(self, rows: np.ndarray) -> list[Batch]:
        times, batches = np.bincount(rows, minlength=len(self._data)), []
        for held in self._held:
            places = np.repeat(np.arange(len(held.rows)), times[held.rows])
            size = min(self._task.step, self._network.batch_size(held.x, gradients=False))
            batches += [take(held, places[first : first + size]) for first in range(0, len(places), size)]
        return batches

    def _loss(self, weights: Weights, batches: list[Batch]) -> float:
        tensors = self._network.adapter.tensors(weights)
        total, count = np.sum([self._task.loss(tensors, batch) for batch in batches], axis=0)
        return float(total / (count or np.nan))


def _steps(keep: np.ndarray, size: int, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Each step's rows. A dropped row gives its place to a kept one, so the rest are the same whatever is dropped."""
    kept, waiting = np.flatnonzero(keep), np.empty(0, int)
    while True:
        while len(waiting) < size:
            order, others = random.permutation(len(keep)), (random.random(len(keep)) * len(kept)).astype(int)
            waiting = np.r_[waiting, np.where(keep[order], order, kept[others])]
        rows, waiting = np.split(waiting, [size])
        yield rows
