"""The order in which a level is built. Training levels are cut, and new ones are generated, at the same frontiers.

A level is built along its game's axis, a few columns at a time, or a few rows if it scrolls upwards. One that is
taller than the window as well as wider is built in bands, from the bottom up. Each band's window also shows the top of
the band below.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from mrin.game.definition import current_game
from mrin.levels.level import Box, Object, window_within

SPACING = 7  # from one frontier to the next, unless the window is too small for that

T = TypeVar("T")


class Stretch(NamedTuple):
    """The cells that are built in one step. All of its band that lies before the `frontier` is there already."""

    frontier: int
    band: range  # across the axis
    start: int  # of its window

    @property
    def box(self) -> Box:
        return Box(*turned(self.frontier, self.band.start), *turned(spacing(), len(self.band)))


def turned(first: T, second: T) -> tuple[T, T]:
    """From (x, y) to (along the game's axis, across it), or back."""
    return (second, first) if current_game().axis else (first, second)


def along(placed: Object) -> int:
    return turned(placed.x, placed.y)[0]


def across(placed: Object) -> int:
    return turned(placed.x, placed.y)[1]


def spacing() -> int:
    return min(SPACING, _window()[0] // 2)


def bands(width: int, height: int) -> Iterator[range]:
    size, breadth = turned(width, height)[1], _window()[1]
    yield range(min(size, breadth))
    step = breadth - breadth // 2
    yield from (range(first, min(size, first + step)) for first in range(breadth, size, step))


def stretch_at(frontier: int, band: range, width: int, height: int) -> Stretch:
    """In a level of some size."""
    length, breadth = _window()
    return Stretch(frontier, band, window_within(*turned(frontier - length // 2, band.stop - breadth), width, height))


def stretches(width: int, height: int) -> list[Stretch]:
    """All of a level's, in the order of building."""
    frontiers = range(0, turned(width, height)[0], spacing())
    return [stretch_at(frontier, band, width, height) for band in bands(width, height) for frontier in frontiers]


def _window() -> tuple[int, int]:
    return turned(*current_game().state_shape[:2])
