"""The teachers that each condition shows for a turn's additions."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from mrin.agent.action import Action
from mrin.agent.local.learning import AdaptedAgent
from mrin.attribution.methods import SHOWN
from mrin.explain.explainer import Explainer, Groups
from mrin.explain.own_turns import drawn_turn, influential_turns, trained_rise, voted_turns
from mrin.logs.source import Source
from mrin.serve.conditions import Condition
from mrin.serve.other_states import OtherStates
from mrin.serve.placebo import placebo_teachers


class Ranking(NamedTuple):
    teachers: list[Source]  # the best first
    support: float  # the total of all positive scores


class Ranker:
    def __init__(self, explainer: Explainer, others: OtherStates, base_rate: float) -> None:
        """`base_rate` is the mean training target, which only an agent that learns needs."""
        self._explainer, self._others, self._base_rate = explainer, others, base_rate

    def shown(
        self,
        show: Condition,
        placebo_of: str,
        action: Action,
        groups: Groups,
        adapted: AdaptedAgent | None,
        rng: Random,
    ) -> dict[str, list[Ranking]]:
        """For each method on `show`, a ranking for each of the `groups`. `adapted` took the action, if it learns."""
        if show == "nothing" or not groups:
            return {}
        if show == "both":
            return {method: self._ranked(method, action, groups, adapted) for method in SHOWN}
        if show == "random":
            drawn = placebo_teachers(self._explainer, self._others, placebo_of, action, groups, rng)
            rankings = [Ranking(teachers, 0.0) for teachers in drawn]
        else:
            rankings = self._ranked(show, action, groups, adapted)
        if adapted and adapted.turns and show in ("mrin", "random"):
            # An own turn would give `influence` away. So these choose among those wherever it would show one.
            voted = voted_turns(adapted, action) if show == "mrin" else []
            for at, (best, _) in enumerate(self._with_own_turns(action, groups, adapted)):
                if best and best[0].turn:
                    sprite = (best[0].object or groups[at][0]).name
                    if own := voted if show == "mrin" else [drawn_turn(adapted, sprite, rng)]:
                        rankings[at] = Ranking(own, sum(each.score for each in own))
        return {show: [Ranking(teachers[:1], support) for teachers, support in rankings]}  # a list's length would, too

    def _ranked(self, method: str, action: Action, groups: Groups, adapted: AdaptedAgent | None) -> list[Ranking]:
        if adapted and method == "influence":
            return list(self._with_own_turns(action, groups, adapted))
        return self._of_training(method, action, groups)

    def _of_training(self, method: str, action: Action, groups: Groups) -> list[Ranking]:
        answers = self._explainer.answers_and_scores(method, action, groups, named=1)
        return [Ranking(answer.instances, float(scores.clip(min=0).sum())) for answer, scores in answers]

    def _with_own_turns(self, action: Action, groups: Groups, adapted: AdaptedAgent) -> Iterator[Ranking]:
        """By `influence`, with every score in log-odds."""
        for group, (trained, support) in zip(groups, self._of_training("influence", action, groups), strict=True):
            total = trained_rise(adapted, action, group, self._base_rate) if trained else 0.0
            own = influential_turns(adapted, action, group)
            teachers = [*(replace(each, score=each.score * total / support) for each in trained), *own]
            teachers.sort(key=lambda each: -each.score)
            yield Ranking(teachers[: self._explainer.settings.influence.top_k], total + sum(each.score for each in own))
