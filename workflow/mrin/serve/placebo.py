"""The placebo of a study: a real explanation, but of a like addition in someone else's level.

A teacher drawn uniformly would be easy to spot. A method has favourite teachers, prefers levels of some sizes, and for
some additions names another sprite than their own. Its answers to other questions have all the same habits, and yet
say nothing about the designer's level.
"""

from math import log2
from random import Random

from msgspec.structs import replace

from mrin.agent.action import Action, after_turns
from mrin.explain.explainer import Explainer, Groups
from mrin.levels.level import Object
from mrin.logs.source import Source
from mrin.serve.other_states import Offer, OtherStates

_NEAREST = 0.6  # of the offers of a sprite in an addition's row, the share that is drawn from, by nearness in size
_FEWEST = 8  # offers that are drawn from, even if that takes other rows


def placebo_teachers(
    explainer: Explainer, others: OtherStates, method: str, action: Action, groups: Groups, rng: Random
) -> list[list[Source]]:
    """For each of the `groups`, the teacher that `method` names in another state, in a list that may be empty."""
    if method == "mrin":  # it looks at the state alone, and so has one answer for a whole turn
        indices = [rng.randrange(len(others.levels))] * len(groups)
        asked, forward = groups, others.forward(indices[:1])
    else:
        offers = [_like(others, [each.shifted(-action.start) for each in group], rng) for group in groups]
        indices, asked = [each.state for each in offers], [each.group for each in offers]
        forward = after_turns(others.forward(indices), [(0, each.turn) for each in offers])
    teachers = []
    for index, answer in zip(indices, explainer.answers(method, Action(0, [], forward), asked, named=2), strict=True):
        # A live designer's level is never among the teachers, so the other state's own level must not be.
        foreign = [
            each for each in (*answer.instances, *answer.levels) if (each.study, each.level) != others.levels[index]
        ]
        teachers.append([replace(each, score=0.0) for each in (foreign or answer.instances)[:1]])
    return teachers


def _like(others: OtherStates, group: list[Object], rng: Random) -> Offer:
    """A group of the same sprite, and of about the same row and size. Failing that, this group in any other state."""

    def distance(offer: Offer) -> tuple[int, float, float]:
        return abs(offer.group[0].y - group[0].y), abs(log2(len(offer.group) / len(group))), rng.random()

    offers = sorted(others.offers.get(group[0].name, []), key=distance)
    if len(offers) < _FEWEST:
        return Offer(rng.randrange(len(others.levels)), group, group)
    in_row = sum(each.group[0].y == group[0].y for each in offers)
    return rng.choice(offers[: max(_FEWEST, round(_NEAREST * in_row))])
