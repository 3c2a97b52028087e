"""A last layer's activation together with its loss.

For each of the three, the gradient of the loss with respect to the logits is prediction − target.
"""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.special import expit, log_softmax, softmax

from mrin.errors import InputError


def finite_array(values: Any, name: str) -> np.ndarray:
    """A user's numbers, with one row per example."""
    try:
        array = np.asarray(values)
        array = array if array.dtype.kind in "biuf" else array.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, in an array or in lists of equal length") from None
    if not array.ndim or not array.size:
        raise InputError(f"{name} holds no examples")
    finite = np.isfinite(array).reshape(len(array), -1).all(axis=1)
    if not finite.all():
        raise InputError(f"{name}[{finite.argmin()}] holds NaN or infinity")
    return array


@dataclass(frozen=True)
class Head:
    kind: str  # softmax or sigmoid, with cross-entropy; or linear, with squared error
    units: int
    sparse: bool = False  # whether the loss takes class numbers
    smoothing: float = 0.0

    def labels(self, y: Any) -> np.ndarray:
        """A user's labels as (n, units). A softmax takes class numbers or one-hot rows, whatever its loss."""
        given = finite_array(y, "y")
        labels = given.reshape(len(given), -1).astype(float)
        if self.kind == "softmax" and labels.shape[1] == 1:
            known = np.isin(labels[:, 0], np.arange(self.units))
            _require(known, f"is not a class from 0 to {self.units - 1}")
            return np.eye(self.units)[labels[:, 0].astype(int)]
        if labels.shape[1] != self.units:
            raise InputError(f"y has {labels.shape[1]} values per example, but the model gives {self.units}")
        if self.kind != "linear":
            _require(((labels >= 0) & (labels <= 1)).all(axis=1), "is not between 0 and 1")
        if self.kind == "softmax":
            _require(np.isclose(labels.sum(axis=1), 1, atol=1e-3), "does not add up to 1")
        if self.sparse:
            _require(labels.max(axis=1) == 1, "is a soft label, which a sparse loss cannot take")
        return labels

    def for_keras(self, labels: np.ndarray) -> np.ndarray:
        return labels.argmax(axis=1) if self.sparse else labels.astype(np.float32)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        classes = self.units if self.kind == "softmax" else 2
        return labels * (1 - self.smoothing) + self.smoothing / classes

    def predictions(self, logits: np.ndarray) -> np.ndarray:
        if self.kind == "softmax":
            return softmax(logits, axis=-1)
        return expit(logits) if self.kind == "sigmoid" else logits

    def losses(self, logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self.kind == "softmax":
            return -(targets * log_softmax(logits, axis=-1)).sum(axis=-1)
        if self.kind == "sigmoid":
            return (np.logaddexp(0, logits) - targets * logits).sum(axis=-1)
        return np.square(logits - targets).sum(axis=-1) / 2

    def curvatures(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """(a, b) such that an example's Hessian with respect to its logits is diag(a) − b bᵀ."""
        p = self.predictions(logits)
        if self.kind == "softmax":
            return p, p
        return (p * (1 - p) if self.kind == "sigmoid" else np.ones_like(p)), None

    def question(self, logits: np.ndarray, output: int | None) -> tuple[int, float, np.ndarray]:
        """The output to explain, its predicted value, and the gradient of its log-odds (or of its value).

        One sigmoid unit counts as the two classes 0 and 1.
        """
        binary = self.kind == "sigmoid" and self.units == 1
        values = self.predictions(np.r_[-logits, logits] if binary else logits)
        if output is None:
            output = int(values.argmax())
        if not isinstance(output, Integral) or not 0 <= output < len(values):
            raise InputError(f"output must be a whole number from 0 to {len(values) - 1}, not {output!r}")
        chosen = np.arange(len(values)) == output
        gradient = np.array([2.0 * output - 1]) if binary else chosen.astype(float)
        if self.kind == "softmax":
            gradient -= softmax(np.where(chosen, -np.inf, logits))
        return int(output), float(values[int(output)]), gradient


def _require(good: np.ndarray | np.bool_, fault: str) -> None:
    if not good.all():
        raise InputError(f"y[{good.argmin()}] {fault}")
