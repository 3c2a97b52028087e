"""Levels as text, a character per tile: the Video Game Level Corpus's notation, and the Mario AI Framework's."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

from mrin.errors import InputError
from mrin.game.definition import MAX_SIDE
from mrin.mario.sprites import HEIGHT

CORPUS_TILES = "-XS?QoE<>[]Bb"
FRAMEWORK_TILES = "MF#CLU@!12DtT*%|gGkKrRyY"  # beside the corpus's
SOLID_TILES = "XS?Q<>[]Bb#CLU@!12DtT*%"
_FRAMEWORK_ROWS = 16
_PATH = "x"  # air that a player crosses
_OTHER_CASE = str.maketrans("xsqeO", "XSQEo")
_CORPUS_IN_ANY_CASE = (CORPUS_TILES + "xsqeO").encode()
_ANY_TILE = _CORPUS_IN_ANY_CASE + FRAMEWORK_TILES.encode()
_MIN_GRID = 8, 10  # rows and columns of text that is taken for some game's level, whatever its characters


def looks_like_a_level(lines: list[str]) -> bool:
    """Whether a text is meant as a level, even a bad one or another game's, rather than as notes or a log."""
    rows = [row for line in lines if (row := line.strip())]
    tiles = _ANY_TILE if any("XX" in row for row in rows) else _CORPUS_IN_ANY_CASE
    return 2 * sum(_is_mostly(row, tiles) for row in rows) > len(rows) or _is_a_grid(rows)


def tile_rows(lines: list[str], path: Path) -> list[str]:
    """The rows of tiles that a file's lines hold, from the bottom up, with a floor two deep and no player's path.

    There may be more rows than the grid has. Raises InputError for what is no level.
    """
    rows = _without_title(lines, path)
    text = "".join(rows.values())
    if _PATH in text and not text.strip("-" + _PATH):
        raise InputError("this is no level: with only - and x, it is the path of a player", path)
    # Only case tells a cannon from its base, a path from the ground, and the Framework's tiles from each other.
    if (text.islower() or text.isupper()) and "b" not in text.lower() and not _others(text, _CORPUS_IN_ANY_CASE):
        rows = {number: row.translate(_OTHER_CASE) for number, row in rows.items()}
    _check(rows, CORPUS_TILES + FRAMEWORK_TILES + _PATH * (not text.islower()), path)
    upward = [row.replace(_PATH, "-") for row in reversed(rows.values())]
    if is_of_framework(upward):
        # Other games and other keys share many of these characters, but not the ground or the height.
        ground = "X#S%" if len(upward) == _FRAMEWORK_ROWS else "X%"
        if not any(tile in text for tile in ground):
            raise InputError("this is no level of Mario's in a known notation: it has no ground, X or %", path)
    return upward if len(upward) >= HEIGHT else [upward[0], *upward]


def is_of_framework(rows: list[str]) -> bool:
    """Whether some checked rows have a tile that the corpus lacks."""
    return bool(_others("".join(rows), CORPUS_TILES.encode()))


def is_typical(rows: list[str]) -> bool:
    """Whether some checked rows have their notation's height and ground. Other games use its characters too."""
    text = "".join(rows)
    if is_of_framework(rows):
        return len(rows) == _FRAMEWORK_ROWS and "X" in text and any(tile in text for tile in "MFtT")
    return len(rows) == HEIGHT and "X" in text


def _is_a_grid(rows: list[str]) -> bool:
    """Whether most lines are of one length, and most of their characters repeat the last, which a list's do not."""
    widths = Counter(len(row) for row in rows if " " not in row and "\t" not in row)
    if not any(count >= max(_MIN_GRID[0], len(rows) / 2) and width >= _MIN_GRID[1] for width, count in widths.items()):
        return False
    text = "".join(rows)
    return 2 * sum(one == other for one, other in pairwise(text)) > len(text)


def _without_title(lines: list[str], path: Path) -> dict[int, str]:
    """The lines that hold something, by their numbers, from the first row of tiles on."""
    rows = [(number, row) for number, line in enumerate(lines, 1) if (row := line.strip())]
    for index, (_, row) in enumerate(rows):
        # A title such as 1-1 is all tiles of the Framework's.
        if _is_mostly(row, _ANY_TILE if len(row) == len(rows[-1][1]) else _CORPUS_IN_ANY_CASE):
            if sum(len(above) == len(row) and " " not in above for _, above in rows[:index]) > 1:
                raise InputError(
                    "this is no level of Mario's: its first rows have another game's tiles", path, rows[0][0]
                )
            return dict(rows[index:])
    raise InputError(f"this is no level of Mario's: it has no rows of the tiles {CORPUS_TILES}", path)


def _check(rows: dict[int, str], tiles: str, path: Path) -> None:
    first, known = min(rows), tiles.encode()
    for number, row in rows.items():
        if _others(row, known):
            unknown = row.lstrip(tiles)
            raise InputError(
                f"unknown tile {unknown[0]!r} in column {len(row) - len(unknown) + 1}; the corpus's tiles are "
                f"{CORPUS_TILES}, and the Mario AI Framework adds {FRAMEWORK_TILES}, in that case",
                path,
                number,
            )
        if len(row) > MAX_SIDE:
            raise InputError(f"the level is over the limit of {MAX_SIDE:,} columns", path, number)
        if len(row) != len(rows[first]):
            raise InputError(f"this row has {len(row)} tiles, but line {first} has {len(rows[first])}", path, number)


def _is_mostly(row: str, tiles: bytes) -> bool:
    return _others(row, tiles) <= len(row) / 4


def _others(text: str, tiles: bytes) -> int:
    """How many characters are none of some tiles."""
    return len(text.encode().translate(None, tiles).decode())
