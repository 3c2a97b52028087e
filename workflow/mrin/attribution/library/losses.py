"""A model's loss, whatever it is, as a function of its training examples' logits.

What kind of loss it is, and which labels it takes, is found out by calling it on made-up labels and outputs.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from mrin.attribution.adapters.adapter import Loss
from mrin.attribution.library.heads import Head, HeadKind
from mrin.attribution.library.inputs import finite_array
from mrin.attribution.library.model_structure import agree
from mrin.attribution.trees import leaves
from mrin.errors import InputError

_BAND = 4  # the most by which the sizes of a regression's outputs differ within a band


class VectorLoss:
    """The `loss` of a model that gives one vector of `units` outputs, and was trained on labels like `y`."""

    def __init__(self, backend: Any, loss: Loss, units: int, y: np.ndarray) -> None:
        self.backend, self.loss, self.name, self._units, self._given = backend, loss, loss.name, units, y[:1]
        # Made-up classes, of another number than the units so that no two axes can be mistaken for each other.
        self._classes = np.arange(5 if units != 5 else 7) % max(2, units)
        self._hot = (self._classes[:, None] == np.arange(units)).astype(np.float32)

    def __call__(self, labels: Any, outputs: Any, weights: Any = None) -> Any:
        return self.loss(labels, outputs, weights)

    @cached_property
    def takes_probabilities(self) -> bool:
        """Whether the loss expects probabilities, and so clips or rejects outputs below 0 or above 1."""
        labels, hot = self._made_up_labels(), self._hot
        if labels is None:
            return False
        right, beyond = self._ask(labels, hot), self._ask(labels, 1.1 * hot - 0.1 / self._units * (1 - hot))
        wrong, further = self._ask(labels, 2 - 2 * hot), self._ask(labels, 4 - 4 * hot)
        if beyond is None or wrong is None or further is None:
            return True
        return bool(right is not None and np.isclose(right, beyond, atol=1e-5) and np.isclose(wrong, further))

    def head(self, link: str, y: np.ndarray) -> Head:
        """What the outputs mean, by the last activation, the labels and the loss."""
        units, y = self._units, y.reshape(len(y), -1)
        kind = self._kind(link, y)
        if kind != "linear" and link not in ("softmax", "sigmoid") and self.takes_probabilities:
            wanted = "sigmoid" if units == 1 else "softmax" if (y.shape[1] == 1 or _adds_up(y)) else kind
            raise InputError(f"{self.name} takes probabilities, so it needs a {wanted} output, which the model lacks")
        if self._made_up_labels() is None and kind != "linear":
            raise InputError(f"the loss {self.name} accepts neither class numbers nor rows of {units} labels")
        ignored = self.loss.ignored
        if ignored is None and kind == "softmax" and y.shape[1] == 1 and y.min() < 0 and self._ignores(y.min()):
            ignored = float(y.min())
        return Head(kind, units, kind == "sigmoid" and bool((y == -1).any()) and self._takes_signs(), ignored)

    def read(self, head: Head, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The labels as the head's targets and as this loss takes them, and whether each one counts."""
        targets, counts = head.targets(y), head.counts(y)
        if head.kind != "softmax":
            return targets, self._arranged(y.reshape(targets.shape)), counts
        if not self._takes_numbers:
            return targets, self._arranged(targets), counts
        if (soft := targets.max(axis=1) < 1).any():
            raise InputError(f"y[{soft.argmax()}] is a soft label, which a sparse loss cannot take")
        return targets, self._numbers(np.where(counts, targets.argmax(axis=1), head.ignored or 0)), counts

    def _kind(self, link: str, y: np.ndarray) -> HeadKind:
        if link in ("softmax", "log_softmax"):
            return "softmax"
        if y.shape[1] != self._units:
            return "softmax" if y.shape[1] == 1 and (y % 1 == 0).all() else "linear"
        hard = np.isin(y, (0, 1)).all() or np.isin(y, (-1, 1)).all()
        labels, signs = self._made_up_labels(), 2 * self._hot - 1
        if labels is None or not (hard or (y.min() >= 0 and y.max() <= 1)):
            return "linear"

        def ask(outputs: np.ndarray) -> float:
            found = self._ask(labels, outputs)
            return np.nan if found is None else found

        if link == "sigmoid":  # a softmax's loss does not mind a factor on all chances, and a log loss has no bound
            chances = 0.2 + 0.6 * self._hot
            if self._units > 1 and _adds_up(y) and np.isclose(ask(chances), ask(chances / 2), rtol=1e-3):
                return "softmax"
            wrong, worse = (ask(np.abs(self._hot - 1 + each)) for each in (1e-2, 1e-4))
            return "sigmoid" if hard or worse > 1.5 * wrong else "linear"
        # A classifier's loss does not mind logits that overshoot, and a softmax's does not mind a shift of them all.
        if self._units > 1 and _adds_up(y) and np.isclose(ask(signs / 4 + 1), ask(signs / 4 + 4), rtol=1e-3):
            return "softmax"
        near, far = ask(signs), ask(2 * signs)
        return "sigmoid" if (far <= near and (hard or far < near)) or self.takes_probabilities else "linear"

    @cached_property
    def _takes_numbers(self) -> bool:
        """Whether a softmax's loss takes class numbers. If it takes one-hot rows too, the user's own form is kept."""
        numbers, rows = map(self._prefers_right, [self._numbers(self._classes), self._arranged(self._hot)])
        return numbers and (not rows or self._given.size == 1)

    def _made_up_labels(self) -> np.ndarray | None:
        """The made-up classes as the loss takes them, or None if it rejects them."""
        labels = self._numbers(self._classes) if self._units > 1 and self._takes_numbers else self._arranged(self._hot)
        return None if self._ask(labels, 0.1 + 0.8 * self._hot / self._units) is None else labels

    def _prefers_right(self, labels: np.ndarray) -> bool:
        """Whether each of the other classes costs more than the made-up one, which broadcast labels cannot fake."""
        chances = (self._hot + 0.1) / (1 + 0.1 * self._units)
        right, *wrong = (self._ask(labels, np.roll(chances, step, axis=1)) for step in (0, 1, -1))
        return right is not None and all(each is not None and each > right + 1e-4 * abs(right) for each in wrong)

    def _takes_signs(self) -> bool:
        """Whether the loss accepts the label −1. A cross-entropy then falls below 0, and a margin loss does not."""
        found = self._ask(self._arranged(2 * self._hot - 1), 8 * (2 * self._hot - 1))
        return found is not None and found >= 0 and not self.takes_probabilities

    def _ignores(self, label: float) -> bool:
        labels, chances = self._numbers(np.r_[label, self._classes[1:]]), (self._hot + 0.1) / 2
        first, second = (self._ask(labels, np.r_[[row], chances[1:]]) for row in (chances[0], chances[0, ::-1]))
        return first is not None and first == second

    def _numbers(self, classes: np.ndarray) -> np.ndarray:
        """Class numbers are a column only if the user's are."""
        column = self._arranged(classes[:, None])
        return column if self._given.shape[1:] == (1,) else column.reshape(-1)

    def _arranged(self, labels: np.ndarray) -> np.ndarray:
        return self.loss.arrange(labels, self._given)

    def _ask(self, labels: np.ndarray, outputs: np.ndarray) -> float | None:
        """The loss, or None if it rejects these arguments."""
        try:
            found = self(*self.backend.to_tensors([labels, outputs.astype(np.float32)]))
            return float(self.backend.to_arrays(found))
        except Exception:  # each framework has its own errors, and so may a user's loss
            return None


def _adds_up(y: np.ndarray) -> bool:
    return bool(np.allclose(y.sum(axis=1), 1, atol=1e-3))


class TrainingLoss:
    """The `Objective` of `refit.py`. Its curvature is measured, by differences of gradients.

    One damping serves all outputs, so a regression's are scaled to the same curvature, in bands of like size.
    """

    def __init__(
        self,
        loss: VectorLoss,
        link: Callable[[Any], Any],
        head: Head,
        labels: np.ndarray,
        weights: np.ndarray,
        logits: np.ndarray,
    ) -> None:
        """`labels` are as `VectorLoss.read` gives them, and `logits` are the trained model's."""
        backend = self._backend = loss.backend

        def evaluate(logits: Any, labels: Any, weights: Any) -> tuple[Any, Any]:
            (gradient,), value = backend.gradients(lambda at: (loss(labels, link(at[0]), weights),) * 2, [logits])
            return value, gradient

        self._evaluate, self._data = backend.compiled(evaluate), backend.to_tensors([labels, weights])
        self._head, self._trained, self.classifies = head, logits, head.kind != "linear"
        self.start = np.broadcast_to(np.float32(0) if self.classifies else logits.mean(axis=0), logits.shape)
        if self.classifies:
            self.unit, self._steps = 1.0, np.full(head.units, 0.02, np.float32)
        else:
            outputs = backend.to_arrays(link(backend.to_tensors(logits)))
            self.unit, self._steps = _regression_steps(logits, outputs, labels.reshape(outputs.shape))
        self._bands = [self._steps == step for step in np.unique(self._steps)]  # outputs of one size
        self._scales = np.ones(len(self._bands))
        self._check_separable(loss.loss, logits)
        if self.classifies:  # as steep at the start as cross-entropy
            if not self(4 * (2 * head.targets(labels) - 1))[1].any():  # a hinge bends at one point, or not far from it
                self._steps[:] = 1
            wanted = 2 - 2 / head.units if head.kind == "softmax" else head.units / 2
            steepness = np.abs(self(self.start)[1]).sum(axis=1).mean(keepdims=True) / wanted
        else:
            curvatures = self.curvatures(logits)
            steepness = np.array([curvatures[:, band].mean() for band in self._bands])
        if not 0 < steepness.max() < np.inf:
            raise InputError(f"the loss {loss.name} gives the examples no gradient to learn from")
        self._scales = float(weights.mean()) / np.where(steepness > 0, steepness, steepness.max()).astype(float)

    def __call__(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradients = 0.0, np.zeros(logits.shape, np.float32)
        for band, scale in zip(self._bands, self._scales, strict=True):
            moved = np.where(band, logits, self._trained).astype(np.float32, copy=False)
            value, gradient = self._backend.to_arrays(self._evaluate(self._backend.to_tensors(moved), *self._data))
            if not (np.isfinite(value) and np.isfinite(gradient).all()):
                return np.inf, np.zeros_like(gradient)
            total += float(value) * float(scale)
            gradients += gradient * (scale * band).astype(np.float32)
        return total, gradients

    def curvatures(self, logits: np.ndarray) -> np.ndarray:
        if self._head.kind != "softmax":
            return np.maximum(self._bend(logits, np.ones(1, np.float32)), 0)
        # Cross-entropy's Hessian, diag(p) − ppᵀ, is scaled to what is measured along the likeliest class.
        p = softmax(logits, axis=1)
        likeliest = np.arange(p.shape[1]) == p.argmax(axis=1)[:, None]
        measured, expected = self._bend(logits, likeliest)[likeliest], (p * (1 - p))[likeliest]
        return p * (1 - p) * (np.maximum(measured, 0) / np.maximum(expected, 1e-6))[:, None]

    def hessians(self, logits: np.ndarray) -> np.ndarray:
        measured = np.stack([self._bend(logits, each) for each in np.eye(logits.shape[1])], axis=1).astype(float)
        values, vectors = np.linalg.eigh((measured + measured.mT) / 2)
        return vectors * np.maximum(values, 0)[:, None] @ vectors.mT

    def _bend(self, logits: np.ndarray, direction: np.ndarray) -> np.ndarray:
        step = self._steps * direction
        return (self(logits + step)[1] - self(logits - step)[1]) / (2 * self._steps)

    def _check_separable(self, loss: Loss, logits: np.ndarray) -> None:
        """Moving every other example's logits must leave the gradients of the rest alone."""
        moved = np.array(self.start)
        moved[::2] = logits[::2] + self.unit
        first, second = (self(each)[1][1::2] for each in (self.start, moved))
        if first.size and not agree(second, first, 1e-3):
            raise loss.not_separable()


def _regression_steps(logits: np.ndarray, outputs: np.ndarray, labels: np.ndarray) -> tuple[float, np.ndarray]:
    """A large change of a logit, and for each output the step that its curvature is measured over.

    A step as long as the errors also gives the absolute error a curvature.
    """
    sizes = np.maximum(labels.std(axis=0), outputs.std(axis=0))
    shares = np.where(sizes > 0, sizes / (sizes.max() or 1), 1)
    bands = np.floor(-np.log(shares) / np.log(_BAND))
    unit, steps = 0.0, np.empty(len(sizes), np.float32)
    for band in (bands == each for each in np.unique(bands)):
        spread = float(logits[:, band].std(axis=0).max() or 1)
        errors = float(np.sqrt(np.square(labels - outputs)[:, band].mean()) / (outputs[:, band].std(axis=0).max() or 1))
        large = spread * max(1.0, errors)
        unit, steps[band] = max(unit, large), max(spread * errors / 2, large / 20, 1e-4 * np.abs(logits[:, band]).max())
    return unit, steps


def example_weights(
    head: Head, targets: np.ndarray, sample_weight: Any, class_weight: Mapping[int, float] | None
) -> np.ndarray:
    """Each example's weight in the loss. As in `fit`, a class that `class_weight` does not name has the weight 1."""
    weights = np.ones(len(targets)) if sample_weight is None else np.ravel(leaves(sample_weight)).astype(float)
    if len(weights) != len(targets):
        raise InputError("sample_weight must be one number for each example")
    if class_weight is not None:
        classes = head.labels(targets) if head.units == 1 else targets.argmax(axis=1)
        if head.kind == "linear" or not set(class_weight) <= set(range(-head.signed, max(2, head.units))):
            raise InputError("class_weight must be a dict from a classifier's class numbers to their weights")
        weights = weights * finite_array([class_weight.get(int(each), 1) for each in classes], "class_weight")
    if weights.min() < 0:
        raise InputError("the examples' weights must be 0 or more")
    return weights.astype(np.float32)
