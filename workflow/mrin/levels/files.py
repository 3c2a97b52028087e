"""Level files: finding them, and reading and writing grids of tiles and the editor's saved levels."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import StringIO
from pathlib import Path

from mrin.errors import InputError
from mrin.game.definition import MAX_SIDE, current_game, using_game
from mrin.levels.grids import MAX_LEVEL_BYTES, grid_of, is_grid, level_of_grid, read_grid
from mrin.levels.level import Level, checked_object
from mrin.mario.notations import is_typical, looks_like_a_level, tile_rows
from mrin.mario.tiles import corpus_rows, level_of
from mrin.sheets import read_rows
from mrin.text import fold, parse_number, read_lines, safe_name

FORMATS = ("txt", "csv")
MEASURES = "measures.tsv"  # which `mrin generate` writes beside its levels
_KINDS = "levels as text (.txt), or grids of tiles or saved editor levels (.csv)"
_NOT_LEVELS = ("readme", "license", "licence", "changelog")
_COLUMN_NAMES = (["width", "height"], ["name", "x", "y", "width", "height"])


def read_level(path: Path) -> Level:
    """A level of the game in use, at its full size."""
    if path.suffix.lower().lstrip(".") not in FORMATS:
        raise InputError(f"levels must be {_KINDS}", path)
    if current_game().is_mario:
        return level_of(rows) if (rows := mario_tiles(path)) else _read_saved(path)
    return (
        _read_saved(path) if path.suffix.lower() == ".csv" and _is_saved(path) else level_of_grid(read_grid(path), path)
    )


def mario_tiles(path: Path) -> list[str] | None:
    """The rows of a Mario level as text, from the bottom up, or None for any other kind of file."""
    is_text = current_game().is_mario and path.suffix.lower() == ".txt"
    return tile_rows(read_lines(path, max_bytes=MAX_LEVEL_BYTES), path) if is_text else None


def is_of_mario(paths: Sequence[Path]) -> bool:
    """Whether most of some level files are surely Mario's. Any others do no harm as a game of their own."""
    count = 0
    for path in paths:
        with using_game(None), suppress(InputError):
            rows = mario_tiles(path)
            count += is_typical(rows) if rows else _is_saved(path) and bool(_read_saved(path))
    return 2 * count > len(paths)


def characters_of(level: Level) -> list[list[str]]:
    """Its rows in the game's notation, from the top."""
    return corpus_rows(level) if current_game().is_mario else grid_of(level)


def default_format() -> str:
    return current_game().format if _fits_text() else "csv"


def _fits_text() -> bool:
    game = current_game()
    return all(len(each) == 1 for each in (game.empty, *(tile.character for tile in game.tiles)))


def level_text(level: Level, kind: str) -> str:
    """The contents of its file in one of the `FORMATS`. For Mario, csv is the editor's saved level."""
    game = current_game()
    if kind not in FORMATS:
        raise InputError(f"a level's format is {' or '.join(FORMATS)}, not {kind}")
    if kind == "txt" and not _fits_text():
        raise InputError(f"some tiles of {game.name} have ids of several characters, so its levels must be csv")
    if kind == "txt":
        return "".join("".join(row) + "\n" for row in characters_of(level))
    saved = [(level.width, level.height), *((*each, each.sprite.width, each.sprite.height) for each in level)]
    csv.writer(text := StringIO(), lineterminator="\n").writerows(saved if game.is_mario else characters_of(level))
    return text.getvalue()


def level_files(folder: Path, *, of_any_game: bool = False) -> list[Path]:
    """The level files anywhere under a folder, sorted. A single file stands for itself.

    Levels that mrin generated count only in a folder that has no others.
    """
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise InputError("there is no such folder of levels", folder)
    found = [path for path in sorted(folder.rglob("*")) if _is_level(path, folder, of_any_game)]
    if not found:
        raise InputError(f"the folder holds no {_KINDS}", folder)
    return [path for path in found if not _is_generated(path)] or found


def level_ids(paths: Sequence[Path], folder: Path) -> list[str]:
    """An id for each level file under a folder: its name, with its subfolders and then its ending if another has it."""
    within = [path.relative_to(folder.parent if path == folder else folder) for path in paths]
    ids = [safe_name(path.stem) for path in within]
    for longer in ([str(path.with_suffix("")) for path in within], list(map(str, within))):
        counts = Counter(map(fold, ids))
        ids = [safe_name(long) if counts[fold(short)] > 1 else short for short, long in zip(ids, longer, strict=True)]
    holders: dict[str, Path] = {}
    for name, path in zip(ids, paths, strict=True):
        if (other := holders.setdefault(fold(name), path)) != path:
            raise InputError(f"two levels have the id {name}: {other} and {path}; rename one")
    return ids


def _is_generated(path: Path) -> bool:
    return bool(re.fullmatch(r"level_\d{3,}", path.stem)) and path.with_name(MEASURES).is_file()


def _is_level(path: Path, folder: Path, of_any_game: bool) -> bool:
    within = path.relative_to(folder)
    hidden = any(part.startswith((".", "~$")) for part in within.parts)
    if hidden or path.name.casefold().startswith(_NOT_LEVELS) or not path.is_file():
        return False
    if path.with_suffix(".jsonl").is_file() or any((folder / each / ".store").is_dir() for each in within.parents[:-1]):
        return False  # a live session's log, or a result
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() == ".csv"
    # Notes and logs end in .txt too. A level with a few bad rows must still be read, and refused.
    if current_game().is_mario and not of_any_game:
        return looks_like_a_level(read_lines(path))
    return path.stat().st_size > MAX_LEVEL_BYTES or is_grid(read_grid(path))


def _is_saved(path: Path) -> bool:
    """Whether a .csv file is the editor's list of objects: a width and a height, and then five values for each."""
    rows = [cells for _, cells in _rows(path) if len(cells) > 1]
    return bool(rows) and len(rows[0]) == 2 and all(len(cells) == 5 for cells in rows[1:2])


def _read_saved(path: Path) -> Level:
    level = None
    for number, cells in _rows(path):
        try:
            if level is None:
                level = _empty_level(cells)
            else:
                _add_row(level, cells)
        except ValueError as error:
            raise InputError(str(error), path, number) from None
    if level is None:
        raise InputError("this is not a saved level: it has no line of width,height such as 100,15", path)
    return level


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows that hold something, without the empty cells that a spreadsheet pads them with."""
    for number, cells in read_rows(path, max_bytes=MAX_LEVEL_BYTES).items():
        filled = [index for index, cell in enumerate(cells) if cell]
        if [cells[index].casefold() for index in filled] not in _COLUMN_NAMES:
            yield number, cells[filled[0] : filled[-1] + 1]


def _empty_level(cells: list[str]) -> Level | None:
    """The grid that a width,height row describes, or None for a title above it."""
    if len(cells) > 2 and cells[0].casefold() in map(str.casefold, current_game().by_name):
        raise ValueError("a line of width,height such as 100,15 must come before the objects")
    try:
        width, height = map(_whole_number, cells)
    except ValueError:
        return None
    if current_game().is_mario:  # whose grid has 15 rows, whatever the file says
        height = min(height, 1) * current_game().grid.height
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE):
        raise ValueError(f"a level cannot be {' by '.join(cells)}: the limit is 1 to {MAX_SIDE:,} columns and rows")
    return Level((), width, height)


def _add_row(level: Level, cells: list[str]) -> None:
    if len(cells) != 5:
        raise ValueError(f"expected the 5 values Name,x,y,width,height, but found {len(cells)}")
    x, y, _, _ = map(_whole_number, cells[1:])
    placed = checked_object(cells[0], x, y)
    if level.add(placed):
        return
    for layer, x, y in placed.cells():
        if other := level.at(x, y, layer):
            raise ValueError(f"{placed} overlaps {other}")
    raise ValueError(f"{placed} leaves the grid, which is {level.width} by {level.height}")


def _whole_number(text: str) -> int:
    try:
        number = parse_number(text)
    except ValueError:
        number = float("nan")
    if not number.is_integer():
        raise ValueError(f"{text[:40]!r} is not a whole number")
    return int(number)
