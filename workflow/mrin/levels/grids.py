"""Levels as grids of characters: text with one for each cell, or the CSV files of ids that Tiled and LDtk export."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain, pairwise
from pathlib import Path

from mrin.errors import InputError
from mrin.game.definition import MAX_SIDE, current_game
from mrin.levels.level import Level, Object
from mrin.sheets import read_rows
from mrin.text import parse_number, read_lines

MAX_LEVEL_BYTES = 2 * 2**20  # twice the widest Mario level, with both layers full
Rows = dict[int, list[str]]  # by line, from the top
_SMALLEST = 3  # rows and columns
_FEW_CHARACTERS = 12  # prose has more
_ID_BITS = 2**28 - 1  # Tiled keeps a tile's flips in the bits above


def read_grid(path: Path) -> Rows:
    """The cells of a file's lines, up to the last that has any. Rows may differ in length, and may be blank."""
    lines = dict(enumerate(_trimmed(read_lines(path, max_bytes=MAX_LEVEL_BYTES), ""), 1))
    if path.suffix.lower() == ".txt":
        return {number: list(line.rstrip("\t")) for number, line in lines.items()}
    rows = read_rows(path, max_bytes=MAX_LEVEL_BYTES)
    filled = [at for cells in rows.values() for at, cell in enumerate(cells) if cell] or [0]
    # Blank columns are a spreadsheet's margins, unless the empty tile is a blank.
    columns = slice(None) if current_game().empty == " " else slice(min(filled), max(filled) + 1)
    ids = {cell: _tile_id(cell) for cell in {cell for cells in rows.values() for cell in cells}}
    return {number: [ids[cell] for cell in rows.get(number, [])[columns]] for number in lines}


def filled_rows(rows: Rows) -> Rows:
    """Without blank rows, and without the blank cells at the end of a row."""
    return {number: trimmed for number, cells in rows.items() if (trimmed := _trimmed(cells, "", " "))}


def is_grid(rows: Rows) -> bool:
    """Whether a file is some game's level, and not notes or a table: its rows are alike in length or in content."""
    filled = list(filled_rows(rows).values())
    if len(filled) < _SMALLEST or max(map(len, filled)) < _SMALLEST:
        return False
    [(width, count)], cells = Counter(map(len, filled)).most_common(1), list(chain(*filled))
    has_runs = 2 * sum(one == other for one, other in pairwise(cells)) > len(cells)
    return len(set(cells)) <= _FEW_CHARACTERS or has_runs or (2 * count > len(filled) and width >= _SMALLEST)


def without_title(rows: Rows, tiles: Collection[str] = ()) -> Rows:
    """Leave out up to three first lines that are unlike the rest in length, and have several cells that are no tiles.

    If the `tiles` are not known, they are whatever the later lines hold.
    """
    filled = list(filled_rows(rows).items())
    for at, (number, cells) in enumerate(filled[:4]):
        later = [each for _, each in filled[at + 1 :]]
        known = {cell.casefold() for cell in tiles or (cell for each in later[-len(later) // 2 :] for cell in each)}
        strange = {cell.casefold() for cell in cells} - known - {""}
        if not later or len(cells) == len(later[-1]) or len(strange) < min(2, len(cells)):
            return {line: each for line, each in rows.items() if line >= number or not at}
    return rows


def level_of_grid(rows: Rows, path: Path) -> Level:
    """Raises InputError for what is no level of the game in use."""
    game = current_game()
    by_character = {tile.character: tile for tile in game.tiles}
    known = {game.empty, *by_character}
    rows = _checked(without_title(rows, known), known, path)
    upward = list(reversed(rows.items()))
    level = Level((), len(upward[0][1]), len(upward))
    for x in range(level.width):
        for y, (number, cells) in enumerate(upward):
            if (tile := by_character.get(cells[x])) is None or level.at(x, y, tile.layer):
                continue
            placed = Object(tile.name, x, y)
            if not level.add(placed) or any(upward[row][1][at] != cells[x] for _, at, row in placed.cells()):
                problem = f"{tile.name} is {tile.width} by {tile.height} cells, and the one in column {x + 1} is not"
                raise InputError(problem, path, number)
    return level


def grid_of(level: Level, parts: Mapping[str, list[str]] = {}) -> list[list[str]]:
    """Its characters, from the top. Where both layers are in use, the functional one shows.

    An object's character fills all its cells, unless `parts` has its rows of characters, from the bottom.
    """
    game = current_game()
    rows = [[game.empty] * level.width for _ in range(level.height)]
    for placed in sorted(level, key=lambda each: each.sprite.layer == "functional"):
        tile = game.tiles[placed.sprite.channel]
        for dy, cells in enumerate(parts.get(tile.name) or [[tile.character] * tile.width] * tile.height):
            for dx, cell in enumerate(cells):
                if cell != game.empty:
                    rows[placed.y + dy][placed.x + dx] = cell
    return rows[::-1]


def _checked(rows: Rows, known: Collection[str], path: Path) -> Rows:
    """Rows of one length that hold only `known` characters."""
    game = current_game()
    spaced = " " in known  # then editors trim the ends of lines, and a blank line is a row
    rows = rows if spaced else {n: _trimmed(cells, " ") for n, cells in rows.items() if "".join(cells).strip()}
    if not any(rows.values()):
        raise InputError("this is no level: it has no rows of tiles", path)
    first, width = min(rows), max(map(len, rows.values()))
    if max(width, len(rows)) > MAX_SIDE:
        raise InputError(f"the level is over the limit of {MAX_SIDE:,} columns or rows", path)
    meant = {each.swapcase(): each for each in known} | {each: each for each in known} | {"": game.empty}
    for number, cells in rows.items():
        if unknown := [at for at, cell in enumerate(cells) if cell not in meant]:
            raise InputError(
                f"this is no level of {game.name}: column {unknown[0] + 1} has {cells[unknown[0]][:20]!r}, and that "
                f"game's tiles are {' '.join(map(repr, sorted(known)[:40]))}",
                path,
                number,
            )
        if len(cells) != len(rows[first]) and not spaced:
            raise InputError(f"this row has {len(cells)} tiles, but line {first} has {len(rows[first])}", path, number)
    return {n: [meant[cell] for cell in cells] + [" "] * (width - len(cells)) for n, cells in rows.items()}


def _trimmed(cells: list[str], *blanks: str) -> list[str]:
    end = len(cells)
    while end and cells[end - 1] in blanks:
        end -= 1
    return cells[:end]


def _tile_id(cell: str) -> str:
    """A number as an editor of maps writes it, however a spreadsheet has spelled it since."""
    try:
        number = parse_number(cell)
    except ValueError:
        return cell
    if not number.is_integer():
        return cell
    return str(int(number) & _ID_BITS if abs(number) > _ID_BITS else int(number))
