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
_MINOR = 0.1  # a residual below _STRONG is left out if it is also below this share of the example's largest
_PRECONDITIONING = 1500  # examples, at least, that a classifier's typical H is estimated from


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
        if objective.classifies:  # the time of a question grows with the residuals that are kept
            sizes = np.abs(residuals)
            residuals[sizes < np.minimum(_STRONG, _MINOR * sizes.max(axis=1, keepdims=True))] = 0
        object.__setattr__(refit, "residuals", sparse.csc_array(residuals))
        return refit

    def scores(self, features: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(queries, examples): each example's effect on each query's logits, weighted by its row of `directions`."""
        scores = np.zeros((len(features), len(self.features)), np.float32)
        for output in np.flatnonzero(directions.any(axis=0)).tolist():
            queries = np.flatnonzero(directions[:, output])
            asked = features[queries] * directions[queries, output, None].astype(np.float32)
            solved = self._solver(output).solve(asked, self._weighted(output))
            pulls = WeightedRows(self.features, *_column(self.residuals, output))
            for block in blocks(len(pulls.rows), max(solved.shape)):
                scores[np.ix_(queries, pulls.rows[block])] += solved @ pulls[block].T
        return scores

    def _solver(self, output: int, device: Cpu = CPU) -> Solver:
        key = b"".join(each.tobytes() for each in _column(self.curvatures, output))
        if key in self._solvers:
            return self._solvers[key]
        solver = Solver.fit(self._weighted(output), self.damping, device)
        if solver.factor.size + sum(each.factor.size for each in self._solvers.values()) <= _KEPT_FACTORS:
            self._solvers[key] = solver
        return solver

    def _weighted(self, output: int) -> WeightedRows:
        rows, curvatures = _column(self.curvatures, output)
        return WeightedRows(self.features, rows, np.sqrt(curvatures))


class LeftOut:
    """A ridge regression on some features, around the targets' mean, that leaves each example out in turn."""

    def __init__(self, features: Features, damping: float) -> None:
        self._features, self._solver = features, Solver.fit(features, damping)
        self._others = np.maximum(self._solver.shares(features), 1e-4)[:, None]

    def predictions(self, targets: np.ndarray) -> np.ndarray:
        """Each example's `targets`, as all the others predict them."""
        return targets - self._solver.errors((targets - targets.mean(axis=0)).T, self._features).T / self._others


def _column(values: sparse.csc_array, output: int) -> tuple[np.ndarray, np.ndarray]:
    """The examples that have a value in an output, and those values."""
    column = slice(*values.indptr[output : output + 2])
    return values.indices[column], values.data[column]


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
    sample = features[:: max(1, objective.classifies * len(features) // _PRECONDITIONING)]
    gram = np.float32(typical * len(features) / len(sample)) * device.gram(in_blocks(sample))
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
    options = {"maxiter": 60, "maxcor": 6, "ftol": 1e-3 if objective.classifies else 1e-4, "gtol": 0}
    return weights_at(optimize.minimize(damped, first, jac=True, method="L-BFGS-B", options=options).x)
