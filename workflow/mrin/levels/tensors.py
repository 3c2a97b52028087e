"""Objects as the agent sees them: a single value at each anchor, in the sprite's channel."""

from collections.abc import Iterable

import numpy as np

from mrin.game.definition import current_game
from mrin.levels.level import Object, corner, in_window


def state_tensor(objects: Iterable[Object], start: int) -> np.ndarray:
    """The state of a window: (x, y, sprites), which for Mario is 40×15×34."""
    game, (left, bottom) = current_game(), corner(start)
    state = np.zeros(game.state_shape, np.uint8)
    for name, x, y in in_window(objects, start):
        state[x - left, y - bottom, game.by_name[name].channel] = 1
    return state


def action_tensor(objects: Iterable[Object], start: int) -> np.ndarray:
    """The same for only the sprites that the agent can add, which for Mario is 40×15×32."""
    return state_tensor(objects, start)[..., : current_game().actions]


def target_tensor(additions: Iterable[Object], values: Iterable[float], start: int) -> np.ndarray:
    """The Q values to learn: zero but for the additions."""
    target = np.zeros(current_game().action_shape, np.float32)
    for placed, value in zip(additions, values, strict=True):
        target.flat[output_of(placed, start)] = value
    return target


def output_of(placed: Object, start: int) -> int:
    """The index of an addition among the agent's outputs."""
    game, (left, bottom) = current_game(), corner(start)
    return ((placed.x - left) * game.window.height + placed.y - bottom) * game.actions + placed.sprite.channel


def object_of(output: int, start: int) -> Object:
    """The addition that an output stands for."""
    game, (left, bottom) = current_game(), corner(start)
    cell, channel = divmod(int(output), game.actions)
    x, y = divmod(cell, game.window.height)
    return Object(game.sprites[channel].name, left + x, bottom + y)
