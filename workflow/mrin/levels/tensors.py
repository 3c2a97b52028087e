"""Objects as the agent sees them: a single value at each anchor, in the sprite's channel."""

from collections.abc import Iterable

import numpy as np

from mrin.levels.level import Object, in_window
from mrin.levels.sprites import ACTION_CHANNELS, HEIGHT, SPRITES, STATE_CHANNELS, WINDOW

STATE_SHAPE = (WINDOW, HEIGHT, STATE_CHANNELS)
ACTION_SHAPE = (WINDOW, HEIGHT, ACTION_CHANNELS)


def state_tensor(objects: Iterable[Object], start: int) -> np.ndarray:
    """The 40×15×34 state of the window that begins at column `start`."""
    state = np.zeros(STATE_SHAPE, np.uint8)
    for placed in in_window(objects, start):
        state[placed.x - start, placed.y, placed.sprite.channel] = 1
    return state


def target_tensor(additions: Iterable[Object], values: Iterable[float], start: int) -> np.ndarray:
    """The 40×15×32 Q values to learn: zero but for the additions."""
    target = np.zeros(ACTION_SHAPE, np.float32)
    for placed, value in zip(additions, values, strict=True):
        target.flat[output_of(placed, start)] = value
    return target


def output_of(placed: Object, start: int) -> int:
    """The index of an addition among the agent's 19,200 outputs."""
    return ((placed.x - start) * HEIGHT + placed.y) * ACTION_CHANNELS + placed.sprite.channel


def object_of(output: int, start: int) -> Object:
    """The addition that an output stands for."""
    cell, channel = divmod(int(output), ACTION_CHANNELS)
    x, y = divmod(cell, HEIGHT)
    return Object(SPRITES[channel].name, start + x, y)
