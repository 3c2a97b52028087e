"""The move that would be best if the model were linear around the present answer. Exact if it is."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from mrin.blackbox.counterfactual.candidates import BestCandidates

CLEARANCE = 1e-5  # how far past the boundary to aim, in units of distance
SLACK_PENALTY = 1e5  # lets a row that cannot reach its goal come close, without failing the other rows
OVERSHOOTS = np.array([1, 1.003, 1.01, 1.03, 1.07, 1.15, 1.3, 1.6, 0.97, 0.9, 0.75])


def take_linear_step(best: BestCandidates, *, probe: float, trust: float) -> None:
    """Measure slopes over `probe` × the distance so far, and move each feature by at most `trust` × it."""
    rows, margins, slopes = _linearise(best, probe)
    if not len(rows):
        return
    space, reach = best.space[rows], trust * best.radius[rows]
    now, low, high = ((x - space.origin) / space.scales for x in (best.points[rows], space.low, space.high))
    if trust > 1:  # a long step is unlimited for a row with no answer to stay near
        reach = np.where(best.found[rows, None, None], reach, np.inf)
    reach = np.where(space.categorical, 0, reach)
    needed = np.einsum("rwcf,rf->rwc", slopes, now[:, 0]) - margins
    steps = _least_steps(slopes, needed, np.clip(low, now - reach, now), np.clip(high, now, now + reach))
    targets = np.repeat(best.points, steps.shape[1], axis=1)  # (rows, ways, features)
    targets[rows] = np.where(space.categorical, targets[rows], space.origin + steps * space.scales)
    factors = np.repeat(OVERSHOOTS, steps.shape[1])[:, None]
    best.offer(best.space.stretch(np.tile(targets, (1, len(OVERSHOOTS), 1)), factors))
    unsolved = ~best.found
    best.points[unsolved] = best.space.project(targets[:, :1])[unsolved]


def _linearise(best: BestCandidates, probe: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, margins (rows, ways, conditions), and their slopes per unit of distance (..., features)."""
    space = best.space
    free = np.flatnonzero(~space.categorical & space.movable.any(axis=(0, 1)))
    widths = probe * best.radius * space.scales
    shifts = np.eye(len(space.scales))[free] * np.where(space.integer, np.ceil(widths), widths)
    up, down = (space.clip(best.points + sign * shifts) for sign in (1, -1))
    rows, margins = best.margins(np.concatenate([best.points, up, down], axis=1))
    if not len(rows):
        return rows, margins, margins
    spans = ((up - down) / space.scales).sum(axis=2)[rows, :, None, None]
    rises = np.subtract(*np.split(margins[:, 1:], 2, axis=1))
    slopes = np.zeros((len(rows), *margins.shape[2:], len(space.scales)))
    slopes[..., free] = np.moveaxis(rises / np.where(spans > 0, spans, np.inf), 1, -1)
    return rows, margins[:, 0], slopes


def _least_steps(slopes: np.ndarray, needed: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """For each row and way, the step of least L1 length with slopes · step ≥ needed and low ≤ step ≤ high.

    They are solved as one linear programme, whose unknowns are each step's increases, decreases and slack.
    """
    rows, ways, conditions, features = slopes.shape
    steepest = np.abs(slopes).max(axis=3)
    steepest[steepest == 0] = np.inf  # nothing can be done about a flat condition
    slopes, needed = slopes / steepest[..., None], np.clip(needed / steepest, -1e9, 1e9) + CLEARANCE
    needed[np.isinf(steepest)] = 0
    blocks = np.concatenate([slopes, -slopes, np.ones((rows, ways, conditions, 1))], axis=3)
    diagonal = np.arange(rows * ways + 1)
    matrix = sparse.bsr_array((blocks.reshape(rows * ways, conditions, -1), diagonal[:-1], diagonal))
    least = np.concatenate([low, -high, np.zeros((rows, 1, 1))], axis=2)
    most = np.concatenate([high, -low, np.full((rows, 1, 1), np.inf)], axis=2)
    bounds = np.stack([least, most], axis=3).clip(0).repeat(ways, axis=1).reshape(-1, 2)
    prices = np.tile(np.r_[np.ones(2 * features), SLACK_PENALTY], rows * ways)
    solution = linprog(prices, -matrix, -needed.ravel(), bounds=bounds, options={"presolve": False})
    if not solution.success:  # the other moves carry on, and every answer is checked anyway
        return np.zeros((rows, ways, features))
    parts = solution.x.reshape(rows, ways, -1)
    return parts[..., :features] - parts[..., features:-1]
