"""Permutation importance, by scikit-learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import inspection

from mrin.blackbox.adapter import Adapter
from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Importance
from mrin.errors import InputError

Loss = Callable[[Any, np.ndarray], float]  # of the truth, and of the outputs (rows, outputs)


def permutation_importance(
    box: BlackBox, truth: Any = None, *, loss: Loss | None = None, repeats: int = 10, seed: int = 0
) -> Importance:
    """How much the loss grows when each feature is shuffled among the rows.

    The loss is the error rate for classes and the mean squared error for a regression, unless one is given.
    Without `truth`, the model's own answers stand for it: the result is then how much those answers change.
    """
    if truth is not None and len(truth) != len(box.matrix):
        raise InputError(f"there are {len(box.matrix)} rows, but {len(truth)} true values")
    if loss is None and box.classes is not None:
        measure = _error_rate(box, truth)
    else:
        measure = _output_loss(box, truth, loss or squared_error)
    found = inspection.permutation_importance(
        Adapter(box),
        box.matrix,
        None,
        scoring=lambda _adapter, matrix, _truth: -measure(matrix),
        n_repeats=repeats,
        random_state=seed,
    )
    return Importance(box.features.names, found.importances)


def squared_error(truth: Any, outputs: np.ndarray) -> float:
    return float(np.mean((np.asarray(truth, dtype=float).reshape(outputs.shape) - outputs) ** 2))


def _error_rate(box: BlackBox, truth: Any) -> Callable[[np.ndarray], float]:
    if truth is None:
        right = box.decide(box.matrix)
    else:
        one_hot = np.shape(truth)[1:] == (len(box.classes or ()),)
        right = np.argmax(truth, axis=1) if one_hot else box.class_positions(truth)
    return lambda matrix: float(np.mean(box.decide(matrix) != right))


def _output_loss(box: BlackBox, truth: Any, loss: Loss) -> Callable[[np.ndarray], float]:
    right = box.predict(box.matrix) if truth is None else truth
    return lambda matrix: float(loss(right, box.predict(matrix)))
