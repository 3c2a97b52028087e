"""The paper's local overlap ratio."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mrin.levels.level import Object
from mrin.levels.sprites import HEIGHT

Patches = Counter[bytes]


def locate_patches(
    objects: Iterable[Object], width: int, *, start: int = 0, size: int = 3
) -> tuple[list[bytes], np.ndarray]:
    """Every non-empty patch inside the `width` columns from `start`, and its bottom-left (x, y)."""
    grid = np.zeros((width, HEIGHT), np.int64)  # a bit per channel
    for placed in objects:
        if start <= placed.x < start + width:
            grid[placed.x - start, placed.y] |= 1 << placed.sprite.channel
    windows = sliding_window_view(grid, (size, size))
    filled = windows.any(axis=(2, 3))
    keys = np.ascontiguousarray(windows[filled]).reshape(-1, size * size).view(f"V{8 * size * size}")
    return keys.ravel().tolist(), np.argwhere(filled) + np.array([start, 0])


def patches(objects: Iterable[Object], width: int, *, start: int = 0, size: int = 3) -> Patches:
    """The multiset of non-empty patches, wherever they lie."""
    return Counter(locate_patches(objects, width, start=start, size=size)[0])


def local_overlap_ratio(action: Patches, level: Patches) -> float:
    """The share of an action's patches that the level matches, using each of its own once."""
    return sum(min(copies, level.get(patch, 0)) for patch, copies in action.items()) / action.total()
