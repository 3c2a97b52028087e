"""The nearest valid point so far for each row, and the evaluations spent on it."""

import numpy as np

from mrin.blackbox.counterfactual.goals import Goal
from mrin.blackbox.counterfactual.space import Space
from mrin.blackbox.model import BlackBox

TOLERANCE = 1e-4  # a smaller relative gain in distance is not worth an evaluation


class BestCandidates:
    """Every call of the model goes through here: one call for all rows, within each row's budget."""

    def __init__(self, box: BlackBox, space: Space, goal: Goal, budget: int) -> None:
        self.box, self.space, self.goal, self.budget = box, space, goal, budget
        self.points = space.project(space.origin)  # (rows, 1, features); a guess until one is found
        self.distances = np.full(len(self.points), np.inf)
        self.spent = np.zeros(len(self.points), dtype=int)

    @property
    def found(self) -> np.ndarray:
        return np.isfinite(self.distances)

    @property
    def radius(self) -> np.ndarray:
        """(rows, 1, 1): how far it is worth looking."""
        return np.where(self.found, self.distances, 3.0 * len(self.space.scales))[:, None, None]

    def offer(self, candidates: np.ndarray) -> np.ndarray:
        """Keep each row's nearest valid candidate. Says which candidates were both nearer and valid."""
        candidates = self.space.project(candidates)
        distances = self.space.distances(candidates)
        evaluated = distances < self.distances[:, None] * (1 - TOLERANCE)
        evaluated &= evaluated.cumsum(axis=1) <= (self.budget - self.spent)[:, None]
        if not evaluated.any():
            return evaluated
        self.spent += evaluated.sum(axis=1)
        decisions = np.zeros(evaluated.shape)
        decisions[evaluated] = self.box.decide(self.space.inputs(candidates)[evaluated])
        valid = evaluated & self.goal.met(decisions)
        rows = np.flatnonzero(valid.any(axis=1))
        nearest = np.where(valid, distances, np.inf).argmin(axis=1)[rows]
        self.points[rows, 0], self.distances[rows] = candidates[rows, nearest], distances[rows, nearest]
        return valid

    def margins(self, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that can afford their probes, and the goal's margins at them."""
        count = probes.shape[1]
        rows = np.flatnonzero((self.spent + count <= self.budget) & (self.distances > 0))
        if not len(rows):
            return rows, np.empty(0)
        self.spent[rows] += count
        outputs = self.box.scores(self.space.inputs(probes)[rows].reshape(-1, probes.shape[2]))
        return rows, self.goal[rows].margins(outputs.reshape(len(rows), count, -1))
