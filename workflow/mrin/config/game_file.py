"""Reading game.yaml, with the images that it names."""

import base64
import mimetypes
from collections import Counter
from math import prod
from pathlib import Path

import msgspec
from msgspec.structs import replace

from mrin.config.schema import schema_of
from mrin.config.typed_yaml import read_typed
from mrin.errors import InputError
from mrin.game.definition import MAX_WINDOW_VALUES, Game, Tile
from mrin.text import fold, read_lines

MAX_GAME_BYTES = 2**18
MAX_IMAGE_BYTES = 2**16  # every picture of a level holds all the images
_IMAGES = {"image/png", "image/jpeg", "image/gif", "image/svg+xml"}


def read_game(path: Path) -> Game:
    values = read_typed("\n".join(read_lines(path, max_bytes=MAX_GAME_BYTES)), schema_of(Game), path)
    try:
        game = msgspec.convert(values, Game)
    except msgspec.ValidationError as error:
        raise InputError(
            f"this is not a valid game definition: {error}. `mrin init --levels` writes one", path
        ) from None
    tiles = sorted((_completed(tile, path) for tile in game.tiles), key=lambda tile: not tile.suggested)
    game = replace(game, empty=game.empty or " ", tiles=tuple(tiles))
    if problem := problem_with(game):
        raise InputError(problem, path)
    return game


def problem_with(game: Game) -> str | None:
    """What the types of its fields cannot say."""
    names = Counter(fold(tile.name) for tile in game.tiles)
    characters = Counter([game.empty, *(tile.character for tile in game.tiles)])
    for kind, counts in ("name", names), ("character", characters):
        if twice := [each for each in counts if counts[each] > 1]:
            return f"two tiles have the {kind} {twice[0]!r}"
    if not game.actions:
        return "the agent has no tile to add: each has `suggested: false`"
    if min(game.window.width, game.window.height) < 3:
        return "the window must be at least 3 by 3"
    if game.grid.width < game.window.width or game.grid.height < game.window.height:
        return "the grid must be at least as large as the window"
    if prod(game.state_shape) > MAX_WINDOW_VALUES:
        return f"the window's cells times the tiles are over the limit of {MAX_WINDOW_VALUES:,}; use a smaller window"
    if game.jump and not any(tile.solid or tile.platform for tile in game.tiles):
        return "the player has a jump but nothing to stand on: mark some tiles with `solid: true`"
    return None


def _completed(tile: Tile, game_file: Path) -> Tile:
    """The reader of YAML trims text, so a character that was a space arrives empty."""
    image = tile.image and _data_url(game_file.parent / Path(tile.image).expanduser())
    return replace(tile, character=tile.character or " ", image=image)


def _data_url(path: Path) -> str:
    if (kind := mimetypes.guess_type(path)[0]) not in _IMAGES:
        raise InputError("a tile's image must be a .png, .jpg, .gif or .svg file", path)
    if not path.is_file():
        raise InputError("there is no such image", path)
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise InputError(f"a tile's image is over the limit of {MAX_IMAGE_BYTES >> 10} KiB", path)
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
