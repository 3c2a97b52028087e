"""Level files: finding them, and reading the editor's saved levels and levels as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from mrin.errors import InputError
from mrin.levels.level import MAX_WIDTH, Level, checked_object
from mrin.levels.notations import looks_like_a_level, tile_rows
from mrin.levels.sprites import BY_NAME, HEIGHT
from mrin.levels.tiles import level_of
from mrin.sheets import read_rows
from mrin.text import fold, parse_number, read_lines, safe_name

MAX_LEVEL_BYTES = 2 * 2**20  # twice the widest level, with both layers full
_KINDS = "saved editor levels (.csv) or levels as text (.txt)"
_NOT_LEVELS = ("readme", "license", "licence", "changelog")
_COLUMN_NAMES = (["width", "height"], ["name", "x", "y", "width", "height"])
_SPRITE_NAMES = {name.casefold() for name in BY_NAME}


def read_level(path: Path) -> Level:
    """A saved editor level (.csv) or a level as text (.txt), at its full width."""
    rows = read_tiles(path)
    return level_of(rows) if rows else _read_saved(path)


def read_tiles(path: Path) -> list[str] | None:
    """The rows of a level as text, from the bottom up, or None for a saved level."""
    match path.suffix.lower():
        case ".csv":
            return None
        case ".txt":
            return tile_rows(read_lines(path, max_bytes=MAX_LEVEL_BYTES), path)
    raise InputError(f"levels must be {_KINDS}", path)


def level_files(folder: Path) -> list[Path]:
    """The level files anywhere under a folder, sorted. A single file stands for itself."""
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise InputError("there is no such folder of levels", folder)
    found = [path for path in sorted(folder.rglob("*")) if _is_level(path, folder)]
    if not found:
        raise InputError(f"the folder holds no {_KINDS}", folder)
    return found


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


def _is_level(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    if hidden or path.name.casefold().startswith(_NOT_LEVELS) or not path.is_file():
        return False
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() == ".csv"
    # Notes and logs end in .txt too. A level with a few bad rows must still be read, and refused.
    return looks_like_a_level(read_lines(path))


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
    if len(cells) > 2 and cells[0].casefold() in _SPRITE_NAMES:
        raise ValueError("a line of width,height such as 100,15 must come before the objects")
    try:
        width, height = map(_whole_number, cells)
    except ValueError:
        return None
    if not (0 < width <= MAX_WIDTH and height > 0):
        raise ValueError(f"a level cannot be {width} by {height}: the limit is 1 to {MAX_WIDTH:,} columns")
    return Level(width=width)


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
    raise ValueError(f"{placed} leaves the grid, which is {level.width} by {HEIGHT}")


def _whole_number(text: str) -> int:
    try:
        number = parse_number(text)
    except ValueError:
        number = float("nan")
    if not number.is_integer():
        raise ValueError(f"{text[:40]!r} is not a whole number")
    return int(number)
