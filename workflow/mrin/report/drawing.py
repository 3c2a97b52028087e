"""Levels as standalone SVG pictures. The look is in `resources/sprites.svg`; this only positions it."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from html import escape
from math import ceil

from mrin.levels.level import Object
from mrin.levels.sprites import HEIGHT, SPRITES, WINDOW
from mrin.report.pages import sprite_sheet
from mrin.report.wording import one_line

CELL = 16  # the sheet's units, and a cell's largest size in pixels
BLEED = 4  # units around a level, for the outlines at its edge
MARGIN = 18  # this and the rest: pixels
MAX_FIGURE_WIDTH = 1200
MIN_FIGURE_WIDTH = 480
ICON = 22
STRIP = 125  # the most columns of a level in one line
LETTER_WIDTH = 0.6  # of the font's size; generous, as the viewer picks the font

Box = tuple[int, int, int, int]  # x, y, width and height in cells


@dataclass(frozen=True)
class Panel:
    """The `width` columns of a level from column `start`, with marks. All positions are the level's own."""

    objects: Collection[Object]
    _: KW_ONLY
    start: int = 0
    width: int = WINDOW
    title: str = ""
    subtitle: str = ""
    added: Collection[Object] = ()  # drawn whether or not they are among `objects`
    removed: Collection[Object] = ()  # likewise
    selected: Object | None = None
    patches: Collection[Sequence[int]] = ()  # the bottom-left (x, y) of each
    patch_size: int = 3
    frame: int | None = None  # the first column of the agent's window

    def visible(self, objects: Iterable[Object]) -> list[Object]:
        """Those that reach into the panel, each once, in the order of drawing."""
        shown = {o for o in objects if self.start - o.sprite.width < o.x < self.start + self.width}
        return sorted(shown, key=lambda o: (o.sprite.layer == "functional", o.y, o.x, o.name))

    def strips(self) -> list["Panel"]:
        """A wide level as equal parts to show one below another, the first with the titles. levels.js does the same."""
        width = ceil(self.width / ceil(self.width / STRIP))
        first, *rest = (min(start, self.width - width) + self.start for start in range(0, self.width, width))
        return [replace(self, start=first, width=width)] + [
            replace(self, start=start, width=width, title="", subtitle="") for start in rest
        ]

    def marks(self) -> dict[str, list[Box]]:
        """The boxes of each kind of mark, lowest kind first."""
        return {
            "patch": [(x, y, self.patch_size, self.patch_size) for x, y in self.patches],
            "frame": [] if self.frame is None else [(self.frame, 0, WINDOW, HEIGHT)],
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
    natural = max(sum(panel.width * CELL + MARGIN for panel in row) + MARGIN for row in rows)
    width = min(max(natural, MIN_FIGURE_WIDTH), MAX_FIGURE_WIDTH)
    blocks = [(_text(title, 0, 16, size=18, room=width - 2 * MARGIN, bold=True), 20.0)] if title else []
    blocks += [_row(row, width - 2 * MARGIN) for row in rows]
    if legend:
        panels = [panel for row in rows for panel in row]
        marks = [kind for kind in _mark_labels() if any(panel.marks()[kind] for panel in panels)]
        names = {o.name for p in panels for o in p.visible([*p.objects, *p.added, *p.removed])}
        blocks.append(_legend(names, marks, labels or {}, width - 2 * MARGIN))
    return _document(blocks, width, title or rows[0][0].title or "A level")


def _document(blocks: Iterable[tuple[str, float]], width: int, title: str) -> str:
    """Stack blocks, each a drawing and its height."""
    body, top = [], float(MARGIN)
    for drawing, height in blocks:
        body.append(_moved(drawing, MARGIN, top))
        top += height + MARGIN * 2 / 3
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top:.0f}" role="img" '
        f'viewBox="0 0 {width} {top:.0f}" font-family="DejaVu Sans, Helvetica, Arial, sans-serif">'
        f"<title>{_escaped(title)}</title>\n<defs>{sprite_sheet()}</defs>\n"
        f'<rect width="100%" height="100%" rx="8" fill="#fff"/>\n{"".join(body)}</svg>\n'
    )


def _row(panels: Sequence[Panel], room: int) -> tuple[str, float]:
    """Panels side by side, at one scale."""
    cell = min(CELL, (room - MARGIN * (len(panels) - 1)) / sum(panel.width for panel in panels))
    top = 22 * any(panel.title for panel in panels) + 18 * any(panel.subtitle for panel in panels)
    parts, left = [], 0.0
    for panel in panels:
        text_room = room - left if panel is panels[-1] else panel.width * cell
        drawing = (
            _text(panel.title, 0, 13, size=14, room=text_room, bold=True)
            + _text(panel.subtitle, 0, top - 9, size=12, room=text_room)
            + f'<g transform="translate(0 {top}) scale({cell / CELL:g})">{_level(panel)}</g>'
            + _moved(_numbers(panel, cell), 0, top + HEIGHT * cell)
        )
        parts.append(_moved(drawing, left, 0))
        left += panel.width * cell + MARGIN
    return "".join(parts), top + HEIGHT * cell + 18


def _level(panel: Panel) -> str:
    """A panel's sky, sprites and marks in the sheet's units, with its top left at the origin."""
    removed, marks = panel.visible(panel.removed), panel.marks()
    present = panel.visible({*panel.objects}.difference(removed).union(panel.added))
    art = (
        _use("level-sky", (panel.start, 0, panel.width, HEIGHT))
        + "".join(map(_sprite, present))
        + f'<g class="level-removed">{"".join(map(_sprite, removed))}</g>'
    )
    outlines = "".join(_marks(kind, boxes) for kind, boxes in marks.items())
    return _clipped(art, panel, 0) + _clipped(outlines, panel, BLEED)


def _clipped(drawing: str, panel: Panel, bleed: int) -> str:
    width, height = panel.width * CELL + 2 * bleed, HEIGHT * CELL + 2 * bleed
    return (
        f'<svg x="{-bleed}" y="{-bleed}" width="{width}" height="{height}" '
        f'viewBox="{panel.start * CELL - bleed} {-bleed} {width} {height}">{drawing}</svg>'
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
    for column in range(panel.start + -panel.start % step, panel.start + panel.width, step):
        x = (column - panel.start + 0.5) * cell
        parts.append(f'<path class="level-tick" d="M{x:g} 1v4"/>')
        parts.append(f'<text class="level-number" x="{x:g}" y="16" font-size="11">{column}</text>')
    return "".join(parts)


def _mark_labels() -> dict[str, str]:
    return dict(re.findall(r'id="mark-(\w+)"[^>]* data-label="([^"]+)"', str(sprite_sheet())))


def _legend(names: Collection[str], marks: Sequence[str], labels: Mapping[str, str], room: int) -> tuple[str, float]:
    """Icons and their names, flowed into lines."""
    labels = {**_mark_labels(), **labels}
    entries = [(_icon(_marks(kind, [(0, 0, 1, 1)]), 1, 1), labels[kind]) for kind in marks]
    entries += [
        (_icon(_sprite(Object(sprite.name, 0, 0)), sprite.width, sprite.height), sprite.name)
        for sprite in SPRITES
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
    view = f"-3 {(HEIGHT - height) * CELL - 3} {width * CELL + 6} {shown * CELL + 6}"
    return f'<svg width="{ICON}" height="{ICON}" viewBox="{view}">{drawing}</svg>'


def _box(placed: Object) -> Box:
    return placed.x, placed.y, placed.sprite.width, placed.sprite.height


def _sprite(placed: Object) -> str:
    return _use(f"sprite-{placed.sprite.channel}", _box(placed))


def _use(symbol: str, box: Box) -> str:
    x, y, width, height = (int(cells) * CELL for cells in box)
    return f'<use href="#{symbol}" x="{x}" y="{HEIGHT * CELL - y - height}" width="{width}" height="{height}"/>'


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
