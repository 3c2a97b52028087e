"""How good a model is on rows that it has not seen, beside a guess that ignores every feature."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from sklearn.model_selection import KFold, StratifiedKFold

from mrin.blackbox.comparison.datasets import Dataset
from mrin.blackbox.comparison.measurements import ratio, true_outputs

FOLDS = 5
CONFIDENCE = 0.99
LEAST_GAIN = 0.02  # of the guess's loss


def held_out_quality(data: Dataset, model: Any, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    """Accuracy or R², the guess's own losses, and `gain`: the share of its squared error that the model removes."""
    (squared, guess_squared), *errors = _losses(data, model, train, test).mean(axis=2)
    measures = {"guess_error": guess_squared, "gain": 1 - ratio(squared, guess_squared)}
    if not data.classify:
        return {"r2": 1 - ratio(squared, data.target[test].var())} | measures
    return {"accuracy": 1 - errors[0][0], "guess_accuracy": 1 - errors[0][1]} | measures


def has_learned(data: Dataset, fit: Callable[[np.ndarray], Any], *, seed: int) -> bool:
    """Whether a model that `fit` makes of some rows beats the guess by more than chance would, in either loss.

    It is cross-validated, since the held-out rows of a small table are too few to tell.
    """
    folds = (StratifiedKFold if data.classify else KFold)(FOLDS, shuffle=True, random_state=seed)
    parts = [_losses(data, fit(train), train, test) for train, test in folds.split(data.table, data.target)]
    ours, guess = np.concatenate(parts, axis=2).swapaxes(0, 1)
    gains = guess - ours
    chance = stats.t.ppf(CONFIDENCE, gains.shape[1] - 1) * stats.sem(gains, axis=1)
    return bool((gains.mean(axis=1) > np.maximum(chance, LEAST_GAIN * guess.mean(axis=1))).any())


def _losses(data: Dataset, model: Any, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """(losses, 2, rows): the squared error and, for classes, the error; of the model and of the guess.

    The guess is the training rows' mean, or their classes' shares.
    """
    box, truth = data.box(model, test), true_outputs(data, test).reshape(len(test), -1)
    guess = true_outputs(data, train).reshape(len(train), -1).mean(axis=0)
    losses = [[((truth - outputs) ** 2).mean(axis=1) for outputs in (box.predict(box.matrix), guess)]]
    if data.classify:
        losses.append([~truth[np.arange(len(test)), chosen] for chosen in (box.decide(box.matrix), guess.argmax())])
    return np.array(losses, dtype=float)
