"""The influence function of a last Dense layer, with the damped Gauss-Newton Hessian.

    score(i) = −∇f(x)ᵀ (H + λI)⁻¹ ∇loss(i),    H = Σᵢ Aᵢ ⊗ hᵢhᵢᵀ

f is the explained output, h the layer's input and A the Hessian of the loss with respect to the logits.
"""

import warnings

import numpy as np
from scipy.linalg import block_diag, eigh
from sklearn.utils.extmath import randomized_svd

from mrin.attribution.library.heads import Head

MAX_PARAMETERS = 4096  # the Hessian's side: its decomposition takes the cube of this
MAX_UNITS = 128  # leaves 32 directions of the features to each
_BLOCK = 1024  # examples at a time


class LastLayerInfluence:
    """`features` is (n, d) and `weights` (d, units). A bias is a feature that is always 1."""

    def __init__(
        self,
        head: Head,
        features: np.ndarray,
        weights: np.ndarray,
        targets: np.ndarray,
        *,
        damping: float | None = None,
    ) -> None:
        logits = (features @ weights).astype(float)
        self.losses = head.losses(logits, targets)
        self._errors = head.predictions(logits) - targets
        self._basis = _leading_directions(features, MAX_PARAMETERS // head.units)
        self._features = self._project(features)
        values, self._vectors = eigh(_hessian(self._features, *head.curvatures(logits)), driver="evd")
        values = np.maximum(values, 0)
        errors = self._errors if head.kind == "linear" else None
        self.damping = damping or evidence_damping(values, self._project(weights.T), errors)
        self._inverse = 1 / (values + self.damping)

    def scores(self, features: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """How much each training example raises an output, given that output's `gradient` in the logits."""
        query = np.outer(gradient, self._project(features)).ravel()
        solved = (self._vectors @ (self._inverse * (query @ self._vectors))).reshape(len(gradient), -1)
        return -((self._features @ solved.T) * self._errors).sum(axis=1)

    def left_out_losses(self) -> np.ndarray:
        """Each example's loss had it been left out, to first order: its loss plus its self-influence."""
        own = [
            np.square(_outer_rows(self._errors[rows], self._features[rows]) @ self._vectors) @ self._inverse
            for rows in _blocks(len(self._errors))
        ]
        return self.losses + np.concatenate(own)

    def _project(self, features: np.ndarray) -> np.ndarray:
        return (features if self._basis is None else features @ self._basis).astype(float)


def evidence_damping(eigenvalues: np.ndarray, weights: np.ndarray, errors: np.ndarray | None) -> float:
    """The damping that maximises the Laplace approximation of the training data's marginal likelihood.

    It solves λ‖w‖² = σ² Σ e / (e + λ). The noise σ² is 1, or the mean square of a regression's `errors`.
    """
    noise = 1.0 if errors is None else np.square(errors).mean()
    # The grid keeps λ above the eigenvalues' rounding errors, even where the fit is perfect.
    grid = (eigenvalues.max() or 1.0) * np.geomspace(1e-9, 1e2, 1101)
    determined = (eigenvalues / (eigenvalues + grid[:, None])).sum(axis=1)
    return float(grid[np.abs(grid * np.square(weights, dtype=float).sum() - noise * determined).argmin()])


def _leading_directions(features: np.ndarray, count: int) -> np.ndarray | None:
    """A basis for features that are too wide. It loses nothing if they span at most `count` directions."""
    if features.shape[1] <= count:
        return None
    _, values, directions = randomized_svd(features, min(count, len(features)), random_state=0)
    kept = np.square(values).sum() / (np.einsum("ij,ij->", features, features, dtype=float) or 1)
    if kept < 0.9999:
        warnings.warn(
            f"the last layer is wide, so influence uses the {count} leading directions of its"
            f" {features.shape[1]} inputs, which hold {kept:.2%} of their sum of squares",
            stacklevel=2,
        )
    return directions.T


def _hessian(features: np.ndarray, diagonals: np.ndarray, couplings: np.ndarray | None) -> np.ndarray:
    hessian = block_diag(*(features.T @ (each[:, None] * features) for each in diagonals.T))
    if couplings is not None:
        for rows in _blocks(len(features)):
            factor = _outer_rows(couplings[rows], features[rows])
            hessian -= factor.T @ factor
    return hessian


def _outer_rows(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), -1)


def _blocks(count: int) -> list[slice]:
    return [slice(first, first + _BLOCK) for first in range(0, count, _BLOCK)]
