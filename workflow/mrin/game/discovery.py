"""A first definition of a game, from a folder of its levels and the corpus's list of its tiles."""

import colorsys
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from math import prod
from pathlib import Path

import msgspec

from mrin.errors import InputError
from mrin.game.definition import MAX_SIDE, MAX_TILES, MAX_WINDOW_VALUES, Character, Game, Shape, Size, Tile
from mrin.levels.grids import filled_rows, read_grid, without_title
from mrin.text import fold

_WHOLE = 36  # a side of the levels that is at most this long is shown to the agent whole
_LONG, _SQUARE = 32, 24  # sides of a window that scrolls in one direction, and in both
_TILEDS_EMPTY, _USUALLY_EMPTY = "-1", ("0", "-", ".", " ")
_SHARED = 0.1  # the least share of a level's cells whose tiles are in another level too
_IDS = re.compile(r"-?\d+((, ?|[ ;\t])-?\d+){2,},?")
_SOLID = {"solid", "wall", "block"}
# The corpus's words for how a tile behaves. Its other words say what the tile is.
_PROPERTIES = {"solid", "solidtop", "passable", "damaging", "climbable", "pickupable", "collectable", "openable"}
_PROPERTIES |= {"moving", "breakable", "diggable", "walkable"}
# The first of these words that a tile has gives its shape and its colour.
_LOOKS: dict[str, tuple[Shape, str]] = {
    "ladder": ("ladder", "#b5651d"),
    "rope": ("rope", "#5b6575"),
    "door": ("door", "#2f9479"),
    "enemy": ("enemy", "#9459c4"),
    "damaging": ("spikes", "#d1495b"),
    "spawn": ("player", "#1f6fd0"),
    **dict.fromkeys(["pickupable", "collectable"], ("item", "#ffd23f")),
    **dict.fromkeys(["solidtop", "platform"], ("platform", "#58a868")),
    **dict.fromkeys(["diggable", "breakable"], ("bricks", "#d98e5f")),
    "ground": ("block", "#6b7686"),
}
Tags = Mapping[str, Sequence[str]]


class _TileList(msgspec.Struct):
    tiles: dict[str, list[str]]


def discover_game(paths: Sequence[Path], folder: Path) -> Game:
    """From the level files in a `folder`. Its tiles come in the order of how common they are."""
    counted, sizes = zip(*map(_measured, paths), strict=True)
    _refuse_strays(paths, counted)
    counts = sum(counted, Counter[str]())
    if not 2 <= len(counts) <= MAX_TILES + 1:
        raise InputError(f"a game has 1 to {MAX_TILES} tiles beside the empty one, not {len(counts) - 1}", folder)
    tags = _tags_beside(folder, counts)
    listed = [each for each in counts if "empty" in tags.get(each, ())]
    likely = listed or counts.keys() & {_TILEDS_EMPTY} or [each for each in counts if each in _USUALLY_EMPTY] or counts
    empty = max(likely, key=counts.__getitem__)
    tiles = _tiles([each for each, _ in counts.most_common() if each != empty], tags)
    grid = Size(*(min(MAX_SIDE, max(3, *side)) for side in zip(*sizes, strict=True)))
    name = re.sub(r"[\W_]+", " ", _telling_name(folder)).strip().title()[:80] or "My game"
    is_text = any(path.suffix.lower() == ".txt" for path in paths)
    return Game(name, empty, _window(grid, len(tiles)), grid, tiles, format="txt" if is_text else "csv")


def _measured(path: Path) -> tuple[Counter[str], tuple[int, int]]:
    """A level's characters, and its width and height. Blanks are a tile only if some come before a row's end."""
    rows = without_title(read_grid(path))
    filled, counts = filled_rows(rows), Counter[str]()
    if path.suffix.lower() == ".txt" and all(_IDS.fullmatch("".join(cells)) for cells in filled.values()):
        raise InputError("its rows are lists of ids, so save it as a .csv file, with commas between them", path)
    for number, cells in filled.items():
        for cell in set(cells).difference(counts):
            _check_character(cell, path, number)
        counts.update(cell or " " for cell in cells)
    rows = rows if " " in counts else filled
    return counts, (max(map(len, rows.values()), default=0), len(rows))


def _refuse_strays(paths: Sequence[Path], counted: Sequence[Counter[str]]) -> None:
    holders = Counter(chain(*counted))
    strays = [
        path
        for path, own in zip(paths, counted, strict=True)
        if sum(count for each, count in own.items() if holders[each] > 1) < _SHARED * own.total()
    ]
    if 0 < len(strays) < len(paths) / 2:
        raise InputError("it has hardly a tile in common with the other levels; move it out of the folder", strays[0])


def _window(grid: Size, tiles: int) -> Size:
    sides = grid.width, grid.height
    scrolled = _SQUARE if min(sides) > _WHOLE else _LONG
    window = [side if side <= _WHOLE else scrolled for side in sides]
    while prod(window) * tiles > MAX_WINDOW_VALUES:
        window[window.index(max(window))] -= 1
    return Size(*window)


def game_yaml(game: Game) -> str:
    """The file that reads as this game."""

    def line(tile: Tile) -> str:
        return ", ".join(
            f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in msgspec.to_builtins(tile).items()
        )

    tiles = "".join(f"  - {{{line(tile)}}}\n" for tile in game.tiles)
    return f"""\
# A tile game, as `mrin init` found it in a folder of levels. Check the empty tile, and which tiles are solid.
name: {json.dumps(game.name, ensure_ascii=False)}
empty: {json.dumps(game.empty, ensure_ascii=False)}
window: {{width: {game.window.width}, height: {game.window.height}}}  # what the agent sees at once
grid: {{width: {game.grid.width}, height: {game.grid.height}}}  # of the editor; in a tall one, levels go upwards
format: {game.format}  # in which new levels are written: txt or csv

# If the player crosses a level by jumping, say how many cells high and far. mrin then keeps levels passable.
# jump: {{height: 4, distance: 9}}

# The first solid tile counts as the floor, and all others as details. A tile can also have these keys:
#   image: art/ladder.png   your own picture, in place of its colour and shape
#   platform: true          the player can stand on it, and jump through it from below
#   width: 2, height: 2     it is one object, whose character fills that many cells
#   layer: decorative       it can stand behind other tiles
#   suggested: false        the agent never adds it
# The shapes are letter, block, bricks, platform, ladder, rope, item, enemy, player, door and spikes.
tiles:
{tiles}"""


def _check_character(cell: str, path: Path, line: int) -> None:
    try:
        msgspec.convert(cell, Character)
    except msgspec.ValidationError:
        raise InputError(f"{cell[:30]!r} is no tile: a cell holds one character, or an id", path, line) from None


def _tags_beside(folder: Path, characters: Collection[str]) -> Tags:
    """The corpus keeps a game's list of tiles with its levels, or in the folder above, beside other games'."""
    for path in [*sorted(folder.glob("*.json")), *sorted(folder.resolve().parent.glob("*.json"))]:
        with suppress(msgspec.DecodeError, OSError, UnicodeDecodeError):
            tags = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=_TileList).tiles
            if 2 * len(tags.keys() & characters) > len(characters):
                return {character: list(map(fold, own)) for character, own in tags.items()}
    return {}


def _telling_name(folder: Path) -> str:
    folder = folder.resolve()
    return folder.parent.name if fold(folder.name) in ("processed", "levels") else folder.stem


def _tiles(characters: Sequence[str], tags: Tags) -> tuple[Tile, ...]:
    tiles: list[Tile] = []
    # If the list does not say what is solid, the commonest tile is taken for the floor.
    solids = [each for each in characters if _SOLID.intersection(tags.get(each, ()))] or characters[:1]
    for character in characters:
        own, solid = tags.get(character, ()), character in solids
        shape, colour = next((look for word, look in _LOOKS.items() if word in own), ("letter", ""))
        if not colour or colour in [tile.colour for tile in tiles]:
            colour = _colour(len(tiles))
        others = [tags.get(each, ()) for each in characters if each != character]
        names = [*_names(own, others), _name_of_character(character), f"Tile number {len(tiles) + 1}"]
        name = next(each for each in names if fold(each) not in [fold(tile.name) for tile in tiles])
        platform = not solid and not {"solidtop", "platform"}.isdisjoint(own)
        tiles.append(Tile(name, character, solid=solid, platform=platform, colour=colour, shape=shape))
    return tuple(tiles)


def _names(own: Sequence[str], others: Sequence[Sequence[str]]) -> list[str]:
    """What it is, and before that, a word that tells it from another tile of that kind."""
    if not (nouns := [tag for tag in own if tag not in _PROPERTIES] or own):
        return []
    alike = [each for each in others if nouns[-1] in each]
    telling = [tag for tag in own if alike and not any(tag in each for each in alike)]
    name = " ".join(re.findall(r"[^\W_]+", " ".join([*telling[:1], nouns[-1]]))).capitalize()
    return [name] if 0 < len(name) <= 40 else []


def _name_of_character(character: str) -> str:
    if character.lstrip("-").isalnum():
        return (
            f"{'Small' if character.islower() and len(character) == 1 else 'Tile'} {character.replace('-', 'minus ')}"
        )
    return unicodedata.name(character[0], "Tile").replace(" -", " ").capitalize()[:40].strip(" -")


def _colour(index: int) -> str:
    """Steps of the golden angle keep any number of hues far apart."""
    parts = colorsys.hls_to_rgb((0.08 + 0.382 * index) % 1, (0.62, 0.74, 0.5)[index % 3], 0.6)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)
