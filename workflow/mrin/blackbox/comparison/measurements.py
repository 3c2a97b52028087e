"""What each method measures of one model on some rows, in a form that can be compared with the others'."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from mrin.blackbox.ale import accumulated_local_effects
from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.datasets import Dataset
from mrin.blackbox.counterfactual.explain import counterfactuals
from mrin.blackbox.counterfactual.space import make_space
from mrin.blackbox.dependence import individual_expectations
from mrin.blackbox.importance import permutation_importance, squared_error
from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Effect, Expectations

GRID = 12
_SHUFFLES = 5


@dataclass(frozen=True)
class Measurement:
    scores: np.ndarray  # (features,): how much each matters
    measures: dict[str, float]


class CostMeter:
    """Counts the rows that a box evaluates, and the processor time since it was made."""

    def __init__(self, box: BlackBox) -> None:
        self._box, self._evaluations, self._time = box, box.evaluations, time.process_time()

    def read(self) -> dict[str, float]:
        return {"seconds": time.process_time() - self._time, "evaluations": self._box.evaluations - self._evaluations}


def measure_dependence(data: Dataset, box: BlackBox) -> tuple[Measurement, Measurement]:
    """Partial dependence and ICE. One is the other's mean, so they cost the same."""
    meter = CostMeter(box)
    curves = [individual_expectations(box, name, grid=GRID) for name in box.features.names]
    cost = meter.read()
    found = [_at_rows(box, ice) for ice in curves]
    measures = dict(cost)
    if data.simulated:
        exact = BlackBox(synthetic.true_function, box.matrix, names=box.features.names)
        truth = [_at_rows(box, individual_expectations(exact, ice.feature, grid=ice.grid)) for ice in curves]
        measures["error"] = relative_error(found, truth)
    return _measure_effects(data, box, [ice.average() for ice in curves], cost), Measurement(_sizes(found), measures)


def measure_ale(data: Dataset, box: BlackBox) -> Measurement:
    meter = CostMeter(box)
    effects = [accumulated_local_effects(box, name, bins=GRID - 1) for name in box.features.names]
    return _measure_effects(data, box, effects, meter.read())


def _measure_effects(data: Dataset, box: BlackBox, effects: list[Effect], cost: dict[str, float]) -> Measurement:
    found = [_at_rows(box, effect) for effect in effects]
    measures = dict(cost)
    if data.simulated:
        truth = np.array([synthetic.main_effect(j, values) for j, values in enumerate(box.matrix.T)])
        measures["error"] = relative_error(found, (truth - truth.mean(axis=1, keepdims=True))[..., None])
    return Measurement(_sizes(found), measures)


def _at_rows(box: BlackBox, curves: Effect | Expectations) -> np.ndarray:
    """The curves at the rows' own values of the feature, less their means: (rows, curves)."""
    position = box.features.position(curves.feature)
    grid = box.features[position].encode(pd.Series(curves.grid))
    order, present = np.argsort(grid), ~np.isnan(box.matrix[:, position])
    lines = curves.values.reshape(len(grid), -1)[order].T
    values = np.zeros((len(present), len(lines)))  # a missing number is nowhere on its curve
    if present.any():
        found = np.transpose([np.interp(box.matrix[present, position], grid[order], line) for line in lines])
        values[present] = found - found.mean(axis=0)
    return values


def _sizes(curves: list[np.ndarray]) -> np.ndarray:
    return np.sqrt(np.mean(np.square(curves), axis=(1, 2))).round(12)  # so that flat curves tie


def measure_importance(data: Dataset, box: BlackBox, rows: np.ndarray, *, seed: int) -> Measurement:
    meter = CostMeter(box)
    truth = true_outputs(data, rows)
    scores = permutation_importance(box, truth, loss=squared_error, repeats=_SHUFFLES, seed=seed).mean
    error = {"error": relative_error(scores, synthetic.IMPORTANCES)} if data.simulated else {}
    return Measurement(scores, meter.read() | error)


def true_outputs(data: Dataset, rows: np.ndarray) -> np.ndarray:
    """Classes are one-hot, so that their squared error is the Brier score: finer than the error rate."""
    return data.target[rows, None] == np.unique(data.target) if data.classify else data.target[rows]


def measure_counterfactuals(
    data: Dataset, box: BlackBox, rows: np.ndarray, train: np.ndarray, *, budget: int, seed: int
) -> Measurement:
    """`box` holds all the data. The goal is another class, or a move of one σ toward the median."""
    origins, decisions = box.matrix[rows], box.decide(box.matrix)
    now = decisions[rows]
    wanted = None if data.classify else toward_the_median(decisions, rows)
    meter = CostMeter(box)
    answers = counterfactuals(box, data.inputs(rows), wanted, budget=budget, seed=seed)
    measures = meter.read()
    found = np.array([answer.found for answer in answers])
    if not found.any():
        return Measurement(np.zeros(len(box.features)), measures | {"validity": 0})
    points = np.vstack([box.features.encode(answer.row) for answer in answers if answer.found])
    after = box.decide(points)
    valid = after != now[found] if wanted is None else (after - wanted[found]) * (wanted - now)[found] >= 0
    costs = np.array([[a.costs.get(name, 0) for name in box.features.names] for a in answers if a.found])
    measures |= {
        "validity": valid.sum() / len(rows),
        "distance": costs.sum(axis=1).mean(),
        "changed": np.count_nonzero(costs, axis=1).mean(),
        "remoteness": ratio(
            _distance_to_training(box, points, train), _distance_to_training(box, origins[found], train)
        ),
    }
    if data.simulated:
        true_change = synthetic.true_function(points) - synthetic.true_function(origins[found])
        measures["error"] = relative_error(true_change, after - now[found])
    if data.classify:
        measures |= _confidence(box, rows, data.target[rows], np.array([a.distance for a in answers]))
    return Measurement(costs.mean(axis=0), measures)


def toward_the_median(predictions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each of the rows, the value that is one standard deviation of all predictions from its own."""
    now = predictions[rows]
    return now + np.where(now < np.median(predictions), 1, -1) * predictions.std()


def _distance_to_training(box: BlackBox, points: np.ndarray, train: np.ndarray) -> float:
    """The mean distance to the nearest training row."""
    space, examples = make_space(box, points), box.matrix[train]
    each = (space[row : row + 1] for row in range(len(points)))
    return float(np.mean([one.distances(one.points(examples)).min() for one in each]))


def _confidence(box: BlackBox, rows: np.ndarray, truth: np.ndarray, distances: np.ndarray) -> dict[str, float]:
    """How well the distance, and the model's own score, tell right predictions from wrong ones."""
    right = box.decide(box.matrix[rows]) == box.class_positions(truth)
    if right.all() or not right.any():
        return {}
    return {
        "distance_auc": roc_auc_score(right, np.nan_to_num(distances, posinf=1e100)),
        "probability_auc": roc_auc_score(right, box.predict(box.matrix[rows]).max(axis=1)),
    }


def relative_error(found: Any, truth: Any) -> float:
    """0 is exact, and 1 is as wrong as saying that nothing has an effect."""
    return ratio(np.linalg.norm(np.subtract(found, truth)), np.linalg.norm(truth))


def ratio(above: Any, below: Any) -> float:
    return float(above / below) if below else np.nan
