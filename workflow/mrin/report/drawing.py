"""Levels as standalone SVG pictures. The look is in game/art.py; this only positions it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from html import escape
from math import ceil

from mrin.game.definition import current_game
from mrin.levels.level import Box, Object, corner, start_at, window_at
from mrin.report.pages import sprite_sheet
from mrin.report.wording import one_line

CELL = 16  # the sheet's units, and a cell's largest size in pixels
BLEED = 4  # units around a level, for the outlines at its edge
MARGIN = 18  # this and the rest: pixels
MAX_FIGURE_WIDTH = 1200
MIN_FIGURE_WIDTH = 480
ICON = 22
MAX_ROW_HEIGHT = 560
STRIP, TOWER = 125, 50  # the most columns and rows of a level in one piece
_TITLE_ROOM = 440
LETTER_WIDTH = 0.6  # of the font's size; generous, as the viewer picks the font


@dataclass(frozen=True)
class Panel:
    """The cells of a level from the cell `start`, by default a window of them, with marks. Positions are its own."""

    objects: Collection[Object]
    _: KW_ONLY
    start: int = 0
    width: int = field(default_factory=lambda: current_game().window.width)
    height: int = field(default_factory=lambda: current_game().window.height)
    title: str = ""
    subtitle: str = ""
    added: Collection[Object] = ()  # drawn whether or not they are among `objects`
    removed: Collection[Object] = ()  # likewise
    selected: Object | None = None
    patches: Collection[Sequence[int]] = ()  # the bottom-left (x, y) of each
    patch_size: int = 3
    frame: int | None = None  # the start of the agent's window

    @property
    def area(self) -> Box:
        return Box(*corner(self.start), self.width, self.height)

    def visible(self, objects: Iterable[Object]) -> list[Object]:
        """Those that reach into the panel, each once, in the order of drawing."""
        x, y, width, height = self.area
        shown = {o for o in objects if x - o.sprite.width < o.x < x + width and y - o.sprite.height < o.y < y + height}
        return sorted(shown, key=lambda o: (o.sprite.layer == "functional", o.y, o.x, o.name))

    def strips(self) -> list[list["Panel"]]:
        """A large level in rows of equal parts, the first with the titles. levels.js does the same.

        The parts of a wide level go one below another, and those of a tall and narrow one side by side.
        """
        (x, y), is_tower = corner(self.start), self.height > 2 * self.width
        size, most = (self.height, TOWER) if is_tower else (self.width, STRIP)
        each = ceil(size / ceil(size / most))
        parts = [
            replace(self, start=start_at(x, y + at), height=each)
            if is_tower
            else replace(self, start=self.start + at, width=each)
            for at in (min(first, size - each) for first in range(0, size, each))
        ]
        parts[1:] = [replace(part, title="", subtitle="") for part in parts[1:]]
        return [parts] if is_tower else [[part] for part in parts]

    def marks(self) -> dict[str, list[Box]]:
        """The boxes of each kind of mark, lowest kind first."""
        return {
            "patch": [Box(x, y, self.patch_size, self.patch_size) for x, y in self.patches],
            "frame": [] if self.frame is None else [window_at(self.frame)],
            "removed": [_box(o) for o in self.visible(self.removed)],
            "added": [_box(o) for o in self.visible(self.added)],
            "selected": [_box(o) for o in self.visible([self.selected] if self.selected else [])],
        }


def draw_figure(
    rows: Sequence[Sequence[Panel]],
    *,
    title: str = "",
    legend: bool = True,
    labels: Mapping[str, str] | None = None,
) -> str:
    """Rows of panels as an SVG document. `labels` rewords the legend's marks: `{"added": "Suggested"}`."""
    natural = max(
        sum(max(panel.width * CELL, _TITLE_ROOM * bool(panel.title)) + _gap() for panel in row) + MARGIN for row in rows
    )
    width = min(max(natural, MIN_FIGURE_WIDTH), MAX_FIGURE_WIDTH)
    room = width - MARGIN - _gap()
    blocks = [(_text(title, 0, 16, size=18, room=room, bold=True), 20.0)] if title else []
    blocks += [_row(row, room) for row in rows]
    if legend:
        panels = [panel for row in rows for panel in row]
        marks = [kind for kind in _mark_labels() if any(panel.marks()[kind] for panel in panels)]
        names = {o.name for p in panels for o in p.visible([*p.objects, *p.added, *p.removed])}
        blocks.append(_legend(names, marks, labels or {}, room))
    return _document(blocks, width, title or rows[0][0].title or "A level")


def _document(blocks: Iterable[tuple[str, float]], width: int, title: str) -> str:
    """Stack blocks, each a drawing and its height."""
    body, top = [], float(MARGIN)
    for drawing, height in blocks:
        body.append(_moved(drawing, _gap(), top))
        top += height + MARGIN * 2 / 3
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top:.0f}" role="img" '
        f'viewBox="0 0 {width} {top:.0f}" font-family="DejaVu Sans, Helvetica, Arial, sans-serif">'
        f"<title>{_escaped(title)}</title>\n<defs>{sprite_sheet()}</defs>\n"
        f'<rect width="100%" height="100%" rx="8" fill="#fff"/>\n{"".join(body)}</svg>\n'
    )


def _row(panels: Sequence[Panel], room: int) -> tuple[str, float]:
    """Panels side by side, at one scale."""
    rows = max(panel.height for panel in panels)
    cell = min(CELL, MAX_ROW_HEIGHT / rows, (room - _gap() * (len(panels) - 1)) / sum(panel.width for panel in panels))
    # Narrow panels stand further apart, to leave room for their titles.
    least = room / len(panels) - _gap() if all(panel.title for panel in panels) else 0
    spread = max(panel.width for panel in panels) * cell <= least
    top = 22 * any(panel.title for panel in panels) + 18 * any(panel.subtitle for panel in panels)
    parts, left = [], 0.0
    for at, panel in enumerate(panels):
        taken = min(least, max(panel.width * cell, _TITLE_ROOM)) if spread else panel.width * cell
        text_room = taken if any(each.title for each in panels[at + 1 :]) else room - left
        drawing = (
            _text(panel.title, 0, 13, size=14, room=text_room, bold=True)
            + _text(panel.subtitle, 0, top - 9, size=12, room=text_room)
            + f'<g transform="translate(0 {top}) scale({cell / CELL:g})">{_level(panel)}</g>'
            + _moved(_numbers(panel, cell), 0, top + panel.height * cell)
        )
        parts.append(_moved(drawing, left, 0))
        left += taken + _gap()
    return "".join(parts), top + rows * cell + 18


def _gap() -> int:
    """Between panels. It holds the rows' numbers, in a game that scrolls vertically."""
    return MARGIN * (2 if current_game().scrolls[1] else 1)


def _level(panel: Panel) -> str:
    """A panel's sky, sprites and marks in the sheet's units, with its top left at the origin."""
    removed, marks = panel.visible(panel.removed), panel.marks()
    present = panel.visible({*panel.objects}.difference(removed).union(panel.added))
    art = (
        _use("level-sky", panel.area)
        + "".join(map(_sprite, present))
        + f'<g class="level-removed">{"".join(map(_sprite, removed))}</g>'
    )
    outlines = "".join(_marks(kind, boxes) for kind, boxes in marks.items())
    return _clipped(art, panel, 0) + _clipped(outlines, panel, BLEED)


def _clipped(drawing: str, panel: Panel, bleed: int) -> str:
    width, height = panel.width * CELL + 2 * bleed, panel.height * CELL + 2 * bleed
    x, y = corner(panel.start)
    return (
        f'<svg x="{-bleed}" y="{-bleed}" width="{width}" height="{height}" '
        f'viewBox="{x * CELL - bleed} {-(y + panel.height) * CELL - bleed} {width} {height}">{drawing}</svg>'
    )


def _marks(kind: str, boxes: Sequence[Box]) -> str:
    marks = "".join(_use(f"mark-{kind}", box) for box in boxes)
    if kind != "patch":
        return marks
    # The fills hide every edge but the outermost, so overlapping patches read as one region.
    return f'<g class="level-patches">{"".join(_use("mark-patch-edge", box) for box in boxes)}{marks}</g>'


def _numbers(panel: Panel, cell: float) -> str:
    step = next((step for step in (5, 10, 20, 50, 100) if step * cell >= 45), 200)
    parts = []
    left, bottom = corner(panel.start)
    for row in range(bottom + -bottom % step, bottom + panel.height, step) if _gap() > MARGIN else ():
        y = (bottom - row - 0.5) * cell
        parts.append(f'<text class="level-number" x="-14" y="{y + 4:g}" font-size="11">{row}</text>')
    for column in range(left + -left % step, left + panel.width, step):
        x = (column - left + 0.5) * cell
        parts.append(f'<path class="level-tick" d="M{x:g} 1v4"/>')
        parts.append(f'<text class="level-number" x="{x:g}" y="16" font-size="11">{column}</text>')
    return "".join(parts)


def _mark_labels() -> dict[str, str]:
    return dict(re.findall(r'id="mark-(\w+)"[^>]* data-label="([^"]+)"', str(sprite_sheet())))


def _legend(names: Collection[str], marks: Sequence[str], labels: Mapping[str, str], room: int) -> tuple[str, float]:
    """Icons and their names, flowed into lines."""
    labels = {**_mark_labels(), **labels}
    entries = [(_icon(_marks(kind, [Box(0, 0, 1, 1)]), 1, 1), labels[kind]) for kind in marks]
    entries += [
        (_icon(_sprite(Object(sprite.name, 0, 0)), sprite.width, sprite.height), sprite.name)
        for sprite in current_game().sprites
        if sprite.name in names
    ]
    parts, left, top = [], 0.0, 0
    for icon, label in entries:
        width = ICON + 12 + len(label) * 12 * LETTER_WIDTH
        if left and left + width > room:
            left, top = 0, top + ICON + 6
        parts.append(_moved(icon + _text(label, ICON + 4, 15, size=12, room=room - ICON), left, top))
        left += width + 8
    return "".join(parts), top + ICON


def _icon(drawing: str, width: int, height: int) -> str:
    """A drawing anchored at cell (0, 0), fitted to a small square. A very tall one shows only its top."""
    shown = min(height, width + 2)
    view = f"-3 {-height * CELL - 3} {width * CELL + 6} {shown * CELL + 6}"
    return f'<svg width="{ICON}" height="{ICON}" viewBox="{view}">{drawing}</svg>'


def _box(placed: Object) -> Box:
    return Box(placed.x, placed.y, placed.sprite.width, placed.sprite.height)


def _sprite(placed: Object) -> str:
    return _use(f"sprite-{placed.sprite.channel}", _box(placed))


def _use(symbol: str, box: Box) -> str:
    x, y, width, height = (int(cells) * CELL for cells in box)
    return f'<use href="#{symbol}" x="{x}" y="{-y - height}" width="{width}" height="{height}"/>'


def _moved(drawing: str, x: float, y: float) -> str:
    return f'<g transform="translate({x:g} {y:g})">{drawing}</g>\n'


def _text(text: str, x: float, y: float, *, size: int, room: float, bold: bool = False) -> str:
    """One line, cut short if it would not fit in `room` pixels."""
    letters = max(2, int(room / (size * LETTER_WIDTH * (1.1 if bold else 1))))
    line = text if len(text) <= letters else text[: letters - 1] + "…"
    look = 'fill="#1d2733" font-weight="600"' if bold else 'fill="#566373"'
    return f'<text x="{x:g}" y="{y:g}" font-size="{size}" {look}>{_escaped(line)}</text>' if text else ""


def _escaped(text: str) -> str:
    return escape(one_line(text))
