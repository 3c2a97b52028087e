"""What would change the outcome of a user's own rows, in few changes and round numbers."""

from typing import Any

import numpy as np

from mrin.blackbox.comparison.datasets import CounterfactualRequest, Dataset
from mrin.blackbox.comparison.measurements import toward_the_median
from mrin.blackbox.comparison.records import Change, RowAnswer
from mrin.blackbox.counterfactual.explain import counterfactuals
from mrin.blackbox.counterfactual.goals import make_goal
from mrin.blackbox.counterfactual.space import make_space
from mrin.blackbox.model import BlackBox
from mrin.blackbox.settings import BlackboxSettings

FEW_CHANGES = 3  # more are allowed only where so few do not suffice
EXTRA_DECIMALS = 0, 1, 2, 4  # decimals beyond a column's own, until a rounded answer holds


def answer_rows(
    data: Dataset, request: CounterfactualRequest, box: BlackBox, model: str, settings: BlackboxSettings, *, seed: int
) -> list[RowAnswer]:
    """For the rows that the user names, and then for held-out ones. `box` holds all the data."""
    decisions, held_out = box.decide(box.matrix), data.split(seed)[1]
    asked = request.lines.get_indexer(request.explain)
    others = held_out[~np.isin(held_out, asked)]
    if data.classify and request.wanted is not None:
        others = others[decisions[others] != box.class_positions(request.wanted)]
    rows = np.r_[asked, np.sort(others[: settings.rows])]
    if not len(rows):
        return []
    wanted: Any = request.wanted
    if wanted is None and not data.classify:
        wanted = toward_the_median(decisions, rows)
    inputs = data.inputs(rows)
    found = _search(box, inputs, wanted, fixed=request.fixed, budget=settings.budget, seed=seed)
    met = make_goal(box, wanted, decisions[rows]).met
    points = _rounded(data, box, inputs, found, met)
    encoded = box.features.encode(points)
    after, space = box.decide(encoded), make_space(box, box.matrix[rows])
    distances = space.distances(np.where(np.isnan(encoded), space.origin[:, 0], encoded)[:, None])[:, 0]
    valid = met(after[:, None])[:, 0]

    def outcome(decision: Any) -> float | str:
        return float(decision) if box.classes is None else str(box.classes[decision])

    return [
        RowAnswer(
            data.name,
            model,
            line=int(request.lines[row]),
            label=request.labels.iloc[row],
            trained_on=row not in held_out,
            actual=data.target[row].item(),
            predicted=outcome(decisions[row]),
            outcome=outcome(after[k]) if valid[k] else None,
            distance=float(distances[k]) if valid[k] else None,
            changes=_changes(data, inputs[k], points[k]),
        )
        for k, row in enumerate(rows)
    ]


def _search(box: BlackBox, inputs: np.ndarray, wanted: Any, **options: Any) -> np.ndarray:
    """Each row's answer, or the row itself where there is none."""
    points, pending = inputs.copy(), np.arange(len(inputs))
    for limit in FEW_CHANGES, None:
        if len(pending):
            goal = wanted[pending] if np.ndim(wanted) else wanted
            answers = counterfactuals(box, inputs[pending], goal, max_changes=limit, **options)
            for row, answer in zip(pending, answers, strict=True):
                points[row] = answer.row[0] if answer.found else inputs[row]
            pending = pending[[not answer.found for answer in answers]]
    return points


def _rounded(data: Dataset, box: BlackBox, inputs: np.ndarray, found: np.ndarray, met: Any) -> np.ndarray:
    """The answers with each change rounded outward, as coarsely as the model confirms."""
    everything = data.inputs()
    least, most = np.fmin.reduce(everything), np.fmax.reduce(everything)
    own = np.array([data.column(name).decimals for name in data.table])
    fixed = data.categorical | ~_differ(inputs, found)
    points, pending = found.copy(), np.ones(len(found), bool)
    for finer in EXTRA_DECIMALS:
        scale = 10.0 ** np.where(box.features.integer, 0, own + finer)
        exact = (found * scale).round(6)
        steps = np.where(found < inputs, np.floor(exact), np.ceil(exact))
        rounded = np.where(fixed, found, steps.clip(np.ceil(least * scale), np.floor(most * scale)) / scale)
        holds = pending & met(box.decide(box.features.encode(rounded))[:, None])[:, 0]
        points[holds], pending = rounded[holds], pending & ~holds
    return points


def _differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return ~((first == second) | (np.isnan(first) & np.isnan(second)))


def _changes(data: Dataset, before: np.ndarray, after: np.ndarray) -> list[Change]:
    changed = [(data.table.columns[j], j) for j in np.flatnonzero(_differ(before, after))]
    return [Change(name, *data.named(name, [before[j], after[j]])) for name, j in changed]
