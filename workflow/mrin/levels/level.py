"""A level under the editor's rules: two layers, and no overlap within one.

A window is known by its `start`, the number of its bottom-left cell. Cells are numbered along the rows of the widest
level that there can be, so in a game that scrolls only sideways, the start is the window's first column.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mrin.game.definition import MAX_SIDE, Sprite, current_game


def start_at(x: int, y: int) -> int:
    return x + y * MAX_SIDE


def corner(start: int) -> tuple[int, int]:
    """The x and y of a window's bottom-left cell."""
    return start % MAX_SIDE, start // MAX_SIDE


class Object(NamedTuple):
    """A sprite at its anchor, the bottom-left cell. y = 0 is the bottom row."""

    name: str
    x: int
    y: int

    @property
    def sprite(self) -> Sprite:
        return current_game().by_name[self.name]

    @property
    def is_action(self) -> bool:
        """Whether it is of a sprite that the agent can add."""
        return self.sprite.channel < current_game().actions

    def cells(self) -> list[tuple[str, int, int]]:
        """The (layer, x, y) that it covers."""
        _, _, width, height, layer = self.sprite
        return [(layer, self.x + dx, self.y + dy) for dx in range(width) for dy in range(height)]

    def shifted(self, start: int) -> "Object":
        """From a window's own coordinates to the level's, or with minus its `start`, the other way."""
        (dx, dy), sign = corner(abs(start)), -1 if start < 0 else 1
        return Object(self.name, self.x + sign * dx, self.y + sign * dy)

    def __str__(self) -> str:
        return f"{self.name} at {self.x}, {self.y}"


class Box(NamedTuple):
    """A rectangle of cells."""

    x: int
    y: int
    width: int
    height: int

    @property
    def start(self) -> int:
        return start_at(self.x, self.y)

    def anchored(self, objects: Iterable[Object]) -> list[Object]:
        """Those whose anchors are in it."""
        left, bottom, right, top = self.x, self.y, self.x + self.width, self.y + self.height
        return [placed for placed in objects if left <= placed.x < right and bottom <= placed.y < top]

    def grown(self, columns: int, rows: int) -> "Box":
        return Box(self.x - columns, self.y - rows, self.width + 2 * columns, self.height + 2 * rows)


def checked_object(name: str, x: int, y: int) -> Object:
    """An object from a person's file. Raises ValueError for an unknown sprite or a cell off any grid."""
    game = current_game()
    placed, rows = Object(game.find_sprite(name).name, x, y), game.grid.height if game.is_mario else MAX_SIDE
    if not (0 <= x < MAX_SIDE and 0 <= y < rows):
        raise ValueError(f"{placed} is past the limits: x is 0 to {MAX_SIDE - 1}, y is 0 to {rows - 1}")
    return placed


class Level:
    """Objects in the order of placing. By default, it has the size of the editor's grid."""

    def __init__(self, objects: Iterable[Object] = (), width: int | None = None, height: int | None = None) -> None:
        grid = current_game().grid
        self.width, self.height = width or grid.width, height or grid.height
        self._objects: dict[Object, None] = {}
        self._cells: dict[tuple[str, int, int], Object] = {}
        for placed in objects:
            self.add(placed)

    def __iter__(self) -> Iterator[Object]:
        return iter(self._objects)

    def __len__(self) -> int:
        return len(self._objects)

    def __contains__(self, placed: object) -> bool:
        return placed in self._objects

    def copy(self) -> "Level":
        twin = Level((), self.width, self.height)
        twin._objects, twin._cells = self._objects.copy(), self._cells.copy()
        return twin

    def at(self, x: int, y: int, layer: str = "functional") -> Object | None:
        """The object that covers a cell."""
        return self._cells.get((layer, x, y))

    def fits(self, placed: Object) -> bool:
        """Whether the editor allows a placement: inside the grid, and on free cells of its layer."""
        sprite = placed.sprite
        inside = 0 <= placed.x <= self.width - sprite.width and 0 <= placed.y <= self.height - sprite.height
        return inside and self._cells.keys().isdisjoint(placed.cells())

    def add(self, placed: Object) -> bool:
        """Place an object if it fits, and say whether it did."""
        if not self.fits(placed):
            return False
        self._objects[placed] = None
        self._cells.update(dict.fromkeys(placed.cells(), placed))
        return True

    def remove(self, placed: Object) -> None:
        del self._objects[placed]
        for cell in placed.cells():
            del self._cells[cell]

    def window_start(self) -> int:
        """That of the window that the editor sends to the agent, which is around the last object."""
        game = current_game()
        if (last := next(reversed(self._objects), None)) is None:
            return 0
        # Morai Maker takes every grid for one of the usual width, and stops a column short of its end.
        width = game.grid.width - 1 if game.is_mario else self.width
        return window_around(last.x, last.y, width, self.height)


def window_at(start: int) -> Box:
    window = current_game().window
    return Box(*corner(start), window.width, window.height)


def window_within(x: int, y: int, width: int, height: int) -> int:
    """The start of the window from a cell, moved as little as keeps it inside a level of some size."""
    window = current_game().window
    return start_at(max(0, min(x, width - window.width)), max(0, min(y, height - window.height)))


def window_around(x: int, y: int, width: int, height: int) -> int:
    """The same for the window that has a cell in its middle."""
    window = current_game().window
    return window_within(x - window.width // 2, y - window.height // 2, width, height)


def in_window(objects: Iterable[Object], start: int) -> list[Object]:
    """The objects that are anchored in a window."""
    return window_at(start).anchored(objects)


def near_window(start: int) -> Box:
    """A window, and the cells outside it where a placement inside could collide with an object."""
    return window_at(start).grown(*current_game().overhang)
