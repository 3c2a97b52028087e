"""A sample of the states in a run's own studies. The placebo and the wrong candidates of a question come from these."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from mrin.agent.interface import Forward
from mrin.explain.explainer import Explainer
from mrin.levels.level import Object
from mrin.levels.structures import Stacks, group_additions
from mrin.levels.tensors import state_tensor
from mrin.logs.study import Study

_SIZE = 1000  # with fewer, the placebo repeats itself often enough for a classifier to notice


class Offer(NamedTuple):
    """A group that the agent adds to one of the states."""

    state: int
    group: list[Object]  # in the coordinates of its window, like the next
    turn: list[Object]  # that it is a part of


class OtherStates:
    def __init__(self, explainer: Explainer, studies: Mapping[str, Study], stacks: Stacks) -> None:
        """Held-out states are preferred, since the agent has not been trained on a live designer's either."""
        self._explainer, self._stacks = explainer, stacks
        instances = [(study, each) for study in studies.values() for each in study.instances]
        Random(0).shuffle(instances)
        self._instances = sorted(instances, key=lambda pair: not pair[1].test)[:_SIZE]
        self.levels = [(study.name, each.level) for study, each in self._instances]  # the one that each state is from

    @cached_property
    def states(self) -> np.ndarray:
        return np.stack([state_tensor(study.state_objects(each), each.start) for study, each in self._instances])

    @cached_property
    def filled(self) -> np.ndarray:
        """(states, x, y): whether any object is anchored there."""
        return self.states.max(axis=-1) > 0

    @cached_property
    def offers(self) -> dict[str, list[Offer]]:
        """By the sprite of a group's first object. It takes some seconds to find them."""
        offers = defaultdict(list)
        for index, (study, instance) in enumerate(self._instances):
            action = self._explainer.act(study.state(instance), instance.start)
            added = [each.object.shifted(-instance.start) for each in action.suggestions]
            for group in group_additions(added, self._stacks):
                offers[added[group[0]].name].append(Offer(index, [added[at] for at in group], added))
        return dict(offers)

    def forward(self, indices: Sequence[int]) -> Forward:
        return self._explainer.agent.forward(self.states[list(indices)])
