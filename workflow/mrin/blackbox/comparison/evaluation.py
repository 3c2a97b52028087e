"""How well each method does for one model on one dataset."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from mrin.blackbox.ale import accumulated_local_effects
from mrin.blackbox.comparison import measurements, synthetic
from mrin.blackbox.comparison.datasets import Dataset
from mrin.blackbox.comparison.measurements import Measurement
from mrin.blackbox.comparison.models import fit_model
from mrin.blackbox.comparison.quality import has_learned, held_out_quality
from mrin.blackbox.comparison.records import COMPARED_METHODS, Curve, Evaluation, FeatureScore, Measure
from mrin.blackbox.comparison.row_counterfactuals import answer_rows
from mrin.blackbox.dependence import partial_dependence
from mrin.blackbox.importance import squared_error
from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Effect
from mrin.blackbox.settings import BlackboxSettings

REFIT_SPLITS = 2
REFIT_FEATURES = 60  # it takes a fit for each, so its time grows with their square
CURVE_BINS = 15


def evaluate(data: Dataset, name: str, settings: BlackboxSettings, *, seed: int) -> Evaluation:
    """`name` is a model to fit, or one of the simulated data's reference models."""
    train, test = data.split(seed)
    references = synthetic.reference_models(data.inputs()) if data.simulated else {}
    model = references.get(name) or _fit(data, name, train, seed=seed)
    runs = [_measure_all(data, model, train, test, settings, seed=seed + k) for k in range(settings.seeds)]
    by_method = dict(zip(COMPARED_METHODS, zip(*runs, strict=True), strict=True))
    if name not in references and data.table.shape[1] <= REFIT_FEATURES:
        by_method["refit"] = tuple(drop_and_refit(data, name, seed=seed + k) for k in range(REFIT_SPLITS))
    key = data.name, data.simulated, name
    quality = held_out_quality(data, model, train, test)
    if name not in references:
        quality["learned"] = has_learned(data, lambda rows: _fit(data, name, rows, seed=seed), seed=seed)
    measures = [Measure(*key, "model", measure, _mean([value])) for measure, value in quality.items()]
    scores = []
    for method, found in by_method.items():
        refits = () if method == "refit" else by_method.get("refit", ())
        measures += [Measure(*key, method, *pair) for pair in _summarise(found, refits)]
        table = np.array([each.scores for each in found])
        columns = zip(data.table.columns, table.mean(axis=0).tolist(), table.std(axis=0).tolist(), strict=True)
        scores += [FeatureScore(*key, method, *column) for column in columns]
    box = data.box(model)
    sample = data.box(model, np.random.default_rng(seed).permutation(len(box.matrix))[: settings.rows])
    curves = [curve for feature in data.table for curve in _curves(data, box, sample, feature, key)]
    answers = answer_rows(data, data.request, box, name, settings, seed=seed) if data.request else []
    return Evaluation(measures, scores, curves, answers)


def _curves(data: Dataset, box: BlackBox, sample: BlackBox, feature: str, key: tuple[str, bool, str]) -> list[Curve]:
    """ALE over all rows, and the sample's partial dependence at the same points, so that no category is lost.

    If the number is missing in some rows, partial dependence has that as its last point.
    """
    local = accumulated_local_effects(box, feature, bins=CURVE_BINS)
    grid = np.unique(np.r_[local.grid, [np.nan] * data.table[feature].hasnans])
    effects = {"partial_dependence": partial_dependence(sample, feature, grid=grid), "ale": local}
    named = {
        method: replace(each, grid=np.array(data.named(feature, each.grid), object)) for method, each in effects.items()
    }
    return [curve for method, effect in named.items() for curve in to_curves(key, method, effect)]


def _fit(data: Dataset, name: str, train: np.ndarray, *, seed: int, columns: Any = slice(None)) -> Any:
    bare = not data.categorical.any() and not data.table.isna().any(axis=None)
    inputs, categorical = data.inputs(train)[:, columns], None if bare else data.categorical[columns]
    return fit_model(name, inputs, data.target[train], classify=data.classify, seed=seed, categorical=categorical)


def _measure_all(
    data: Dataset, model: Any, train: np.ndarray, test: np.ndarray, settings: BlackboxSettings, *, seed: int
) -> tuple[Measurement, ...]:
    """A seed draws the rows too, with replacement: otherwise three of the methods could not vary at all."""
    rows = np.random.default_rng(seed).choice(test, min(settings.rows, len(test)))
    box = data.box(model, rows)
    return (
        *measurements.measure_dependence(data, box),
        measurements.measure_ale(data, box),
        measurements.measure_importance(data, box, rows, seed=seed),
        measurements.measure_counterfactuals(data, data.box(model), rows, train, budget=settings.budget, seed=seed),
    )


def drop_and_refit(data: Dataset, name: str, *, seed: int) -> Measurement:
    """How much the held-out squared error grows when the model is trained without each feature."""
    train, test = data.split(seed)
    start, losses = time.process_time(), []
    for feature in (None, *data.table):
        columns = data.table.columns != feature
        model = _fit(data, name, train, seed=seed, columns=columns)
        predict = model.predict_proba if data.classify else model.predict
        losses.append(squared_error(measurements.true_outputs(data, test), predict(data.inputs(test)[:, columns])))
    return Measurement(np.subtract(losses[1:], losses[0]), {"seconds": time.process_time() - start})


def _summarise(found: Sequence[Measurement], refits: Sequence[Measurement]) -> Iterator[tuple[str, float | None]]:
    for measure, values in pd.DataFrame([each.measures for each in found]).items():
        yield str(measure), _mean(values)
    yield "stability", _mean([rank_agreement(a.scores, b.scores) for a, b in combinations(found, 2)])
    if refits:
        refit = np.mean([each.scores for each in refits], axis=0)
        yield "agreement", _mean([rank_agreement(each.scores, refit) for each in found])


def rank_agreement(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation; not defined if either says that all features are alike."""
    return float(spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else np.nan


def _mean(values: Any) -> float | None:
    defined = [value for value in values if np.isfinite(value)]
    return float(np.mean(defined)) if defined else None


def to_curves(key: tuple[str, bool, str], method: str, effect: Effect) -> list[Curve]:
    return [
        Curve(*key, method, effect.feature, str(output), effect.grid.tolist(), values.tolist())
        for output, values in zip(effect.outputs, effect.values.T, strict=True)
    ]
