"""A game, and which one is in use.

Like the `decimal` module's context, the game in use belongs to a thread or a task, and a `with` block sets it. So an
object of a level can be a plain name and position, in memory as in the files.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from mrin.paths import RESOURCES

MAX_SIDE = 2_000  # of a level, in cells
MAX_TILES = 256
MAX_WINDOW_VALUES = 250_000  # a window's cells times the game's tiles

Character = Annotated[
    str,
    Meta(pattern=r"^(\S?| |-?\w{1,20})$(?!\n)", description="one character in quotes, or a tile's id in a CSV grid"),
]
TileName = Annotated[
    str, Meta(pattern=r"^\w+([ -]\w+)*$(?!\n)", max_length=40, description="up to 40 letters, digits and inner spaces")
]
Colour = Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}$(?!\n)", description='a colour in quotes, such as "#9a7452"')]
Side = Annotated[int, Meta(ge=1, le=MAX_SIDE)]
Layer = Literal["functional", "decorative"]
Shape = Literal["letter", "block", "bricks", "platform", "ladder", "rope", "item", "enemy", "player", "door", "spikes"]


class _Part(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Size(_Part, frozen=True):
    width: Side
    height: Side


class Jump(_Part, frozen=True):
    height: Annotated[int, Meta(ge=1, le=50)]  # in cells, like the distance
    distance: Annotated[int, Meta(ge=1, le=100)]  # from take-off to landing, on flat ground

    def easy(self) -> "Jump":
        """One that needs no run-up. The agent builds for this."""
        return Jump(self.height, min(self.distance, max(2, 2 * self.distance // 3)))


class Tile(_Part, frozen=True):
    name: TileName
    character: Character
    width: Annotated[int, Meta(ge=1, le=16)] = 1
    height: Annotated[int, Meta(ge=1, le=16)] = 1
    layer: Layer = "functional"
    solid: bool = False
    platform: bool = False  # the player can stand on it, and also pass through it
    suggested: bool = True  # whether the agent may add it. Those that it may not come last.
    colour: Colour | None = None
    shape: Shape = "letter"
    image: Annotated[str, Meta(min_length=1)] | None = None  # a path in the game's file, and a data URL once it is read


class Sprite(NamedTuple):
    """What the code needs to know of a tile most often."""

    channel: int
    name: str
    width: int
    height: int
    layer: str


class Game(_Part, frozen=True, dict=True):
    name: Annotated[str, Meta(min_length=1, max_length=80)]
    empty: Character
    window: Size  # what the agent sees at once
    grid: Size  # of the editor
    tiles: Annotated[tuple[Tile, ...], Meta(min_length=1, max_length=MAX_TILES)]
    jump: Jump | None = None
    format: Literal["txt", "csv"] = "txt"  # in which levels are written

    @cached_property
    def sprites(self) -> tuple[Sprite, ...]:
        return tuple(Sprite(at, each.name, each.width, each.height, each.layer) for at, each in enumerate(self.tiles))

    @cached_property
    def by_name(self) -> dict[str, Sprite]:
        return {sprite.name: sprite for sprite in self.sprites}

    @cached_property
    def actions(self) -> int:
        """The number of sprites that the agent can add, which are the first."""
        return sum(tile.suggested for tile in self.tiles)

    @cached_property
    def floor(self) -> Sprite:
        """The first solid tile, which should be the commonest. All others are details."""
        return self.sprites[next((at for at, tile in enumerate(self.tiles[: self.actions]) if tile.solid), 0)]

    @cached_property
    def overhang(self) -> tuple[int, int]:
        """How many columns and rows an object can cover beyond its anchor."""
        return max(tile.width for tile in self.tiles) - 1, max(tile.height for tile in self.tiles) - 1

    @cached_property
    def scrolls(self) -> tuple[bool, bool]:
        """Whether levels can be wider than the window, and whether they can be taller."""
        return self.grid.width > self.window.width, self.grid.height > self.window.height

    @cached_property
    def axis(self) -> int:
        """The one along which levels are played and built: 1 if they scroll mainly upwards, and otherwise 0."""
        return int(self.scrolls[1] and (not self.scrolls[0] or self.grid.height >= 1.5 * self.grid.width))

    @property
    def state_shape(self) -> tuple[int, int, int]:
        return self.window.width, self.window.height, len(self.tiles)

    @property
    def action_shape(self) -> tuple[int, int, int]:
        return self.window.width, self.window.height, self.actions

    @property
    def is_mario(self) -> bool:
        return self is MARIO

    def find_sprite(self, name: str) -> Sprite:
        """The sprite that a person means by `name`, in any letter case and spacing. Raises ValueError."""
        sprite = self.by_name.get(name) or self._by_folded_name.get(" ".join(name.casefold().split()))
        if sprite is None:
            whose = "the editor's" if self.is_mario else f"those of {self.name}"
            raise ValueError(f"unknown sprite {name[:40]!r}; {whose} are {', '.join(self.by_name)}")
        return sprite

    def without_art(self, *, jump: bool = False) -> "Game":
        """What results depend on. Only the agent's turns depend on the `jump`."""
        tiles = tuple(replace(tile, colour=None, shape="letter", image=None) for tile in self.tiles)
        return replace(self, tiles=tiles, jump=self.jump if jump else None, format="txt")

    @cached_property
    def _by_folded_name(self) -> dict[str, Sprite]:
        return {sprite.name.casefold(): sprite for sprite in self.sprites}


MARIO = msgspec.yaml.decode((RESOURCES / "mario.yaml").read_bytes(), type=Game)
_IN_USE = ContextVar("game", default=MARIO)
current_game = _IN_USE.get


@contextmanager
def using_game(game: Game | None) -> Iterator[Game]:
    """None stands for Mario, as it does in the settings."""
    token = _IN_USE.set(game or MARIO)
    try:
        yield current_game()
    finally:
        _IN_USE.reset(token)
