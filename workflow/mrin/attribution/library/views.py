"""Training examples as a figure or as a notebook's HTML: images, texts or rows of a table."""

import base64
import io
import textwrap
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.highlights import Highlighted, highlighted, tinted
from mrin.attribution.library.influence import Parts
from mrin.attribution.library.inputs import Form
from mrin.attribution.trees import leaves
from mrin.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST = 40  # examples of one list that are shown
_ACROSS = 8  # images in a line
_COLUMNS = 8  # of a row's values
_SUSPECT = "#b3261e"
_LEGEND = "Red: the label looks wrong, and the likelier one is in brackets."

_CHARACTER = 0.0755  # the width of one, in inches

Content = np.ndarray | dict[str, str] | Highlighted | None  # an image, texts by column, or tokens


class Card(NamedTuple):
    content: Content
    id: str = ""  # the query has none, nor what follows
    score: float | None = None
    label: Any = None
    suggested: Any = None  # only where the label looks wrong

    def cells(self) -> dict[str, str]:
        own = {} if self.score is None else {"id": self.id, "score": f"{self.score:+.3g}"}
        own |= {} if self.label is None else {"label": self.verdict()}
        values = self.content if isinstance(self.content, dict) else {}
        values = {"x": " ".join(self.content.words)} if isinstance(self.content, Highlighted) else values
        return own | {f"{name} (x)" if name in ("id", "score", "label") else name: values[name] for name in values}

    def verdict(self) -> str:
        return _text(self.label) + ("" if self.suggested is None else f" ({_text(self.suggested)}?)")


class TrainingInputs(NamedTuple):
    """A run that was loaded without them has none."""

    data: Data | None
    examples: int

    def contents(self, rows: list[int], show: Any, marked: dict[int, tuple[Batch, Parts]]) -> list[Content]:
        """The examples that are `marked` have their parts highlighted, where those fit what is shown."""
        if show is not None and len(show) != self.examples:
            raise InputError(f"there are {self.examples} training examples, but show has {len(show)}")
        given = [None if show is None else getattr(show, "iloc", show)[row] for row in rows]
        if self.data is None or not rows:
            return [None if show is None else as_content(each) for each in given]
        if marked:
            return [_with_parts(self.data.form, each, *marked[row]) for row, each in zip(rows, given, strict=True)]
        if show is not None:
            return list(map(as_content, given))
        return [input_content(self.data.form, each.x) for each in self.data.examples(rows)]


def _with_parts(form: Form, given: Any, example: Batch, parts: Parts) -> Content:
    """Tokens are shown as they are `given`, or else by their labels, or else by their inputs."""
    plain = input_content(form, example.x) if given is None else as_content(given)
    marks = max(parts.values(), key=np.size)
    if marks.ndim > 1 and isinstance(plain, np.ndarray):
        return tinted(plain, marks)
    sources = [given] if given is not None else [each[0] for each in leaves((example.y, example.x))]
    return highlighted(sources, marks) or plain


def input_content(form: Form, example: Any) -> Content:
    """A batch of one: its first image if it has one, or else all its values."""
    named: dict[str, Any] = {}
    for field, (values,) in zip(form.fields, form.split(example), strict=True):
        if (image := _image(values)) is not None:
            return image
        named |= dict(zip(field.columns, np.ravel(values), strict=True)) if field.columns else {field.name: values}
    return as_content(named)


def as_content(value: Any) -> Content:
    if isinstance(value, pd.DataFrame):
        value = value.iloc[0]
    if isinstance(value, Mapping | pd.Series):
        texts = {str(name): _text(each) for name, each in list(value.items())[:_COLUMNS]}
        return texts | ({"…": ""} if len(value) > _COLUMNS else {})
    image = _image(np.asarray(value))
    return {"x": _text(value)} if image is None else image


def figure(sections: dict[str, list[Card]]) -> "Figure":
    import matplotlib.pyplot as plt

    with plt.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        drawn = plt.figure(layout="constrained")
        pictures = any(isinstance(card.content, np.ndarray) for cards in sections.values() for card in cards)
        (_draw_images if pictures else _draw_table)(drawn, sections)
        if _has_suspects(sections):
            drawn.supxlabel(_LEGEND, color=_SUSPECT, size=8)
    return drawn


def html(sections: dict[str, list[Card]], more: int) -> str:
    """`more` is how many examples are left out."""
    columns = _columns(sections)
    lines = ["<tr><th></th>" + "".join(f"<th>{escape(name)}</th>" for name in columns) + "</tr>"]
    for title, cards in sections.items():
        lines.append(f'<tr><th colspan="{len(columns) + 1}" style="text-align:left">{escape(title)}</th></tr>')
        for card in cards:
            texts = {name: escape(text) for name, text in card.cells().items()}
            texts |= {"x": card.content.html()} if isinstance(card.content, Highlighted) else {}
            cells = [_thumbnail(card.content), *(texts.get(name, "") for name in columns)]
            style = "" if card.suggested is None else f' style="color:{_SUSPECT}"'
            lines.append(f"<tr{style}>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>")
    notes = [f"And {more:,} more."] * bool(more) + [_LEGEND] * _has_suspects(sections)
    return f"<table>{''.join(lines)}</table>" + "".join(f"<p>{note}</p>" for note in notes)


def _has_suspects(sections: dict[str, list[Card]]) -> bool:
    return any(card.suggested is not None for cards in sections.values() for card in cards)


def _draw_images(drawn: "Figure", sections: dict[str, list[Card]]) -> None:
    """A lone first card, the query, stands to the left of the others."""
    (first, asked), *rest = sections.items()
    beside = bool(rest)
    sections = dict(rest) if beside else sections
    across = min(_ACROSS, max(map(len, sections.values())))
    lines = [-(-len(cards) // across) for cards in sections.values()]
    drawn.set_size_inches(max(1.15 * across, 3.5) + 1.8 * beside, 1.45 * sum(lines) + 0.3 * len(lines) + 0.2)
    area: Any = drawn
    if beside:
        left, area = area.subfigures(1, 2, width_ratios=[1.8, max(1.15 * across, 3.5)])
        _draw_card(left.subplots(), asked[0]).set_title(first, weight="bold", size=10)
    panels = area.subfigures(len(lines), height_ratios=[each + 0.2 for each in lines], squeeze=False)[:, 0]
    for panel, down, (title, cards) in zip(panels, lines, sections.items(), strict=True):
        panel.suptitle(title, weight="bold", size=10)
        grid = panel.add_gridspec(down, across)
        for at, card in enumerate(cards):
            _draw_card(panel.add_subplot(grid[at]), card)


def _draw_card(axes: Any, card: Card) -> Any:
    axes.set(
        xticks=[], yticks=[], anchor="C" if card.score is None else "N", frame_on=isinstance(card.content, np.ndarray)
    )
    if isinstance(card.content, np.ndarray):
        axes.imshow(card.content, cmap="gray_r", vmin=0, vmax=1)
    if card.score is not None:
        name, colour = (
            card.id if len(card.id) <= 9 else f"…{card.id[-8:]}",
            "black" if card.suggested is None else _SUSPECT,
        )
        label = "" if card.label is None else f"\nlabel {textwrap.shorten(card.verdict(), 14, placeholder='…')}"
        axes.set_xlabel(f"{name}: {card.score:+.2g}{label}", color=colour, size=8)
        axes.spines[:].set_color(colour)
    return axes


def _draw_table(drawn: "Figure", sections: dict[str, list[Card]]) -> None:
    """In a font of fixed width, so that columns line up whatever they hold."""
    columns = _columns(sections)
    cells = [dict(zip(columns, columns, strict=True)), *(card.cells() for cards in sections.values() for card in cards)]
    widths = {name: max(len(each.get(name, "")) for each in cells) for name in columns}

    def line(cells: dict[str, str]) -> str:
        return "  ".join(cells.get(name, "").ljust(width) for name, width in widths.items())

    lines: list[tuple[str, dict[str, str], Content]] = [(line(cells[0]), {"color": "dimgray"}, None)]
    for title, cards in sections.items():
        lines.append((title, {"weight": "bold"}, None))
        lines += [
            (line(card.cells()), {} if card.suggested is None else {"color": _SUSPECT}, card.content) for card in cards
        ]
    drawn.set_size_inches(0.3 + 1.07 * _CHARACTER * max(len(text) for text, *_ in lines), 0.22 * (len(lines) + 2))
    for at, (text, style, content) in enumerate(lines, 1):
        pieces: list[tuple[int, str, dict[str, Any]]] = [(0, text, style)]
        if isinstance(content, Highlighted):  # each token is a text of its own, on a ground of its colour
            first = sum(widths[name] + 2 for name in columns[: columns.index("x")])
            pieces = [(0, text[:first], style)]
            for word, colour in zip(content.words, content.colours, strict=True):
                pieces.append((first, word, {"bbox": {"facecolor": colour, "linewidth": 0, "pad": 1}}))
                first += len(word) + 1
        for first, piece, own in pieces:
            place = (0.1 + first * _CHARACTER) / drawn.get_figwidth(), 1 - at / (len(lines) + 2)
            drawn.text(*place, piece, family="monospace", va="center", **own)


def _columns(sections: dict[str, list[Card]]) -> list[str]:
    return list(dict.fromkeys(name for cards in [*sections.values()][::-1] for card in cards for name in card.cells()))


def _image(values: np.ndarray) -> np.ndarray | None:
    """Scaled to between 0 and 1, if it has an image's shape."""
    if np.ndim(values) not in (2, 3) or values.dtype.kind not in "biuf":
        return None
    if values.ndim == 3 and values.shape[-1] not in (1, 3) and values.shape[0] in (1, 3):
        values = np.moveaxis(values, 0, -1)
    if values.ndim == 3 and values.shape[-1] != 3:
        values = values.mean(axis=-1)
    values = values.astype(float)
    return (values - values.min()) / (np.ptp(values) or 1) if min(values.shape[:2]) > 1 else None


def _thumbnail(content: Content) -> str:
    if not isinstance(content, np.ndarray):
        return ""
    from matplotlib.image import imsave

    step, file = -(-max(content.shape[:2]) // 128), io.BytesIO()
    imsave(file, content[::step, ::step], vmin=0, vmax=1, cmap="gray_r", format="png")
    source = base64.b64encode(file.getvalue()).decode()
    return f'<img src="data:image/png;base64,{source}" alt="" style="height:56px;image-rendering:pixelated">'


def _text(value: Any) -> str:
    """On one line, cut short."""
    values: Sequence[Any] = np.ravel(value)[:40].tolist()
    words = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in values]
    text = " ".join(" ".join(f"{each:.6g}" if isinstance(each, float) else str(each) for each in words).split())
    return text if len(text) <= 90 else f"{text[:89]}…"
