"""A game's tiles as SVG symbols, each named for its channel. A cell is 16 units."""

from html import escape

from mrin.game.definition import Game, Shape, Tile
from mrin.paths import RESOURCES

_INK = "#27303f"
_BLOCK = '<path d="M.5.5h15v15H.5Z"/>'
# Each is filled with the tile's colour, which is also `currentColor`.
_SHAPES: dict[Shape, str] = {
    "letter": _BLOCK,
    "block": _BLOCK + '<path d="M3 13V3h10" fill="none" stroke="#fff" opacity=".35"/>',
    "bricks": _BLOCK + '<path d="M.5 8h15M8 .5V8M4 8v7.5M12 8v7.5" fill="none" opacity=".55"/>',
    "platform": '<path d="M.5.5h15v5H.5Z"/><path d="M3 5.5L8 10l5-4.5" fill="none"/>',
    "ladder": '<path d="M3 0v16M13 0v16M3 4h10M3 12h10" stroke="currentColor" stroke-width="2" stroke-linecap="butt"/>',
    "rope": '<path d="M0 3h16" stroke="currentColor" stroke-width="2" stroke-linecap="butt"/>',
    "item": '<path d="M8 1.5L13.5 8 8 14.5 2.5 8Z"/>',
    "enemy": '<path d="M2 15.5V8a6 6.5 0 0 1 12 0v7.5l-3-2-3 2-3-2Z"/>'
    '<path d="M6 7v1M10 7v1" stroke="#fff" stroke-width="2"/>',
    "player": '<circle cx="8" cy="4" r="3"/><path d="M3 15.5Q3 8 8 8t5 7.5Z"/>',
    "door": '<path d="M2.5 15.5V.5h11v15Z"/><path d="M10.5 8h.1" stroke="#fff" stroke-width="2.5"/>',
    "spikes": '<path d="M.5 15.5V10L3 1l2.5 9L8 1l2.5 9L13 1l2.5 9v5.5Z"/>',
}


def sprite_sheet(game: Game) -> str:
    """An <svg> with a symbol for each of its tiles, and for each mark that a picture can have."""
    marks = (RESOURCES / "marks.svg").read_text(encoding="utf-8")
    if game.is_mario:
        symbols = (RESOURCES / "mario.svg").read_text(encoding="utf-8").partition(">")[2].rpartition("</svg>")[0]
    else:
        symbols = "".join(_symbol(channel, tile) for channel, tile in enumerate(game.tiles))
    return marks.replace("</svg>", f"{symbols}</svg>")


def _symbol(channel: int, tile: Tile) -> str:
    colour = tile.colour or "#c9d1db"
    if tile.image and tile.image.startswith("data:image/"):
        look = 'width="16" height="16" preserveAspectRatio="none" image-rendering="optimizeSpeed"'
        drawing = f'<image href="{escape(tile.image)}" {look} style="image-rendering:pixelated"/>'
    else:
        drawing = f'<g class="sprite-solid" fill="{colour}" color="{colour}">{_SHAPES[tile.shape]}</g>'
        drawing += _letter(tile.character, colour) * (tile.shape == "letter")
    return f'<symbol id="sprite-{channel}" viewBox="0 0 16 16" preserveAspectRatio="none">{drawing}</symbol>\n'


def _letter(character: str, background: str) -> str:
    red, green, blue = bytes.fromhex(background[1:])
    ink = _INK if 0.3 * red + 0.59 * green + 0.11 * blue > 120 else "#fff"
    text = "".join(filter(str.isprintable, character))[-3:]
    size = 12 if len(text) < 2 else 21 // len(text)
    return (
        f'<text x="8" y="{8 + 0.36 * size:g}" font-size="{size}" font-weight="600" text-anchor="middle" '
        f'fill="{ink}">{escape(text)}</text>'
    )
