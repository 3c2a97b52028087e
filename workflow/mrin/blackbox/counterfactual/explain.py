"""Counterfactuals: search in batches, check each answer against the model, and say what changed."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.counterfactual.candidates import TOLERANCE
from mrin.blackbox.counterfactual.goals import Goal, ValueGoal, make_goal
from mrin.blackbox.counterfactual.search import search
from mrin.blackbox.counterfactual.space import Space, make_space
from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Counterfactual, Counterfactuals
from mrin.blackbox.table.features import Key
from mrin.errors import InputError

MIN_BUDGET = 100
EXAMPLES_SAMPLED, EXAMPLES_KEPT = 5000, 500
MAX_FEATURES = 1000
BATCH_CELLS = 2**21  # of one array of candidates
_FINAL_CHECKS = 2  # evaluations that are kept for the last check


def counterfactuals(
    box: BlackBox,
    rows: Any,
    wanted: Any = None,
    *,
    fixed: Collection[Key] = (),
    ranges: Mapping[Key, tuple[Any, Any]] | None = None,
    scales: Mapping[Key, Any] | None = None,
    max_changes: int | None = None,
    budget: int = 2000,
    seed: int = 0,
) -> Counterfactuals:
    """For each row, the nearest input found that gets the wanted outcome.

    The distance is Σ |change| / scale, and 1 for a changed category. To fill in a missing number costs 1, and
    its distance from the median. No value becomes missing, or a category that the data lacks.

    Args:
        box: The model and its data.
        rows: A table, or one row.
        wanted: A class, or None for any other. For a regression, a value to reach or pass, or a tuple (low, high).
            Each class or value may also be a list, with one for each row.
        fixed: Features that may not change.
        ranges: `{feature: (low, high)}`, where None is no bound. By default the range of the data and the row.
        scales: `{feature: unit}`; by default the median absolute deviation in the data, or where that is 0, the
            standard deviation.
        max_changes: The most features that may change.
        budget: The most evaluations of the model for each row, beside a pass or two over up to 5,000 of the data.
        seed: Of the search.
    """
    if budget < MIN_BUDGET:
        raise InputError(f"the budget must be at least {MIN_BUDGET} evaluations")
    if len(box.features) > MAX_FEATURES:
        raise InputError(f"the search is limited to {MAX_FEATURES} features")
    matrix = box.features.snap(box.features.encode(rows))
    space = make_space(box, matrix, fixed=fixed, ranges=ranges, scales=scales, max_changes=max_changes)
    sample = box.matrix[np.random.default_rng(seed).permutation(len(box.matrix))[:EXAMPLES_SAMPLED]]
    now, decisions = np.split(box.decide(np.vstack([matrix, sample])), [len(matrix)])
    turns = pd.Series(decisions).groupby(decisions).cumcount()  # classes take turns, so rare ones are kept
    kept = np.argsort(turns.to_numpy(), kind="stable")[:EXAMPLES_KEPT]
    examples = sample[kept], decisions[kept]
    goal = make_goal(box, wanted, now)
    size = max(BATCH_CELLS // (matrix.shape[1] * max(len(kept), 10 * matrix.shape[1], 100)), 1)
    answers = Counterfactuals()
    for batch in (slice(start, start + size) for start in range(0, len(matrix), size)):
        found = _find(box, space[batch], goal[batch], now[batch], examples, budget - _FINAL_CHECKS, seed)
        answers += _checked(box, space[batch], goal[batch], now[batch], *found)
    return answers


def _find(
    box: BlackBox,
    space: Space,
    goal: Goal,
    now: np.ndarray,
    examples: tuple[np.ndarray, np.ndarray],
    budget: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The best points (rows, 1, features), and the evaluations spent on each."""
    if not isinstance(goal, ValueGoal) or np.isinf(goal.high - goal.low).all():
        best = search(box, space, goal, examples, budget=budget, seed=seed)
        return best.points, best.spent
    # A narrow interval is hard to hit, but a continuous model enters it where it crosses the near end.
    # Only rows whose model jumps over it need a search for the interval itself.
    best = search(box, space, goal.near_side(now), examples, budget=budget // 2 - 1, seed=seed)
    missed = ~goal.met(box.decide(space.inputs(best.points)[:, 0])[:, None])[:, 0]
    if missed.any():
        again = search(box, space[missed], goal[missed], examples, budget=budget // 2, seed=seed)
        best.points[missed] = again.points
        best.spent[missed] += again.spent
    return best.points, best.spent + 1


def _checked(
    box: BlackBox, space: Space, goal: Goal, now: np.ndarray, points: np.ndarray, spent: np.ndarray
) -> Iterator[Counterfactual]:
    # A point right on the boundary may flip with the rounding of another batch, so prefer one slightly beyond it.
    options = np.concatenate([space.project(space.stretch(points, np.array(1 + TOLERANCE))), points], axis=1)
    options = np.where(options == space.origin, options, box.features.snap(options))
    origins, inputs, costs = space.inputs(space.origin), space.inputs(options), space.costs(options)
    decisions = box.decide(inputs.reshape(-1, points.shape[2])).reshape(-1, _FINAL_CHECKS)
    valid = goal.met(decisions) & np.isfinite(space.distances(options))
    for row, choice in enumerate(valid.argmax(axis=1)):
        evaluations, before = int(spent[row]) + _FINAL_CHECKS, _outcome(box, now[row])
        if not valid[row, choice]:
            yield Counterfactual(None, None, np.inf, {}, evaluations, before, {})
            continue
        pair, changed = np.stack([origins[row, 0], inputs[row, choice]]), np.flatnonzero(costs[row, choice])
        yield Counterfactual(
            row=box.features.decode(pair[1:]),
            outcome=_outcome(box, decisions[row, choice]),
            distance=float(costs[row, choice].sum()),
            changes={box.features.names[j]: tuple(box.features[j].decode(pair[:, j]).tolist()) for j in changed},
            evaluations=evaluations,
            before=before,
            costs={box.features.names[j]: float(costs[row, choice, j]) for j in changed},
        )


def _outcome(box: BlackBox, decision: Any) -> Any:
    return decision.item() if box.classes is None else box.classes[decision]
