"""A stand-in for retraining: linear models of a network's features, fitted again to changed training data.

Adding up single examples' scores goes wrong for a large set. The examples that are left make up for some of those that
go, and a loss cannot fall below 0. Fitting again accounts for both.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from mrin.attribution.devices import CPU
from mrin.attribution.solver import Solver, WeightedRows, in_blocks, transposed_product
from mrin.attribution.threads import side_by_side

_CURVATURE = 0.01  # of a classifier's loss at a typical example; it only makes the search quicker
_RANKING, _SHARPNESS = 1.0, 3.0  # to rank single examples: the damping, and the factor from predictions to logits


Damping = float | np.ndarray  # one for each feature means that the model is exactly this linear one


class Surrogate:
    def __init__(
        self, views: Sequence[np.ndarray], targets: np.ndarray, weights: np.ndarray, kind: str, damping: Damping
    ) -> None:
        """`views` are features of the training examples. `kind` is "softmax", "sigmoid" or "linear"."""
        self.views, self._kind = views, kind
        self._models = list(side_by_side(lambda each: _Model(each, targets, weights, kind, damping), views))

    def logits(self, features: Sequence[np.ndarray], targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(views, examples, outputs): for examples with those `features`, after training with these targets."""
        fitted = side_by_side(lambda each: each.refitted(targets, weights), self._models)
        return np.array([own @ each + self._models[0].start for own, each in zip(features, fitted, strict=True)])

    def fitted(self) -> np.ndarray:
        """The first view's logits for the training examples."""
        return self._models[0].logits

    def harms(
        self, features: Sequence[np.ndarray], errors: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """(sets, training examples): how far each one raises the loss of some sets of examples, roughly.

        `errors` (sets, examples, outputs) is that loss's gradient in the logits of the examples with those `features`.
        """
        rows = np.flatnonzero(weights)
        roots = np.sqrt(weights[rows] / weights[rows].mean()).astype(np.float32)
        centred = (targets[rows] - targets[rows].mean(axis=0)) * roots[:, None]

        def of_view(view: np.ndarray, asked: np.ndarray) -> np.ndarray:
            solver = Solver.fit(kept := WeightedRows(view, rows, roots), _RANKING)
            residuals = (centred - solver.effects(transposed_product(centred, kept), kept).T) / np.maximum(
                solver.shares(kept), 1e-4
            )[:, None]
            if self._kind != "linear":  # a classifier is pulled toward every label, even one that it already gets right
                predicted = targets[rows] - residuals / roots[:, None]
                residuals = -losses(_SHARPNESS * (predicted - 0.5), targets[rows], self._kind).slopes * roots[:, None]
            return np.array([(solver.effects(each.T @ asked, kept).T * residuals).sum(axis=1) for each in errors])

        harms = np.zeros((len(errors), len(weights)))
        harms[:, rows] = np.mean(list(side_by_side(of_view, self.views, features)), axis=0)
        return harms


class Losses(NamedTuple):
    values: np.ndarray  # for each example
    slopes: np.ndarray  # in its logits


def losses(logits: np.ndarray, targets: np.ndarray, kind: str) -> Losses:
    """Cross-entropy, or half the squared error, summed over the outputs."""
    if kind == "softmax":
        logs = special.log_softmax(logits, axis=-1)
        return Losses(-(logs * targets).sum(axis=-1), np.exp(logs) - targets)
    if kind == "sigmoid":
        return Losses((np.logaddexp(0, logits) - logits * targets).sum(axis=-1), special.expit(logits) - targets)
    return Losses(np.square(logits - targets).sum(axis=-1) / 2, logits - targets)


class _Model:
    """A damped linear model. Each refit starts from the first, and solves for the change, which keeps it precise."""

    def __init__(
        self, features: np.ndarray, targets: np.ndarray, weights: np.ndarray, kind: str, damping: Damping
    ) -> None:
        self._features, self._kind, self._damping = features, kind, np.reshape(damping, (-1, 1)).astype(np.float32)
        self.start = np.average(targets, 0, weights).astype(float) * (kind == "linear" and not np.ndim(damping))
        gram = CPU.gram(in_blocks(WeightedRows(features, np.arange(len(weights)), np.sqrt(weights, dtype=np.float32))))
        gram *= 1 if kind == "linear" else _CURVATURE
        gram.flat[:: len(gram) + 1] += self._damping[:, 0]
        self._factor = CPU.inverse_factor(gram, 1e-6 * float(gram.trace()) or 1.0)
        self._weights = self._leftover = np.zeros((features.shape[1], targets.shape[1]), np.float32)
        self.logits = np.broadcast_to(self.start, targets.shape)
        self._weights = self.refitted(targets, weights)
        self.logits = self.start + features @ self._weights
        # What is left of the gradient is taken off in a refit, so that no change in the data gives no change at all.
        self._leftover = self._cost(0 * self._weights, targets, weights)[1]

    def refitted(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(width, outputs)."""
        first, slope = self._cost(0 * self._weights, targets, weights)
        if not (size := float(np.linalg.norm(self._factor @ slope))):
            return self._weights

        def change(point: np.ndarray) -> np.ndarray:
            return self._factor.T @ (size * point).reshape(slope.shape).astype(np.float32)

        def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self._cost(change(point), targets, weights)
            return (value - first) / size**2, (self._factor @ gradient).ravel().astype(float) / size

        options = {"maxiter": 60, "maxcor": 6, "ftol": 1e-9 if self._kind == "linear" else 1e-5, "gtol": 1e-7}
        return self._weights + change(
            optimize.minimize(cost, np.zeros(slope.size), jac=True, method="L-BFGS-B", options=options).x
        )

    def _cost(self, change: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
        found, own = losses(self.logits + self._features @ change, targets, self._kind), self._weights + change
        penalty = (change * (self._damping * (self._weights + change / 2) - self._leftover)).sum(dtype=float)
        pulls = (found.slopes * weights[:, None]).astype(np.float32)
        return found.values @ weights + penalty, (pulls.T @ self._features).T + self._damping * own - self._leftover
