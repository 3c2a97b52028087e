"""Permutation importance, by scikit-learn."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import inspection, metrics

from mrin.blackbox.adapter import Adapter, AsClassifier, AsRegressor
from mrin.blackbox.model import BlackBox
from mrin.blackbox.responses import class_positions
from mrin.blackbox.results import Importance
from mrin.errors import InputError

Loss = Callable[[Any, np.ndarray], float]  # of the truth, and of the outputs (rows, outputs)
_MatrixLoss = Callable[[np.ndarray], float]  # the loss on a matrix
Scorer = type(metrics.get_scorer("r2"))
# Scorers that take the classes from the truth, unless they are told. A sample may lack one.
NEED_LABELS = {"neg_log_loss": metrics.log_loss, "neg_brier_score": metrics.brier_score_loss}


def permutation_importance(
    box: BlackBox, truth: Any = None, *, loss: Loss | str | None = None, repeats: int = 10, seed: int = 0
) -> Importance:
    """How much the loss grows when each feature is shuffled among the rows.

    Args:
        box: The model and its data.
        truth: Each row's right answer. Without it the model's own answers stand for it, and the result is how
            much those change. A class that the model does not know counts as an error.
        loss: A scikit-learn scorer or its name, such as "roc_auc", whose decrease is measured; or a function of the
            truth and the outputs, which may be a loss or a score.
            By default the error rate for classes, and else the mean squared error.
        repeats: How often each feature is shuffled.
        seed: Of the shuffles.
    """
    if truth is not None and len(truth) != len(box.matrix):
        raise InputError(f"there are {len(box.matrix)} rows, but {len(truth)} true values")
    if truth is not None and not callable(loss) and pd.isna(np.asarray(truth)).any():
        raise InputError("some true values are missing; leave their rows out")
    if repeats < 1:
        raise InputError("repeats must be at least 1")
    measure, label = _measure(box, truth, loss)
    found = inspection.permutation_importance(
        Adapter(box),
        box.matrix,
        None,
        scoring=lambda _adapter, matrix, _truth: -measure(matrix),
        n_repeats=repeats,
        random_state=seed,
    )
    if not np.isfinite(found.importances).all():
        raise InputError("the loss is not defined on these rows; do they hold only one class?")
    return Importance(box.features.names, found.importances, label)


def squared_error(truth: Any, outputs: np.ndarray) -> float:
    return float(np.mean((np.asarray(truth, dtype=float).reshape(outputs.shape) - outputs) ** 2))


def _measure(box: BlackBox, truth: Any, loss: Any) -> tuple[_MatrixLoss, str]:
    """The loss, and what to call its growth."""
    if loss is None and box.classes is not None:
        right = _true_positions(box, truth)
        return lambda matrix: float(np.mean(box.decide(matrix) != right)), "added error rate"
    loss = _as_scoring(loss, box)
    if isinstance(loss, str):
        name = _scorer_name(loss)
        label = f"added {name.removeprefix('neg_')}" if name.startswith("neg_") else f"lost {name}"
        if name in ("roc_auc", "roc_auc_ovr") and len(box.classes or ()) > 2:
            return _one_against_the_rest(box, truth), label
        return _by_scorer(box, truth, name), label
    if isinstance(loss, Scorer):
        return _by_scorer(box, truth, loss), "lost score"
    right, function = box.predict(box.matrix) if truth is None else truth, loss or squared_error
    if loss and _is_a_score(function, right, box):
        return lambda matrix: -float(function(right, box.predict(matrix))), "lost score"
    return lambda matrix: float(function(right, box.predict(matrix))), "added loss" if loss else "added squared error"


def _as_scoring(loss: Any, box: BlackBox) -> Any:
    """One of scikit-learn's metrics, perhaps with options, as a scorer or its name. Anything else stays as it is."""
    metric = loss.func if isinstance(loss, partial) else loss
    if not (inspect.isfunction(metric) and metric.__module__.startswith("sklearn.metrics")):
        return loss
    is_a_loss = metric.__name__.endswith(("_loss", "_error", "_deviance"))  # its convention
    if metric is loss and not is_a_loss and metric.__name__.removesuffix("_score") in metrics.get_scorer_names():
        return metric.__name__
    if box.classes is None or metric in NEED_LABELS.values():
        return loss
    parameters = set(inspect.signature(metric).parameters)
    if parameters & {"y_score", "y_proba", "pred_decision"} or "log_loss" in metric.__name__:
        methods = "predict_proba", "decision_function"
        return metrics.make_scorer(loss, response_method=methods, greater_is_better=not is_a_loss)
    # The lambda keeps the scorer from checking a `pos_label` that the metric may not use.
    return metrics.make_scorer(lambda truth, labels: loss(truth, labels), greater_is_better=not is_a_loss)


def _is_a_score(function: Loss, truth: Any, box: BlackBox) -> bool:
    """Whether it rates the true values above the same values in another order, which no loss does."""
    try:
        if box.classes is None or np.ndim(truth) == 2:
            perfect = np.asarray(truth, float).reshape(len(box.matrix), -1)
        else:
            perfect = np.eye(len(box.classes))[_true_positions(box, truth)]
        return bool(function(truth, perfect) > function(truth, np.random.default_rng(0).permutation(perfect)))
    except (TypeError, ValueError, IndexError):  # its truth is of a kind of its own
        return False


def _scorer_name(given: str) -> str:
    known = metrics.get_scorer_names()
    for name in given, f"neg_{given}", given.removesuffix("_score"):
        if name in known:
            return name
    raise InputError(f"there is no loss {given!r}; scikit-learn's scorers are {', '.join(known)}")


def _one_against_the_rest(box: BlackBox, truth: Any) -> _MatrixLoss:
    """scikit-learn's "roc_auc_ovr", but over the classes that the sample has, and for any kind of score."""
    right = _true_positions(box, truth)
    present = np.unique(right[right >= 0])
    return lambda matrix: -float(metrics.roc_auc_score(right[:, None] == present, box.predict(matrix)[:, present]))


def _by_scorer(box: BlackBox, truth: Any, scoring: Any) -> _MatrixLoss:
    # A classifier is scored itself, since the scorer chooses among its methods and may name its classes.
    itself = hasattr(box.model, "classes_") and hasattr(box.model, "__sklearn_tags__")
    model = box.model if itself else AsRegressor(box) if box.classes is None else AsClassifier(box)
    if box.classes is None:
        right = model.predict(box.matrix) if truth is None else truth
    elif itself and np.ndim(truth) == 1:
        right = truth
    else:
        positions = _true_positions(box, truth)
        right = box.model.classes_[positions] if itself else positions
    if box.classes is not None and scoring in NEED_LABELS:
        options = {"response_method": "predict_proba", "greater_is_better": False, "labels": model.classes_}
        named = {"pos_label": model.classes_[1]} if scoring == "neg_brier_score" and len(box.classes) == 2 else {}
        scoring = metrics.make_scorer(NEED_LABELS[scoring], **options, **named)
    scorer = metrics.get_scorer(scoring)

    def measure(matrix: np.ndarray) -> float:
        box.evaluations += len(matrix) * itself
        try:
            return -float(scorer(model, box.features.decode(matrix) if itself else matrix, right))
        except (ValueError, AttributeError) as error:
            hint = "; for a classifier, pass `classes`" if box.classes is None else ""
            raise InputError(f"the loss does not suit this model or these true values ({error}){hint}") from error

    return measure


def _true_positions(box: BlackBox, truth: Any) -> np.ndarray:
    classes = box.classes or ()
    if truth is None:
        return box.decide(box.matrix)
    if np.shape(truth)[1:] == (len(classes),):
        labels = list(getattr(truth, "columns", ()))
        return np.argmax(np.asarray(truth[list(classes)] if set(labels) == set(classes) else truth), axis=1)
    if np.size(truth) != len(box.matrix):
        raise InputError(f"the truth must be a label for each row, or a column for each of {len(classes)} classes")
    positions = class_positions(classes, truth)
    # If no label matches, the labels are of another kind, such as names instead of numbers. That is an error.
    return positions if (positions >= 0).any() else box.class_positions(truth)
