"""Leave-one-out for a model that is itself linear: one Newton step from its optimum, with the whole Hessian.

That is exact for squared error, and the features' scales and offsets do not matter.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from mrin.attribution.devices import CPU
from mrin.attribution.refit import Objective
from mrin.attribution.solver import Solver, blocks

MAX_WEIGHTS = 2048  # the Hessian's side
MAX_OUTPUTS = 32
_JITTER = 1e-8  # of the Hessian's diagonal, for directions that the data leave open
_STEPS = 12


@dataclass(frozen=True)
class LinearRefit:
    features: np.ndarray  # (examples, width), standardised
    centre: np.ndarray
    scales: np.ndarray
    factor: np.ndarray  # the inverse Cholesky factor of the Hessian, whose rows go by output and then by feature
    residuals: np.ndarray  # (examples, outputs), as they would be with each example left out
    damping: float
    slack: float  # the share of the damped loss that lay between the given weights and the optimum

    @classmethod
    def fit(
        cls, inputs: np.ndarray, weights: np.ndarray, objective: Objective, *, bias: bool, damping: float | None
    ) -> "LinearRefit":
        """The logits are `inputs @ weights`. With a `bias`, the last input is always 1, and is not damped.

        By default the damping is the one that the weights imply, be it from a regulariser or from stopping early.
        """
        inputs, weights = inputs.astype(float), weights.astype(float)
        damped = np.arange(len(weights)) < len(weights) - bias
        centre = inputs.mean(axis=0) * damped * bias
        features, logits = inputs - centre, inputs @ weights
        if damping is None:  # at the optimum of loss + λ‖w‖² / 2, the loss's gradient is −λw
            pull = -(weights * (features.T @ objective(logits)[1]))[damped].sum()
            damping = abs(pull) / np.square(weights[damped]).sum() if weights[damped].any() else 1.0
        scales = np.sqrt(np.square(features).mean(axis=0))
        scales[scales == 0] = 1
        features /= scales
        weights[-1] += centre @ weights
        factor, logits, slack = _newton(features, weights * scales[:, None], objective, damping * damped / scales**2)
        hessians, outputs = objective.hessians(logits), logits.shape[1]
        residuals = -objective(logits)[1].astype(float)
        for rows in blocks(len(features), outputs * len(factor)):
            whitened = (features[rows] @ factor.reshape(-1, len(weights)).T).reshape(-1, len(factor), outputs)
            kept = np.eye(outputs) - hessians[rows] @ (whitened.mT @ whitened)
            residuals[rows] = np.linalg.solve(kept + 1e-6 * np.eye(outputs), residuals[rows, :, None])[..., 0]
        return cls(features, centre, scales, factor, residuals, float(damping), slack)

    def inputs(self) -> np.ndarray:
        return self.features * self.scales + self.centre

    def view(self, inputs: np.ndarray | None = None) -> np.ndarray:
        """The features of some `inputs`, by default the training examples', at a mean square length of about 1."""
        features = self.features if inputs is None else (inputs - self.centre) / self.scales
        return (features / np.sqrt(len(self.scales))).astype(np.float32)

    def scores(self, inputs: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(queries, examples): each example's effect on each query's logits, weighted by its row of `directions`."""
        asked = directions[:, :, None] * ((inputs - self.centre) / self.scales)[:, None]
        solver = Solver(self.factor, self.damping, dual=False)
        solved = solver.divide(asked.reshape(len(asked), -1)).reshape(asked.shape)
        effects = (solved[:, output] @ self.features.T * own for output, own in enumerate(self.residuals.T))
        return sum(effects, np.zeros(1))


def _newton(
    features: np.ndarray, weights: np.ndarray, objective: Objective, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The Hessian's inverse factor and the logits at the optimum nearest to `weights`, and the slack."""

    def damped(weights: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = objective(features @ weights)
        pull = penalties[:, None] * weights
        return loss + (pull * weights).sum() / 2, features.T @ gradient + pull

    loss, gradient = damped(weights)
    first = loss
    for step in range(_STEPS + 1):
        hessian = _hessian(features, objective.hessians(features @ weights))
        jitter = _JITTER * (hessian.diagonal().mean() or 1)
        factor = CPU.inverse_factor(hessian + linalg.block_diag(*[np.diag(penalties)] * weights.shape[1]), jitter)
        move = -Solver(factor, jitter, dual=False).divide(gradient.T.ravel()).reshape(weights.T.shape).T
        if step == _STEPS or -(move * gradient).sum() < 1e-8 * abs(loss):
            break
        better = next((0.25**power for power in range(6) if damped(weights + 0.25**power * move)[0] < loss), 0)
        if not better:
            break
        weights = weights + better * move
        loss, gradient = damped(weights)
    return factor, features @ weights, float((first - loss) / (abs(first) or 1))


def _hessian(features: np.ndarray, hessians: np.ndarray) -> np.ndarray:
    width, outputs = features.shape[1], hessians.shape[1]
    whole = np.empty((outputs, width, outputs, width))
    for first, second in zip(*np.triu_indices(outputs), strict=True):
        whole[first, :, second] = whole[second, :, first] = features.T @ (features * hessians[:, first, second, None])
    return whole.reshape(outputs * width, -1)
