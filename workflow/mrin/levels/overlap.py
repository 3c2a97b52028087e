"""The paper's local overlap ratio."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mrin.game.definition import MAX_TILES
from mrin.levels.level import Box, Object, window_at

Patches = Counter[bytes]
Cell = tuple[int, int]
# A cell's code is the sum of those of the sprites that are anchored there, so it tells any set of them from another.
SPRITE_CODES = np.random.RandomState(0).randint(2**55, size=MAX_TILES, dtype=np.int64)


class Matches(NamedTuple):
    """The patches that the ratio counts, in pairs, each by its bottom-left cell."""

    in_action: list[Cell]
    in_level: list[Cell]
    total: int  # all of the action's patches

    @property
    def ratio(self) -> float:
        return len(self.in_action) / self.total if self.total else 0.0


def _locate(objects: Iterable[Object], area: Box, size: int) -> tuple[list[bytes], np.ndarray]:
    """Every non-empty patch inside an `area`, and its bottom-left (x, y)."""
    grid = np.zeros((max(area.width, size), max(area.height, size)), np.int64)
    for placed in set(area.anchored(objects)):
        grid[placed.x - area.x, placed.y - area.y] += SPRITE_CODES[placed.sprite.channel]
    windows = sliding_window_view(grid, (size, size))
    filled = windows.any(axis=(2, 3))
    keys = np.ascontiguousarray(windows[filled]).reshape(-1, size * size).view(f"V{8 * size * size}")
    return keys.ravel().tolist(), np.argwhere(filled) + np.array(area[:2])


def patches(objects: Iterable[Object], area: Box, *, size: int = 3) -> Patches:
    """The multiset of non-empty patches in an `area`, wherever they lie."""
    return Counter(_locate(objects, area, size)[0])


def local_overlap_ratio(action: Patches, level: Patches) -> float:
    """The share of an action's patches that the level matches, using each of its own once."""
    return sum(min(copies, level.get(patch, 0)) for patch, copies in action.items()) / action.total()


def match_patches(
    action: Iterable[Object], level: Iterable[Object], area: Box, *, start: int = 0, size: int = 3
) -> Matches:
    """Pair each patch of an action, from left to right, with the level's nearest unused copy.

    The action lies in the window at `start`, the level fills `area`, and a patch is `size` cells square.
    The report's patches.js follows the same rule.
    """
    copies: dict[bytes, list[Cell]] = {}
    keys, cells = _locate(level, area, size)
    for key, (x, y) in zip(keys, cells.tolist(), strict=True):
        copies.setdefault(key, []).append((x, y))
    keys, cells = _locate(action, window_at(start), size)
    matches = Matches([], [], len(keys))
    for key, (x, y) in zip(keys, cells.tolist(), strict=True):
        if free := copies.get(key):
            distances = [abs(column - x) + abs(row - y) for column, row in free]
            matches.in_action.append((x, y))
            matches.in_level.append(free.pop(distances.index(min(distances))))
    return matches
