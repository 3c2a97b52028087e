"""What leaving an example out does to a linear model that is fitted anew on some features, with the training loss.

With features X, damping λ, and for output c the loss's curvatures W and residuals r (its negative gradients), one
Newton step gives the fall of that output at the features x when example i is left out:

    xᵀ H⁻¹ Xᵢ × rᵢ / (1 − Wᵢ Xᵢᵀ H⁻¹ Xᵢ),    H = Xᵀ W X + λI

Each output has its own H. That is exact for squared error; a softmax's coupling of its classes is left out.
"""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy import optimize, sparse

from mrin.attribution.devices import CPU, Cpu
from mrin.attribution.solver import Features, Solver, WeightedRows, blocks, in_blocks, mean_square

_KEPT_FACTORS = 2**24  # numbers; with more outputs than fit, each one's H is worked out when it is asked for
_FLAT = 0.003  # a curvature below this is left out of H
_SLIGHT, _SPARED, _FEW = 0.06, 0.35, 256  # so are those below the first, up to that share of all, while so many stay
_STRONGEST = 16  # of many classes, an example bears on so many, and on any other with a residual over _STRONG
_STRONG = 0.05


class Objective(Protocol):
    """A training loss as a function of all examples' logits, in the units of cross-entropy or half squared error."""

    start: np.ndarray  # (examples, outputs): the logits of a model that has learned nothing
    unit: float  # a large change of a logit
    classifies: bool

    def __call__(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """The summed loss and its gradient."""

    def curvatures(self, logits: np.ndarray) -> np.ndarray:
        """The diagonal of each example's Hessian."""

    def hessians(self, logits: np.ndarray) -> np.ndarray:
        """(examples, outputs, outputs)."""


@dataclass(frozen=True)
class Refit:
    features: np.ndarray  # (examples, width), with a mean square length of about 1
    weights: np.ndarray  # (width, outputs)
    curvatures: sparse.csc_array  # (examples, outputs)
    residuals: sparse.csc_array  # each divided by 1 − its leverage
    damping: float
    _solvers: dict[bytes, Solver] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def fit(cls, features: np.ndarray, objective: Objective, damping: float, device: Cpu = CPU) -> "Refit":
        damping = max(damping, 1e-7 * len(features) * mean_square(features))  # above the rounding errors of H
        weights = _minimise(features, objective, damping, device)
        logits = objective.start + features @ weights
        residuals, curvatures = -objective(logits)[1], objective.curvatures(logits)
        if objective.classifies and logits.shape[1] > _STRONGEST:
            sizes = np.abs(residuals)
            least = np.partition(sizes, -_STRONGEST, axis=1)[:, -_STRONGEST, None]
            residuals[(sizes <= least) & (sizes < _STRONG)] = 0
            curvatures[residuals == 0] = 0
        _drop_slight(curvatures)
        if np.allclose(curvatures, curvatures[:, :1], rtol=0.01):  # as for squared error: one H serves all outputs
            curvatures[:] = curvatures[:, :1]
        refit = cls(features, weights, sparse.csc_array(curvatures), sparse.csc_array((0, 0)), damping)
        for output in range(logits.shape[1]):
            if not output or not np.array_equal(curvatures[:, output], curvatures[:, output - 1]):
                shares = refit._solver(output, device).shares(refit._weighted(output), device)
            residuals[curvatures[:, output] > 0, output] /= np.maximum(shares, 1e-3)
        object.__setattr__(refit, "residuals", sparse.csc_array(residuals))
        return refit

    def scores(self, features: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(queries, examples): each example's effect on each query's logits, weighted by its row of `directions`."""
        outputs, queries = np.nonzero(directions.T)
        solved = features[queries] * directions[queries, outputs, None].astype(np.float32)
        for output in np.unique(outputs):
            own = outputs == output
            solved[own] = self._solver(output).solve(solved[own], self._weighted(output))
        scores = np.zeros((len(features), len(self.features)), np.float32)
        for block in blocks(len(queries), len(self.features)):  # the features are read once for all outputs
            effects = solved[block] @ self.features.T
            for output in np.unique(outputs[block]):
                own = outputs[block] == output
                scores[queries[block][own]] += effects[own] * self.residuals[:, [output]].toarray().T
        return scores

    def _solver(self, output: int, device: Cpu = CPU) -> Solver:
        key = b"".join(each.tobytes() for each in self._column(output))
        if key in self._solvers:
            return self._solvers[key]
        solver = Solver.fit(self._weighted(output), self.damping, device)
        if solver.factor.size + sum(each.factor.size for each in self._solvers.values()) <= _KEPT_FACTORS:
            self._solvers[key] = solver
        return solver

    def _weighted(self, output: int) -> WeightedRows:
        rows, curvatures = self._column(output)
        return WeightedRows(self.features, rows, np.sqrt(curvatures))

    def _column(self, output: int) -> tuple[np.ndarray, np.ndarray]:
        """The examples that have a curvature in an output, and those curvatures."""
        column = slice(*self.curvatures.indptr[output : output + 2])
        return self.curvatures.indices[column], self.curvatures.data[column]


class LeftOut:
    """A ridge regression on some features, around the targets' mean, that leaves each example out in turn."""

    def __init__(self, features: Features, damping: float) -> None:
        self._features, self._solver = features, Solver.fit(features, damping)
        self._others = np.maximum(self._solver.shares(features), 1e-4)[:, None]

    def predictions(self, targets: np.ndarray) -> np.ndarray:
        """Each example's `targets`, as all the others predict them."""
        return targets - self._solver.errors((targets - targets.mean(axis=0)).T, self._features).T / self._others


def _drop_slight(curvatures: np.ndarray) -> None:
    """Most examples have little curvature in most classes. Leaving those out of H saves most of its cost."""
    curvatures[curvatures < _FLAT] = 0
    for own in curvatures.T:
        if len(ordered := np.sort(own[own > 0])) > _FEW:
            spared = np.searchsorted(np.cumsum(ordered), _SPARED * ordered.sum())
            own[own < min(_SLIGHT, ordered[min(spared, len(ordered) - _FEW)])] = 0


def _minimise(features: np.ndarray, objective: Objective, damping: float, device: Cpu) -> np.ndarray:
    """The weights of least damped loss, by L-BFGS in coordinates where a typical H is the identity."""
    typical = 0.1 / objective.start.shape[1] if objective.classifies else 1
    gram = np.float32(typical) * device.gram(in_blocks(features))
    factor = device.inverse_factor(gram, damping) * np.float32(objective.unit)

    def weights_at(point: np.ndarray) -> np.ndarray:
        return factor.T @ point.reshape(len(factor), -1).astype(np.float32)

    def damped(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(point)
        loss, gradient = objective(objective.start + features @ weights)
        loss += damping / 2 * np.square(weights, dtype=float).sum()
        slope = factor @ ((gradient.T @ features).T + np.float32(damping) * weights)
        return loss / objective.unit**2, slope.ravel().astype(float) / objective.unit**2

    first = np.zeros(len(factor) * objective.start.shape[1])
    options = {"maxiter": 60, "maxcor": 6, "ftol": 1e-4, "gtol": 0}
    return weights_at(optimize.minimize(damped, first, jac=True, method="L-BFGS-B", options=options).x)
