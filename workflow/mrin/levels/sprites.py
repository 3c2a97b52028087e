"""The editor's 34 sprites, and the sizes of its grid and of the agent's window."""

import csv
from typing import NamedTuple

from mrin.paths import RESOURCES

GRID_WIDTH = 100
HEIGHT = 15
WINDOW = 40
STATE_CHANNELS = 34
ACTION_CHANNELS = 32  # Flag and Mario are not actions


class Sprite(NamedTuple):
    channel: int
    name: str
    width: int
    height: int
    layer: str  # functional or decorative


SPRITES = tuple(
    Sprite(int(row["channel"]), row["name"], int(row["width"]), int(row["height"]), row["layer"])
    for row in csv.DictReader((RESOURCES / "sprites.csv").read_text(encoding="utf-8").splitlines())
)
BY_NAME = {sprite.name: sprite for sprite in SPRITES}
_BY_FOLDED_NAME = {sprite.name.casefold(): sprite for sprite in SPRITES}


def find_sprite(name: str) -> Sprite:
    """The sprite that a person means by `name`, in any letter case and spacing. Raises ValueError."""
    sprite = BY_NAME.get(name) or _BY_FOLDED_NAME.get(" ".join(name.casefold().split()))
    if sprite is None:
        raise ValueError(f"unknown sprite {name[:40]!r}; the editor's are {', '.join(BY_NAME)}")
    return sprite
