"""Levels of the Video Game Level Corpus: a character per tile, top row first."""

from pathlib import Path

from mrin.errors import InputError
from mrin.levels.level import MAX_WIDTH, Level, Object
from mrin.levels.sprites import HEIGHT

TILES = "-XS?QoE<>[]Bb"
FLOOR_DEPTH = 2
_PLAIN = {"S": "Block", "?": "Question", "Q": "Question", "o": "Coin"}
_OTHER_CASE = str.maketrans("xsqeO", "XSQEo")
_WITHOUT_TILES = str.maketrans("", "", TILES + "xsqeO")


def is_tile_row(line: str) -> bool:
    """Whether a line is meant as tiles, even with a wrong one among them, rather than as prose."""
    row = line.strip()
    return bool(row) and len(row.translate(_WITHOUT_TILES)) <= len(row) / 4


def parse_vglc(lines: list[str], path: Path) -> Level:
    """The level that a file's lines draw."""
    rows = _checked_rows(lines, path)[::-1][:HEIGHT]  # rows[y][x]
    if len(rows) < HEIGHT:
        rows.insert(0, rows[0])
    found = [
        placed for x in range(len(rows[0])) for y in range(len(rows)) if (placed := _object_at(rows, x, y)) is not None
    ]
    # A plant is larger than its tile, so it goes last and only where there is room.
    return Level(sorted(found, key=lambda placed: placed.name == "Plant"), width=len(rows[0]))


def _checked_rows(lines: list[str], path: Path) -> list[str]:
    """The rows of tiles, without blank lines and a title."""
    first = next((index for index, line in enumerate(lines) if is_tile_row(line)), None)
    if first is None:
        raise InputError(f"this is not a VGLC level: it has no rows of the tiles {TILES}", path)
    rows = {number: line.strip() for number, line in enumerate(lines[first:], first + 1) if line.strip()}
    text = "".join(rows.values())
    # Only case tells a cannon from its base, and beside X the corpus marks a player's path with x.
    if (text.islower() or text.isupper()) and "b" not in text.lower():
        rows = {number: row.translate(_OTHER_CASE) for number, row in rows.items()}
    width = len(rows[first + 1])
    for number, row in rows.items():
        if unknown := row.lstrip(TILES):
            place = f"{unknown[0]!r} in column {len(row) - len(unknown) + 1}"
            raise InputError(f"unknown tile {place}; the tiles are {TILES}, in that case", path, number)
        if len(row) > MAX_WIDTH:
            raise InputError(f"the level is over the limit of {MAX_WIDTH:,} columns", path, number)
        if len(row) != width:
            raise InputError(f"this row has {len(row)} tiles, but line {first + 1} has {width}", path, number)
    return list(rows.values())


def _object_at(rows: list[str], x: int, y: int) -> Object | None:
    """The object that a tile stands for, unless another tile already does."""
    tile, pair = rows[y][x], rows[y][x : x + 2]
    above = rows[y + 1][x : x + 2] if y + 1 < len(rows) else ""
    below = rows[y - 1][x : x + 2] if y else ""
    if tile in _PLAIN:
        return Object(_PLAIN[tile], x, y)
    if tile == "X":
        return Object("Ground" if y < FLOOR_DEPTH else "Stair", x, y)
    if tile == "E":
        return Object("Plant", x - 1, y) if below[:1] == ">" else Object("Goomba", x, y)
    if tile == "b":
        return Object("Cannon" if above[:1] == "B" else "CannonBody", x, y)
    if tile == "B" and below[:1] != "b":
        return Object("SmallCannon", x, y)
    if pair == "[]":
        return Object("Pipe" if above == "<>" else "PipeBody", x, y)
    if pair == "<>" and below != "[]":
        return Object("PipeBody", x, y)  # the only piece of pipe that is one row high
    return None
