"""The agent's turn on a level."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np

from mrin.agent.interface import Agent, Forward
from mrin.agent.suggestions import Suggestion
from mrin.levels.level import Level, Object
from mrin.levels.tensors import action_tensor, state_tensor
from mrin.settings import Suggestions


class Action(NamedTuple):
    """What the agent did with the window at `start`."""

    start: int
    suggestions: list[Suggestion]
    forward: Forward  # a batch of one


def act(
    agent: Agent,
    level: Level,
    start: int,
    settings: Suggestions,
    *,
    never: Collection[Object] = (),
    seed: int | None = None,
) -> Action:
    """The agent's turn: the one way in which the simulator, the commands and the server ask for it."""
    forward = agent.forward(state_tensor(level, start)[None])
    return action_of(forward, start, agent.suggest(forward.q[0], level, start, settings, never=never, seed=seed))


def action_of(forward: Forward, start: int, suggestions: list[Suggestion]) -> Action:
    return Action(start, suggestions, after_turns(forward, [(start, [each.object for each in suggestions])]))


def after_turns(forward: Forward, turns: Iterable[tuple[int, Iterable[Object]]]) -> Forward:
    """With the turn that was taken in each state, given as its window's start and its additions."""
    return forward._replace(added=np.stack([action_tensor(additions, start).ravel() for start, additions in turns]))


def as_partner(agent: Agent, settings: Suggestions) -> Callable[[Level, int], list[Object]]:
    """From a level and its window's start to the agent's additions, as the simulator asks for them."""
    return lambda level, start: [each.object for each in act(agent, level, start, settings).suggestions]
