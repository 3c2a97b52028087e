"""Training at batch size 1, so that every change of a weight is one instance's."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from mrin.attribution.tracking import Tracker
from mrin.errors import InputError


class Learner(Protocol):
    def kernels(self) -> dict[str, np.ndarray]:
        """The tracked weights by layer, with filters last as in Keras."""

    def step(self, inputs: Any, target: Any) -> tuple[float, Sequence[np.ndarray]]:
        """Learn from one instance. Returns its loss, and the tracked weights afterwards."""


class DivergedError(InputError):
    """The loss or the weights are no longer finite."""


def shuffled_order(instances: int, epochs: int, seed: int) -> np.ndarray:
    """The instance of each step."""
    random = np.random.default_rng(seed)
    return np.concatenate([random.permutation(instances) for _ in range(epochs)])


def tracked_steps(
    learner: Learner,
    example: Callable[[int], tuple[Any, Any]],
    tracker: Tracker,
    losses: np.ndarray,
    *,
    progress: bool,
) -> Iterator[int]:
    """Take the tracker's remaining steps, filling in each one's loss. Yields the count of steps done."""
    per_epoch, steps = len(tracker.file["ids"]), len(tracker.order)
    # On standard output, since TensorFlow fills standard error with notes that belong in a log.
    bar = tqdm(total=steps, initial=tracker.step, unit="step", mininterval=1, disable=not progress, file=sys.stdout)
    with bar:
        for step in range(tracker.step, steps):
            losses[step], kernels = learner.step(*example(tracker.order[step]))
            if not math.isfinite(losses[step]):
                raise DivergedError(f"the loss diverged at step {step + 1}; lower the learning rate")
            tracker.record(kernels)
            bar.update()
            epoch, rest = divmod(step + 1, per_epoch)
            if progress and not rest:
                loss = losses[step + 1 - per_epoch : step + 1].mean()
                bar.write(f"Epoch {epoch} of {steps // per_epoch}: loss {loss:.4g}")
            yield step + 1
    if not all(np.isfinite(kernel).all() for kernel in learner.kernels().values()):
        raise DivergedError("the weights diverged at the last step; lower the learning rate")
    tracker.finish()
    tracker.file["loss"][...] = losses.reshape(-1, per_epoch).mean(axis=1)
