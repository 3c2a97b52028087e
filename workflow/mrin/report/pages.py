"""Pages as single files that work offline."""

from itertools import cycle
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from mrin import __version__
from mrin.attribution.methods import FITTED
from mrin.game import art
from mrin.game.definition import MAX_SIDE, current_game
from mrin.levels.files import default_format
from mrin.report import wording

FOLDER = Path(__file__).resolve().parent
_COLOURS = dict(zip(FITTED, cycle(["influence", "green", "amber", "sky"]))) | {"mrin": "mrin", "paper": "paper"}


def static(name: str) -> Markup:
    """A file of `static/`, to be inlined as it is."""
    return Markup((FOLDER / "static" / name).read_text(encoding="utf-8"))


def sprite_sheet() -> Markup:
    """The art: an <svg> with a symbol for each sprite and mark."""
    return Markup(art.sprite_sheet(current_game()))


def sprite_table() -> dict[str, object]:
    """What levels.js knows of the game."""
    game = current_game()
    sprites = [
        each._asdict() | {"character": tile.character} for each, tile in zip(game.sprites, game.tiles, strict=True)
    ]
    return {
        "window": game.state_shape[:2],
        "grid": (game.grid.width, game.grid.height),
        "widest": MAX_SIDE,
        "empty": game.empty,
        "format": default_format(),
        "isMario": game.is_mario,
        "sprites": sprites,
    }


def colour_name(method: str) -> str:
    """Its colour in style.css. A variant, such as `mrin_conv2`, has that of its method, and a control is grey."""
    return _COLOURS.get(method) or _COLOURS.get(method.partition("_")[0], "control")


_ENVIRONMENT = Environment(
    loader=FileSystemLoader(FOLDER / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals.update(
    say=wording,
    colour_name=colour_name,
    static=static,
    sprite_sheet=sprite_sheet,
    sprite_table=sprite_table,
    current_game=current_game,
    version=__version__,
)


def render(template: str, **context: object) -> str:
    """Fill in a file of `templates/`. Text is escaped, and a name that `context` lacks is an error."""
    return _ENVIRONMENT.get_template(template).render(context)


def render_file(template: Path, **context: object) -> str:
    """Like `render`, for a template that is kept elsewhere. It may extend those of `templates/`."""
    return _ENVIRONMENT.from_string(template.read_text(encoding="utf-8")).render(context)
