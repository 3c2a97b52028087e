"""Influence through a linear last layer: what leaving an instance out would do to a ridge regression.

Early-stopped training of a linear layer on features H behaves like ridge regression. With targets Y and
A = (HHᵀ + λI)⁻¹, leaving instance i out lowers output j for the features h by exactly

    (A H h)ᵢ × (A Y)ᵢⱼ / Aᵢᵢ

which is how much of h only i accounts for, times what the other instances fail to predict of i's target.

λ stands for how early training stopped, so it is read from the model: it makes the regression's outputs on the
training data most like the model's own. The λ that predicts best would describe a better-trained model than this one.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from mrin.attribution.method import Method, Queries, Readout, Subject
from mrin.attribution.solver import Solver, mean_square

DAMPINGS = 2.0 ** np.arange(-1, 14.25, 0.25)  # λ, in mean diagonals of HHᵀ
_KRYLOV_STEPS = 12


@dataclass(frozen=True)
class RidgeInfluence(Method):
    projection: np.ndarray  # (instances, features): A H
    residuals: np.ndarray  # (outputs, instances): the leave-one-out errors (A Y)ᵢⱼ / Aᵢᵢ
    outputs: np.ndarray  # those that are ever a target; no instance has an effect on any other
    damping: float

    @classmethod
    def fit(cls, subject: Subject, **options: Any) -> Self:
        return cls.solve(subject.features(), subject.targets(), subject.head)

    @classmethod
    def solve(cls, features: np.ndarray, targets: sparse.csr_array, damping: float | Readout) -> Self:
        """With a given `damping`, or the one that matches a model's own last layer.

        `features` is overwritten with the projection.
        """
        scale = mean_square(features) or 1.0
        if callable(damping):
            some, values = damping(features)
            damping = matching_damping(features, targets[:, some].toarray(), values, DAMPINGS * scale) / scale
        solver, outputs = Solver.fit(features, damping * scale), np.unique(targets.indices)
        residuals = solver.errors(targets[:, outputs].T, features)
        residuals /= solver.shares(features)
        return cls(solver.solve_in_place(features), residuals, outputs, float(damping))

    def scores(self, queries: Queries) -> np.ndarray:
        chosen = sparse.csr_array(queries.chosen[:, self.outputs], dtype=np.float32)
        return (queries.features() @ self.projection.T) * (chosen @ self.residuals)


def matching_damping(features: np.ndarray, targets: np.ndarray, values: np.ndarray, dampings: np.ndarray) -> float:
    """Of some `dampings`, the one whose regression on a few columns of `targets` comes nearest to a model's `values`.

    The regressions are solved among the targets' first few products with HHᵀ, which is far quicker for many
    instances, and all but exact.
    """
    blocks = [linalg.qr(targets, mode="economic")[0]]
    for _ in range(_KRYLOV_STEPS):
        blocks.append(linalg.qr(features @ (blocks[-1].T @ features).T, mode="economic")[0])
    basis = linalg.qr(np.hstack(blocks), mode="economic")[0]
    reduced = basis.T @ features
    strengths, turn = linalg.eigh(reduced @ reduced.T)
    wanted, got = (turn.T @ (basis.T @ each) for each in (targets, values))
    shares = strengths.clip(min=0)[:, None]
    return float(min(dampings, key=lambda each: np.square(shares / (shares + each) * wanted - got).sum()))
