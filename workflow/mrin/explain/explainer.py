"""A finished run at work: the agent's suggestions for any state, and who taught them."""

from collections.abc import Collection, Sequence

import numpy as np

from mrin.agent.action import Action, act
from mrin.attribution.method import Queries
from mrin.attribution.methods import SHOWN
from mrin.attribution.voting import Votes
from mrin.explain.explanation import Answer
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of

Groups = Sequence[Sequence[Object]]  # of additions: each one alone, say, or the whole action


class Explainer:
    """It reads all that it needs at once, so a later `mrin run` changes nothing under it."""

    def __init__(self, run: FinishedRun) -> None:
        self.settings, self.agent, self.teachers = run.settings, run.agent, run.teachers
        self._methods = {name: run.method(name) for name in SHOWN}

    def act(self, level: Level, start: int, *, never: Collection[Object] = ()) -> Action:
        return act(self.agent, level, start, self.settings.suggestions, never=never)

    def scores(self, method: str, action: Action, groups: Groups) -> np.ndarray:
        """(groups, instances): every training instance's score for each group of additions."""
        return self._methods[method].scores(_queries(action, groups))

    def answers(self, method: str, action: Action, groups: Groups) -> list[Answer]:
        """An answer for each group of additions. The paper's depends on the state alone."""
        if isinstance(votes := self._methods[method], Votes):
            (vote,) = votes.votes(action.forward.layers)
            return [self.teachers.voted(vote, self.settings.mrin)] * len(groups)
        return [self.teachers.scored(row, self.settings.influence.top_k) for row in self.scores(method, action, groups)]


def _queries(action: Action, groups: Groups) -> Queries:
    outputs = [[output_of(placed, action.start) for placed in group] for group in groups]
    return Queries.about(action.forward.layers, outputs, action.forward.q.shape[1])
