"""What a change to the training data does to a validation set, as the surrogate predicts it."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from mrin.attribution.library.labelled_data import HeldOut, LabelledData
from mrin.attribution.surrogate import losses


class Interval(NamedTuple):
    """A mean over the validation examples.

    Attributes:
        value: The mean.
        low: The lower end of its 95% interval.
        high: The upper end.
    """

    value: float
    low: float
    high: float


class Outcome(NamedTuple):
    """Each field has a value for each validation example."""

    loss: np.ndarray  # the log loss, or the squared error
    accuracy: np.ndarray
    score: np.ndarray  # what changes are chosen by; higher is better

    def minus(self, other: "Outcome") -> "Outcome":
        return Outcome(*np.subtract(self, other))


class Validator:
    def __init__(self, labelled: LabelledData, validation: HeldOut) -> None:
        self.labelled, self.validation, self._kind = labelled, validation, labelled.head.kind
        self._weights = labelled.surrogate_weights()
        self._first = labelled.surrogate.logits(validation.features, labelled.targets, self._weights)
        self._gain, self._offset = 1.0, np.zeros(1)
        if validation.outputs is not None and (self._kind == "linear" or labelled.is_exact):
            self._offset = validation.outputs - self._first.mean(axis=0)
        elif validation.outputs is not None:  # the damped surrogate is made as sure of itself as the network
            own, other = (self._size(each) for each in (validation.outputs, self._first.mean(axis=0)))
            self._gain = own / other if own and other else 1.0
        self.unchanged = self.outcome_of(self._gain * self._first + self._offset)

    def change(self, keep: np.ndarray, targets: np.ndarray) -> Outcome:
        """From training on all examples as they are to training on those that are kept, with these targets."""
        if keep.all() and np.array_equal(targets, self.labelled.targets):
            return self.unchanged.minus(self.unchanged)
        logits = self.labelled.surrogate.logits(self.validation.features, targets, self._weights * keep)
        return self.outcome_of(self._gain * logits + self._offset).minus(self.unchanged)

    def harms(self, keep: np.ndarray, targets: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """(sets, training examples): how far each one that is kept harms each of some masks of validation examples."""
        slopes = losses(self._gain * self._first + self._offset, self.validation.targets, self._kind).slopes.mean(
            axis=0
        )
        errors = (slopes * (sets * self.validation.weights)[..., None]).astype(np.float32)
        return self.labelled.surrogate.harms(self.validation.features, errors, targets, self._weights * keep)

    def outcome_of(self, logits: np.ndarray) -> Outcome:
        """The mean over some models, from their `logits` (models, examples, outputs).

        A classifier's `score` is a smooth accuracy. Unlike the log loss, it rewards neither mere confidence nor
        imitating the errors that the validation labels may have too.
        """
        targets = self.validation.targets
        loss = losses(logits, targets, self._kind).values.mean(axis=0)
        if self._kind == "linear":
            return Outcome(2 * loss, np.zeros(len(loss)), -2 * loss)
        sharp = logits * (6 / (self._size(logits) or 1))
        if self._kind == "softmax":
            right, chances = logits.argmax(axis=-1) == targets.argmax(axis=1), special.softmax(sharp, axis=-1) * targets
            return Outcome(loss, right.mean(axis=0), chances.sum(axis=-1).mean(axis=0))
        right, chances = (logits > 0) == (targets > 0.5), special.expit(sharp * (2 * targets - 1))
        return Outcome(loss, right.mean(axis=(0, 2)), chances.mean(axis=(0, 2)))

    def mean(self, values: np.ndarray, among: np.ndarray | bool = True) -> tuple[float, float]:
        """The weighted mean of a value for each validation example, and its standard error."""
        shares = self.validation.weights * among
        shares, count = shares / (shares.sum() or 1), np.count_nonzero(shares)
        mean = float(values @ shares)
        error = np.linalg.norm(shares * (values - mean)) * np.sqrt(count / (count - 1)) if count > 1 else np.inf
        return mean, float(error)

    def interval(self, values: np.ndarray) -> Interval:
        mean, error = self.mean(values)
        reach = error * float(stats.t.ppf(0.975, max(1, np.count_nonzero(self.validation.weights) - 1)))
        return Interval(mean, mean - reach, mean + reach)

    def _size(self, logits: np.ndarray) -> float:
        """A typical example's root mean square, without a softmax's common shift. An outlier's logits can be huge."""
        centred = logits - logits.mean(axis=-1, keepdims=True) * (self._kind == "softmax")
        return float(np.sqrt(np.median(np.square(centred).mean(axis=-1))))
