"""What the stand-in notices in a picture: how often it shows something like a possible addition.

There are six ways to be alike, called cues: the same sprite, the same column of the window, the same sprite in the same
row, the same sprite in the same cell, the same sprite in the same 3×3 patch, and the same sprite beside the same
neighbour. None of them depends on what a sprite means in the game.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from mrin.game.definition import current_game
from mrin.levels.level import Box, Object, corner
from mrin.levels.overlap import SPRITE_CODES

_NEIGHBOURS = np.array([(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy])
# The columns of an object's description.
_CONSTANT, _SPRITE, _COLUMN, _ROW, *_BESIDE = range(4 + len(_NEIGHBOURS))
_SINGLE_CUES = [[_SPRITE], [_COLUMN], [_SPRITE, _ROW], [_SPRITE, _ROW, _COLUMN], [_SPRITE, *_BESIDE]]


def _hash_weights() -> np.ndarray:
    """Random multipliers, with which one matrix product turns a description into a key for each cue."""
    cues = [*_SINGLE_CUES, *([_SPRITE, each] for each in _BESIDE)]
    used = np.array([[column in (_CONSTANT, *cue) for cue in cues] for column in range(4 + len(_BESIDE))])
    return used * np.random.default_rng(0).integers(2**63, size=used.shape)


_WEIGHTS = _hash_weights()


class Surroundings:
    """A level, in which objects have neighbours."""

    def __init__(self, objects: Sequence[Object], area: Box) -> None:
        channel, x, y = _columns(objects)
        self._grid = np.zeros((area.width + 2, area.height + 2), np.int64)  # with an empty border
        np.add.at(self._grid, (x + 1, y + 1), SPRITE_CODES[channel])

    def keys(self, objects: Sequence[Object], start: int) -> np.ndarray:
        """A row of keys for each object, in the window at `start`. Equal keys mean a shared cue."""
        (channel, x, y), (left, bottom) = _columns(objects), corner(start)
        beside = self._grid[x[:, None] + 1 + _NEIGHBOURS[:, 0], y[:, None] + 1 + _NEIGHBOURS[:, 1]]
        return np.column_stack([np.ones_like(x), channel, x - left, y - bottom, beside]) @ _WEIGHTS


class Picture:
    """Some objects that the stand-in has seen, given by their keys."""

    def __init__(self, *keys: np.ndarray) -> None:
        self._keys = np.sort(np.concatenate(keys), axis=None)

    def evidence(self, keys: np.ndarray) -> np.ndarray:
        """For each possible addition and each cue, log(1 + how often it is here). The eight neighbours are averaged."""
        counts = np.log1p(self._keys.searchsorted(keys, "right") - self._keys.searchsorted(keys))
        return np.column_stack([counts[:, : len(_SINGLE_CUES)], counts[:, len(_SINGLE_CUES) :].mean(axis=1)])


def _columns(objects: Iterable[Object]) -> np.ndarray:
    """Their channels, x and y."""
    sprites = current_game().by_name
    flat = [number for name, x, y in objects for number in (sprites[name].channel, x, y)]
    return np.array(flat, np.int64).reshape(-1, 3).T
