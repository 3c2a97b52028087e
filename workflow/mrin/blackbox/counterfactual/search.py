"""The search for counterfactuals.

The search starts from the nearest rows of the data that get the wanted outcome. Each round solves a linear programme on
the model's measured slopes, tries random changes, and shrinks each change.
"""

from itertools import cycle, islice

import numpy as np

from mrin.blackbox.counterfactual import moves
from mrin.blackbox.counterfactual.candidates import BestCandidates
from mrin.blackbox.counterfactual.goals import Goal
from mrin.blackbox.counterfactual.linear import take_linear_step
from mrin.blackbox.counterfactual.space import Space
from mrin.blackbox.model import BlackBox

# (probe, trust): narrow probes give a smooth model's gradient, and wide ones see a tree's steps.
STEP_SIZES = (0.02, 2.0), (0.3, 0.3), (0.02, 0.5), (0.15, 0.15), (0.01, 0.1)
BUDGET_PER_ROUND = 400
BISECTIONS = 4


def search(
    box: BlackBox, space: Space, goal: Goal, examples: tuple[np.ndarray, np.ndarray], *, budget: int, seed: int
) -> BestCandidates:
    """Start from examples (rows of the data, with the model's decisions), and bring the answers nearer."""
    rng = np.random.default_rng(seed)
    best = BestCandidates(box, space, goal, budget - 7 * BISECTIONS)
    neighbours = moves.try_neighbours(best, *examples)
    moves.bisect(best, calls=1)
    for number, (probe, trust) in enumerate(islice(cycle(STEP_SIZES), max(budget // BUDGET_PER_ROUND, 2))):
        take_linear_step(best, probe=probe, trust=trust)
        if number == 0:
            moves.change_one_feature(best, rng)
        moves.mutate(best, neighbours, rng)
        moves.shrink_changes(best, np.r_[0, 1 - np.array([0.6, 0.2, 0.06, 0.02]) * rng.uniform(0.4, 1)])
    best.budget = budget
    moves.bisect(best, calls=BISECTIONS)
    return best
