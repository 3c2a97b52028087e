"""What a model's outputs mean: classes of which one holds, labels that each hold or not, or values."""

from numbers import Integral
from typing import Any, Literal

import msgspec
import numpy as np
from scipy.special import expit, softmax

from mrin.attribution.library.inputs import finite_array
from mrin.errors import InputError

HeadKind = Literal["softmax", "sigmoid", "linear"]


class Head(msgspec.Struct, frozen=True):
    kind: HeadKind
    units: int
    signed: bool = False  # whether a sigmoid's labels are −1 and 1
    ignored: float | None = None  # the class number of examples that the loss leaves out

    @property
    def binary(self) -> bool:
        """One sigmoid unit counts as the two classes 0 and 1."""
        return self.kind == "sigmoid" and self.units == 1

    def targets(self, y: Any) -> np.ndarray:
        """A user's labels as (examples, units). A softmax takes class numbers or one-hot rows."""
        given = finite_array(y, "y")
        labels = given.reshape(len(given), -1).astype(np.float32)
        if self.kind == "softmax" and labels.shape[1] == 1:
            labels[~self.counts(given)] = 0
            _require(np.isin(labels[:, 0], np.arange(self.units)), f"is not a class from 0 to {self.units - 1}")
            return (labels == np.arange(self.units)).astype(np.float32)
        if labels.shape[1] != self.units:
            raise InputError(f"y has {labels.shape[1]} values per example, but the model gives {self.units}")
        if self.signed:
            labels[labels == -1] = 0
        if self.kind != "linear":
            _require(((labels >= 0) & (labels <= 1)).all(axis=1), "is not between 0 and 1")
        if self.kind == "softmax":
            _require(np.isclose(labels.sum(axis=1), 1, atol=1e-3), "does not add up to 1")
        return labels

    def counts(self, y: np.ndarray) -> np.ndarray:
        """Whether the loss takes each of a user's labels into account."""
        numbers = self.kind == "softmax" and y.size == len(y)
        return y.ravel() != self.ignored if numbers else np.ones(len(y), bool)

    def labels(self, targets: np.ndarray) -> np.ndarray:
        """Targets or predictions as people write them: a class, a value, or a row of either."""
        if self.kind == "softmax":
            return targets.argmax(axis=1)
        labels = np.where(targets > 0.5, 1, -self.signed) if self.kind == "sigmoid" else targets
        return labels[:, 0] if self.units == 1 else labels

    def predictions(self, logits: np.ndarray) -> np.ndarray:
        if self.kind == "softmax":
            return softmax(logits, axis=-1)
        return expit(logits) if self.kind == "sigmoid" else logits

    def choose(self, values: np.ndarray, outputs: Any) -> tuple[np.ndarray, np.ndarray]:
        """The output to explain for each query, by default the highest, and its probability or value."""
        values = np.c_[1 - values, values] if self.binary else values
        if outputs is None:
            chosen = values.argmax(axis=1)
        else:
            given = np.ravel(outputs)
            for each in given.tolist():
                if not (isinstance(each, Integral | float) and each in range(values.shape[1])):
                    raise InputError(f"output must be a whole number from 0 to {values.shape[1] - 1}, not {each!r}")
            if np.ndim(outputs) and len(given) != len(values):
                raise InputError(f"there are {len(values)} queries, but {len(given)} outputs")
            chosen = np.broadcast_to(given.astype(int), len(values))
        return chosen, values[np.arange(len(values)), chosen]

    def directions(self, logits: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The gradient in the logits of each query's log-odds, or of its one logit."""
        if self.binary:
            return 2.0 * outputs[:, None] - 1
        chosen = outputs[:, None] == np.arange(self.units)
        return chosen - (softmax(np.where(chosen, -np.inf, logits), axis=1) if self.kind == "softmax" else 0.0)


def _require(good: np.ndarray | np.bool_, fault: str) -> None:
    if not good.all():
        raise InputError(f"y[{good.argmin()}] {fault}")
