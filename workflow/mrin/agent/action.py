"""The agent's turn on a level."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from mrin.agent.interface import Agent, Forward
from mrin.agent.suggestions import Suggestion
from mrin.levels.level import Level, Object
from mrin.levels.tensors import state_tensor
from mrin.settings import Suggestions


class Action(NamedTuple):
    """What the agent did with the window that begins at column `start`."""

    start: int
    suggestions: list[Suggestion]
    forward: Forward  # a batch of one


def act(agent: Agent, level: Level, start: int, settings: Suggestions, *, never: Collection[Object] = ()) -> Action:
    """The agent's turn: the one way in which the simulator, the commands and the server ask for it."""
    forward = agent.forward(state_tensor(level, start)[None])
    return Action(start, agent.suggest(forward.q[0], level, start, settings, never=never), forward)


def as_partner(agent: Agent, settings: Suggestions) -> Callable[[Level, int], list[Object]]:
    """From a level and its window's first column to the agent's additions, as the simulator asks for them."""
    return lambda level, start: [each.object for each in act(agent, level, start, settings).suggestions]
