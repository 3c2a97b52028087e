"""Labelled data as the label checks and repairs see it, whether a network or a plain matrix gives its features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mrin.attribution.library.heads import Head
from mrin.attribution.library.views import TrainingInputs
from mrin.attribution.surrogate import Damping, Surrogate
from mrin.attribution.wrong_labels import LabelCheck, Views
from mrin.errors import InputError


class HeldOut(NamedTuple):
    """Labelled examples that were not trained on."""

    features: list[np.ndarray]  # one array for each of the training examples' views
    outputs: np.ndarray | None  # the model's own logits, or a regression's values
    targets: np.ndarray
    weights: np.ndarray
    source: Any  # its inputs, as `LabelledData.predictions` needs them
    ids: Sequence[str] = ()
    inputs: TrainingInputs = TrainingInputs(None, 0)


class LabelledData(ABC):
    """Training examples with one vector of targets each."""

    head: Head
    targets: np.ndarray  # (examples, outputs)
    weights: np.ndarray
    given: np.ndarray  # the labels in the user's form
    is_exact = False  # whether the surrogate is the model itself

    @property
    @abstractmethod
    def check(self) -> LabelCheck:
        """The check of the training labels."""

    @property
    @abstractmethod
    def views(self) -> Sequence[np.ndarray]:
        """The training examples' features."""

    @abstractmethod
    def held_out(self, x: Any, y: Any, sample_weight: Any) -> HeldOut:
        """A validation set, which may come in any order."""

    def listed(self, x: Any, y: Any) -> HeldOut:
        """Examples with their ids and inputs, to be named in an answer."""
        return self.held_out(x, y, None)

    def logits_of(self, outputs: np.ndarray) -> np.ndarray:
        """From the predictions of a model that a user has trained, whether they are probabilities or logits."""
        if self.head.binary and outputs.shape[1:] == (2,):
            return np.diff(np.log(outputs.clip(1e-7)) if _are_chances(outputs) else outputs, axis=1)
        if outputs.size != len(outputs) * self.head.units:
            raise InputError(
                f"train returned a model with outputs of shape {outputs.shape[1:]}, not ({self.head.units},)"
            )
        outputs = outputs.reshape(len(outputs), -1).astype(float)
        if self.head.kind == "linear" or not _are_chances(outputs):
            return outputs
        return np.log(outputs.clip(1e-7)) - (np.log((1 - outputs).clip(1e-7)) if self.head.kind == "sigmoid" else 0)

    @abstractmethod
    def predictions(self, model: Any, validation: HeldOut) -> np.ndarray:
        """Another `model`'s outputs for a validation set."""

    @property
    @abstractmethod
    def damping(self) -> Damping:
        """The surrogate's damping."""

    @cached_property
    def surrogate(self) -> Surrogate:
        return Surrogate(self.views, self.targets, self.surrogate_weights(), self.head.kind, self.damping)

    @cached_property
    def class_targets(self) -> np.ndarray:
        """A row of targets for each class. There are none unless each example has just one class."""
        if self.head.kind == "softmax":
            return np.eye(self.head.units, dtype=np.float32)
        return np.array([[0], [1]], np.float32) if self.head.binary else self.targets[:0]

    def retrained_effect(self, keep: np.ndarray, validation: HeldOut) -> float | None:
        """The change in its mean loss from a short retraining on the rows in `keep`, or None if there can be none."""
        return None

    def surrogate_weights(self) -> np.ndarray:
        return self.weights

    def labels(self, targets: np.ndarray) -> np.ndarray:
        """The labels that some targets stand for, as users write them."""
        return self.head.labels(targets)

    def relabelled(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The `given` labels, with new `targets` in some rows. A regression's become floats if they have to."""
        y, own = self.given.copy(), targets[rows]
        if y.size == len(y) or self.head.kind != "softmax":
            own = self.labels(own)
        if self.head.kind == "linear" and y.dtype.kind != "f" and not np.array_equal(own.astype(y.dtype), own):
            y = y.astype(float)
        y[rows] = own.reshape(len(own), *y.shape[1:])
        return y

    def check_others(self, others: HeldOut) -> LabelCheck:
        """Check other examples' labels against each other, and against the training labels that are not suspect."""
        trusted = np.flatnonzero((self.weights > 0) & (self.check.chances < 0.5))
        views = [np.r_[own[trusted], each] for own, each in zip(self.views, others.features, strict=True)]
        targets, counts = np.r_[self.targets[trusted], others.targets], np.r_[trusted >= 0, others.weights > 0]
        return LabelCheck.fit(Views(views), targets, counts, self.head.kind, first=len(trusted))


def _are_chances(outputs: np.ndarray) -> bool:
    return bool(outputs.min() >= 0 and outputs.max() <= 1)
