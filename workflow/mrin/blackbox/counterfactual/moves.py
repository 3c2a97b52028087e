"""Moves that need only the model's decisions, so that they work on trees and on bare labels."""

import numpy as np

from mrin.blackbox.counterfactual.candidates import BestCandidates

NEIGHBOURS = 8
SINGLE_STEPS = np.array([1, 0.5, 0.25, 0.12, 0.06])
SINGLE_CATEGORIES = 500
MUTANTS = 48


def try_neighbours(best: BestCandidates, examples: np.ndarray, decisions: np.ndarray) -> np.ndarray:
    """Try the nearest examples that meet the goal. Returns them: (rows, NEIGHBOURS, features)."""
    candidates = best.space.project(best.space.points(examples))
    order = np.lexsort((best.space.distances(candidates), ~best.goal.met(decisions[None])))
    neighbours = np.take_along_axis(candidates, order[:, :NEIGHBOURS, None], axis=1)
    best.offer(np.concatenate([best.space.origin, neighbours], axis=1))
    return neighbours


def change_one_feature(best: BestCandidates, rng: np.random.Generator) -> None:
    """Move each number alone, up and down, and try each category alone."""
    space, alone = best.space, np.eye(len(best.space.scales), dtype=bool)
    candidates = []
    for sign, end in (1, space.high), (-1, space.low):
        reach = np.minimum(np.abs(end - space.origin), 0.999 * best.radius * space.scales)
        candidates += [space.origin + sign * step * reach * alone[~space.categorical] for step in SINGLE_STEPS]
    free = np.flatnonzero(space.categorical & space.movable.any(axis=(0, 1)))
    pairs = np.array([(j, code) for j in free for code in range(int(space.high[..., j].max()) + 1)], dtype=int)
    if len(pairs):
        most = min(SINGLE_CATEGORIES, best.budget // 2)
        features, codes = (pairs if len(pairs) <= most else rng.permutation(pairs)[:most]).T
        candidates.insert(0, np.where(alone[features], codes[:, None], space.origin))
    best.offer(np.concatenate(candidates, axis=1))


def mutate(best: BestCandidates, neighbours: np.ndarray, rng: np.random.Generator) -> None:
    """Give up some changes, take others from a neighbour or at random, and land just nearer than the best."""
    space = best.space
    shape = MUTANTS, len(space.scales)
    movable = np.maximum(space.movable.sum(axis=2, keepdims=True), 1)
    changed = np.maximum((best.points != space.origin).sum(axis=2, keepdims=True), 1)
    # A row without an answer changes many features at once, and far.
    share = np.where(best.found[:, None, None], 1.5 / movable, rng.random((MUTANTS, 1)))
    noise = rng.normal(size=shape) * rng.random((MUTANTS, 1)) * best.radius / changed * space.scales
    categories = np.floor(rng.random(shape) * (np.where(space.categorical, space.high, 0) + 1))
    fresh = np.where(space.categorical, categories, best.points + noise)
    borrowed = neighbours[:, rng.integers(neighbours.shape[1], size=MUTANTS)]
    fresh = np.where(rng.random((MUTANTS, 1)) < 0.5, borrowed, fresh)
    mutants = np.where(rng.random(shape) * changed < 0.6, space.origin, best.points)
    mutants = space.project(np.where(rng.random(shape) < share, fresh, mutants))
    excess = np.maximum(space.costs(mutants).sum(axis=2, keepdims=True), 1e-300)
    limit = best.distances[:, None, None] * (1 - 0.2 * rng.random((MUTANTS, 1)) ** 2)
    best.offer(space.stretch(mutants, np.minimum(limit, excess) / excess))


def shrink_changes(best: BestCandidates, fractions: np.ndarray) -> None:
    """Cut each change alone to ascending fractions of itself, then join the cuts that were valid."""
    space, start = best.space, best.points.copy()
    costs = space.costs(start)[:, 0]
    rows, count = len(costs), max(np.count_nonzero(costs, axis=1).max(), 1)
    largest = np.argsort(-costs, axis=1)[:, :count]
    alone = largest[..., None] == np.arange(costs.shape[1])  # (rows, changes, features)
    factors = np.where(alone[:, None], fractions[:, None, None], 1).reshape(rows, -1, costs.shape[1])
    valid = best.offer(space.stretch(start, factors)).reshape(rows, len(fractions), count)
    kept = np.where(valid.any(axis=1), fractions[valid.argmax(axis=1)], 1)  # (rows, changes)
    by_gain = np.argsort((kept - 1) * np.take_along_axis(costs, largest, axis=1), axis=1)
    cuts = np.take_along_axis(np.where(alone, kept[..., None], 1), by_gain[..., None], axis=1)
    best.offer(space.stretch(start, cuts.cumprod(axis=1)))


def bisect(best: BestCandidates, *, calls: int) -> None:
    """Find the boundary on the line from the row to its answer, eight times more exactly with each call."""
    for call in range(calls):
        best.offer(best.space.stretch(best.points, 1 - np.arange(1, 8)[:, None] / 8 ** (call + 1)))
