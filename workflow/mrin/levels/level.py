"""A level under the editor's rules: two layers, and no overlap within one."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mrin.levels.sprites import BY_NAME, GRID_WIDTH, HEIGHT, SPRITES, WINDOW, Sprite, find_sprite

MAX_WIDTH = 2_000
_LAST_START = GRID_WIDTH - WINDOW - 1  # the editor takes every grid for one of the usual width
_REACH = max(sprite.width for sprite in SPRITES) - 1


class Object(NamedTuple):
    """A sprite at its anchor, the bottom-left cell. y = 0 is the bottom row."""

    name: str
    x: int
    y: int

    @property
    def sprite(self) -> Sprite:
        return BY_NAME[self.name]

    def cells(self) -> list[tuple[str, int, int]]:
        """The (layer, x, y) that it covers."""
        _, _, width, height, layer = self.sprite
        return [(layer, self.x + dx, self.y + dy) for dx in range(width) for dy in range(height)]

    def shifted(self, dx: int) -> "Object":
        return Object(self.name, self.x + dx, self.y)

    def __str__(self) -> str:
        return f"{self.name} at {self.x}, {self.y}"


def checked_object(name: str, x: int, y: int) -> Object:
    """An object from a person's file. Raises ValueError for an unknown sprite or a cell off any grid."""
    placed = Object(find_sprite(name).name, x, y)
    if not (0 <= x < MAX_WIDTH and 0 <= y < HEIGHT):
        raise ValueError(f"{placed} is past the limits: x is 0 to {MAX_WIDTH - 1}, y is 0 to {HEIGHT - 1}")
    return placed


class Level:
    """Objects in the order of placing."""

    def __init__(self, objects: Iterable[Object] = (), width: int = GRID_WIDTH) -> None:
        self.width = width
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
        twin = Level(width=self.width)
        twin._objects, twin._cells = self._objects.copy(), self._cells.copy()
        return twin

    def at(self, x: int, y: int, layer: str = "functional") -> Object | None:
        """The object that covers a cell."""
        return self._cells.get((layer, x, y))

    def fits(self, placed: Object) -> bool:
        """Whether the editor allows a placement: inside the grid, and on free cells of its layer."""
        sprite = placed.sprite
        inside = 0 <= placed.x <= self.width - sprite.width and 0 <= placed.y <= HEIGHT - sprite.height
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
        """The first column of the window that the editor sends to the agent."""
        last = next(reversed(self._objects), None)
        return 0 if last is None else max(0, min(last.x - WINDOW // 2, _LAST_START))


def in_window(objects: Iterable[Object], start: int) -> list[Object]:
    """The objects anchored in the window that begins at column `start`."""
    return [placed for placed in objects if start <= placed.x < start + WINDOW]


def near_columns(start: int) -> range:
    """A window's columns, and those outside it where a placement inside could collide with an object."""
    return range(start - _REACH, start + WINDOW + _REACH)
