"""From rows of tiles to the editor's objects, and back.

The Video Game Level Corpus's notation (its Multi-layer files use another one, and are refused):

    - x             empty; x marks a player's path
    X               Ground in the bottom two rows, and Stair above them
    S               Block
    ? Q             Question
    o               Coin
    E               Goomba; above >, a Plant if there is room
    <> over []      Pipe; any other <> or [] is a PipeBody, and half a pipe is left out
    B over b        Cannon; any other B is a SmallCannon, and any other b a CannonBody

The Mario AI Framework adds the following. In a file with any of these, X is Ground at any height. The editor has no
wings, Spikies or hidden blocks, so each gets the nearest sprite.

    M, F            Mario, and Flag if there is room
    # D             Stair
    C L U 1 2       Block
    @ !             Question
    %, |            Treetop, Bark
    g G, y Y        Goomba, Hard Shell
    k K, r R        Koopa, Koopa 2; a Goomba where a ceiling leaves no room
    t T             Pipes, paired from the left, with a Stair for a cell left over; T adds a Plant if there is room
    *               a Cannon over CannonBodies, or alone a SmallCannon

Case matters, except in a file of the corpus's tiles that is all in one case and has no cannon.
"""

import re

from mrin.levels.grids import grid_of
from mrin.levels.level import Level, Object
from mrin.mario.notations import is_of_framework
from mrin.mario.sprites import HEIGHT

FLOOR_DEPTH = 2
_PLAIN = {
    tile: sprite
    for sprite, tiles in {
        "Block": "SCLU12",  # the corpus, too, writes a hidden block as a brick
        "Question": "?Q@!",
        "Stair": "#D",
        "Coin": "o",
        "Treetop": "%",
        "Bark": "|",
        "Goomba": "gG",
        "Hard Shell": "yY",
        "Mario": "M",
    }.items()
    for tile in tiles
}
_KOOPAS = {"k": "Koopa", "K": "Koopa", "r": "Koopa 2", "R": "Koopa 2"}
_PIPE = re.compile("[tT]{1,2}")  # pipes side by side pair off from the left
# The characters of objects that are larger than a cell, from the bottom row up.
_PARTS = {"Pipe": ["[]", "<>"], "PipeBody": ["[]"], "Cannon": ["b", "B"], "Plant": ["-E"], "Bridge": ["X"]}
_PARTS |= {name: ["E"] for name in ("Koopa", "Koopa 2", "Lakitu")}


def level_of(rows: list[str]) -> Level:
    """The level that some rows draw, given from the bottom up. Those above the grid are lost."""
    is_framework = is_of_framework(rows)
    floor = HEIGHT if is_framework else FLOOR_DEPTH  # the Framework has a tile of its own for stairs
    drawn = (_with_parts(rows) if is_framework else rows)[:HEIGHT]
    cells = sorted((x, y) for y, row in enumerate(drawn) for x, tile in enumerate(row) if tile != "-")
    level = Level(filter(None, (_object_at(drawn, x, y, floor) for x, y in cells)), width=len(rows[0]))
    # These are larger than their tiles, so they go last and only where there is room.
    for x, y in reversed(cells):  # downwards, so that no Koopa takes the cell of another
        if (sprite := _KOOPAS.get(drawn[y][x])) and not level.add(Object(sprite, x, y)):
            level.add(Object("Goomba", x, y))  # under a ceiling, it is at least an enemy
    for x, y in cells:
        if placed := _plant_or_flag(rows, drawn, x, y):
            level.add(placed)
    return level


def corpus_rows(level: Level) -> list[list[str]]:
    """The corpus's notation, from the top. Its floor is one row deep, and it has no scenery and one kind of enemy.

    The editor has one kind of question block, so both of the corpus's come back as Q.
    """
    return grid_of(level, _PARTS)[:-1]


def _with_parts(rows: list[str]) -> list[str]:
    """Pipes and cannons that are drawn with one character, as the corpus's tops and bodies."""
    drawn = []
    for row, above in zip(rows, [*rows[1:], "-" * len(rows[0])], strict=True):
        tiles = list(row)
        for pipe in _PIPE.finditer(row):
            # The editor has no pipe that is one cell wide, and a stair keeps it solid.
            tiles[slice(*pipe.span())] = "#" if len(pipe[0]) == 1 else "[]" if above[pipe.start()] in "tT<[" else "<>"
        for cannon in re.finditer(r"\*", row):
            tiles[cannon.start()] = "b" if above[cannon.start()] in "*B" else "B"
        drawn.append("".join(tiles))
    return drawn


def _object_at(rows: list[str], x: int, y: int, floor: int) -> Object | None:
    """The object that a tile stands for, unless another tile already does. Below row `floor`, X is Ground."""
    tile = rows[y][x]
    if tile in _PLAIN:
        return Object(_PLAIN[tile], x, y)
    if tile == "X":
        return Object("Ground" if y < floor else "Stair", x, y)
    pair = rows[y][x : x + 2]
    above = rows[y + 1][x : x + 2] if y + 1 < len(rows) else ""
    below = rows[y - 1][x : x + 2] if y else ""
    if tile == "E" and below[:1] != ">":
        return Object("Goomba", x, y)
    if tile == "b":
        return Object("Cannon" if above[:1] == "B" else "CannonBody", x, y)
    if tile == "B" and below[:1] != "b":
        return Object("SmallCannon", x, y)
    if pair == "[]":
        return Object("Pipe" if above == "<>" else "PipeBody", x, y)
    if pair == "<>" and below != "[]":
        return Object("PipeBody", x, y)  # the only piece of pipe that is one row high
    return None


def _plant_or_flag(rows: list[str], drawn: list[str], x: int, y: int) -> Object | None:
    """`drawn` are the `rows` with their pipes in parts."""
    tile = drawn[y][x]
    if tile == "E" and y and drawn[y - 1][x] == ">":
        return Object("Plant", x - 1, y)
    if tile == "<" and rows[y][x] == "T":
        return Object("Plant", x, y + 1)
    return Object("Flag", min(x, len(rows[0]) - 2), y) if tile == "F" else None
