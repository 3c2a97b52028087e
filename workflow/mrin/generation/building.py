"""Build a level one stretch after another, and go back wherever a player could not get on."""

from typing import TYPE_CHECKING

import numpy as np

from mrin.agent.local.sampling import TEMPERATURE, sample
from mrin.agent.local.turn import log_odds_of
from mrin.errors import InputError
from mrin.game.definition import MAX_SIDE, current_game
from mrin.levels.level import Box, Level, corner
from mrin.levels.passage import passage
from mrin.levels.stretches import Stretch, along, stretches, turned
from mrin.levels.tensors import state_tensor

if TYPE_CHECKING:  # it brings TensorFlow
    from mrin.agent.local.model import LocalAgent

MAX_CELLS = 250_000
_TRIES = 8  # of one stretch, before the stretch before it is built again
_SPARE_TRIES = 15  # for each stretch of a level; when they are used up, the rest is built as it comes


def build_level(
    agent: "LocalAgent",
    width: int,
    height: int,
    rng: np.random.Generator,
    *,
    given: Level | None = None,
    temperature: float = TEMPERATURE,
) -> Level:
    """A `given` level stays as it is up to its last object, and the new one goes on from there."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_CELLS):
        raise InputError(f"a level has 1 to {MAX_SIDE:,} columns and rows, and at most {MAX_CELLS:,} cells")
    level, is_open = Level(given or (), width, height), np.ones((width, height), bool)
    if given and len(level) < len(given):
        raise InputError(
            f"the level to continue is {given.width} by {given.height}, and does not fit in {width} by {height}"
        )
    if given:
        done = turned(max(map(along, given)) + 1, turned(given.width, given.height)[1])
        is_open[: done[0], : done[1]] = False
    todo = [each for each in stretches(width, height) if _part(is_open, each.box).any()]
    if not todo:
        raise InputError(f"the level to continue already fills {width} by {height} cells; ask for a larger one")
    first, spare = _players_start(level), _SPARE_TRIES * len(todo)
    levels, failures = [level], [0]  # before each stretch
    while len(levels) <= len(todo):
        stretch, level = todo[len(levels) - 1], levels[-1].copy()
        values = log_odds_of(agent.forward(state_tensor(level, stretch.start)[None]).q[0])
        least = _least_chances(is_open, stretch)
        list(sample(agent.head_weights, values, level, stretch.start, rng, least=least, temperature=temperature))
        if spare <= 0 or _gets_through(level, stretch, first):
            levels, failures = [*levels, level], [*failures, 0]
            continue
        spare -= 1
        failures[-1] += 1
        while failures[-1] >= _TRIES and len(levels) > 1:
            del levels[-1], failures[-1]
            failures[-1] += _TRIES // 4
    return levels[-1]


def _part(cells: np.ndarray, box: Box) -> np.ndarray:
    return cells[box.x : box.x + box.width, box.y : box.y + box.height]


def _least_chances(is_open: np.ndarray, stretch: Stretch) -> np.ndarray:
    """For `sample`: anything may be added to the open cells of a stretch, and nothing to the rest of its window."""
    least, (x, y), box = np.ones(current_game().action_shape), corner(stretch.start), stretch.box
    own = _part(is_open, box)
    _part(least, Box(box.x - x, box.y - y, *own.shape))[own] = 0
    return least


def _players_start(given: Level) -> int:
    """Where the check begins. Whatever is hard or impossible in a given level is not the agent's to mend."""
    jump = current_game().jump
    found = jump and passage(given, jump.easy())
    return found.end if found and found.stuck else 0


def _gets_through(level: Level, stretch: Stretch, first: int) -> bool:
    """With easy jumps, from the level's very beginning to the end of what is built."""
    if not (jump := current_game().jump):
        return True
    found, length = passage(level, jump.easy(), first=first), turned(level.width, level.height)[0]
    built = length if stretch.band.start else min(length, stretch.frontier + turned(*stretch.box[2:])[0])
    slack = turned(0, jump.height)[0]  # a level that goes upwards begins and ends with room to stand
    has_ends = found.begin <= first + slack and (built < length or found.end >= length - 1 - slack)
    return has_ends and found.is_passable and found.reach >= built - 1
