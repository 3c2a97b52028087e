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
from mrin.attribution.library.inputs import Form, dense
from mrin.attribution.trees import leaves
from mrin.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST = 100  # examples of one list that are shown
_ACROSS = 8  # images in a line
_COLUMNS, _WIDTH, _LINES = 8, 90, 8  # in a figure: of a row's values; a text's characters in a line, and its lines
_VALUES = 1000  # the most columns of a row, or numbers of an array, that are shown anywhere
_HEADS = {"color": "dimgray"}
_SUSPECT = "#b3261e"
_LEGEND = "Red: the label looks wrong, and the likelier one is in brackets."

_SCROLLING = '<div style="max-height:12em;overflow-y:auto;text-align:left">{}</div>'
_CHARACTER = 0.0755  # the width of one, in inches

Word = tuple[str, str]  # a text, and the colour behind it if it has one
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
        return text_of(self.label) + ("" if self.suggested is None else f" ({text_of(self.suggested)}?)")


class TrainingInputs(NamedTuple):
    """A run that was loaded without them has none."""

    data: Data | None
    examples: int
    shown: Any = None  # in place of the data, as a user's `show`

    def contents(self, rows: list[int], show: Any, marked: dict[int, tuple[Batch, Parts]]) -> list[Content]:
        """The examples that are `marked` have their parts highlighted, where those fit what is shown."""
        show = self.shown if show is None else show
        if show is not None and (count := show.shape[0] if hasattr(show, "shape") else len(show)) != self.examples:
            raise InputError(f"there are {self.examples} examples, but show has {count}")
        given = [None if show is None else dense(getattr(show, "iloc", show)[row]) for row in rows]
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
        texts = {str(name): text_of(each) for name, each in list(value.items())[:_VALUES]}
        return texts | ({"…": ""} if len(value) > _VALUES else {})
    image = _image(np.asarray(value))
    return {"x": text_of(value)} if image is None else image


def figure(sections: dict[str, list[Card]], note: str = "") -> "Figure":
    import matplotlib.pyplot as plt

    with plt.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):
        drawn = plt.figure(layout="constrained")
        pictures = any(isinstance(card.content, np.ndarray) for cards in sections.values() for card in cards)
        (_draw_images if pictures else _draw_table)(drawn, sections)
        if notes := _notes(sections, note):
            drawn.set_figheight(drawn.get_figheight() + 0.15 * len(notes))
            drawn.set_figwidth(max(drawn.get_figwidth(), 4.3))
            drawn.supxlabel("\n".join(notes), color=_SUSPECT, size=8)
    return drawn


def html(sections: dict[str, list[Card]], note: str = "") -> str:
    columns = _columns(sections)
    lines = ["<tr><th></th>" + "".join(f"<th>{escape(name)}</th>" for name in columns) + "</tr>"]
    for title, cards in sections.items():
        lines.append(f'<tr><th colspan="{len(columns) + 1}" style="text-align:left">{escape(title)}</th></tr>')
        for card in cards:
            texts = {name: escape(text) for name, text in card.cells().items()}
            texts |= {"x": card.content.html()} if isinstance(card.content, Highlighted) else {}
            cells = [_thumbnail(card.content), *(texts.get(name, "") for name in columns)]
            style = "" if card.suggested is None else f' style="color:{_SUSPECT}"'
            lines.append(f"<tr{style}>" + "".join(f"<td>{_SCROLLING.format(cell)}</td>" for cell in cells) + "</tr>")
    return f"<table>{''.join(lines)}</table>" + "".join(f"<p>{note}</p>" for note in _notes(sections, note))


def _notes(sections: dict[str, list[Card]], note: str) -> list[str]:
    has_suspects = any(card.suggested is not None for cards in sections.values() for card in cards)
    return [_LEGEND] * has_suspects + [note] * bool(note)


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
    """In a font of fixed width, so that columns line up whatever they hold. A long text goes on in further lines."""
    columns = _columns(sections)
    columns = columns if len(columns) <= _COLUMNS + 3 else [*columns[: _COLUMNS + 3], "…"]
    rows: list[tuple[str, list[list[list[Word]]], dict[str, str]]] = [
        ("", [[[(each, "")]] for each in columns], _HEADS)
    ]
    for title, cards in sections.items():
        for at, card in enumerate(cards):
            cells = [_wrapped(card, name) for name in columns]
            rows.append((title * (not at), cells, {} if card.suggested is None else {"color": _SUSPECT}))
    widths = [
        max(len(" ".join(word for word, _ in line)) for cell in column for line in cell)
        for column in zip(*(cells for _, cells, _ in rows), strict=True)
    ]
    starts, down = np.cumsum([0, *widths]) + 2 * np.arange(len(widths) + 1), 1
    pieces: list[tuple[int, int, str, dict[str, Any]]] = []
    for title, cells, style in rows:
        pieces += [(0, down, title, {"weight": "bold"})] * bool(title)
        down += bool(title)
        for start, cell in zip(starts, cells, strict=False):
            for line, words in enumerate(cell, down):
                across = start
                for word, colour in words:
                    ground = {"bbox": {"facecolor": colour, "linewidth": 0, "pad": 1}} if colour else {}
                    pieces.append((across, line, word, style | ground))
                    across += len(word) + 1
        down += max(map(len, cells))
    drawn.set_size_inches(
        max(4.3, 0.3 + 1.07 * _CHARACTER * max(each[0] + len(each[2]) for each in pieces)), 0.22 * (down + 1)
    )
    for across, line, text, own in pieces:
        place = (0.1 + across * _CHARACTER) / drawn.get_figwidth(), 1 - line / (down + 1)
        drawn.text(*place, text, family="monospace", va="center", **own)


def _wrapped(card: Card, column: str) -> list[list[Word]]:
    """The lines of a cell. Of too many tokens, those around the strongest are shown."""
    if column != "x" or not isinstance(card.content, Highlighted):
        lines = textwrap.wrap(
            card.cells().get(column, "")[: 2 * _WIDTH * _LINES], _WIDTH, max_lines=_LINES, placeholder=" …"
        )
        return [[(each, "")] for each in lines or [""]]
    words, colours, strongest = card.content
    places = np.cumsum([len(each) + 1 for each in words]) // _WIDTH
    first = max(0, min(places[strongest] - _LINES // 2, places[-1] + 1 - _LINES))
    return [
        [(words[at], colours[at]) for at in np.flatnonzero(places == line)]
        + [("…", "")] * bool(line == first + _LINES - 1 < places[-1])
        for line in range(first, min(first + _LINES, places[-1] + 1))
    ]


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
    return f'<img src="{image_address(content, 128)}" alt="" style="height:56px;image-rendering:pixelated">'


def image_address(image: np.ndarray, side: int) -> str:
    """A data URL, with at most so many pixels on a `side`."""
    from matplotlib.image import imsave

    step, file = -(-max(image.shape[:2]) // side), io.BytesIO()
    colours = image[::step, ::step] if image.ndim == 3 else np.repeat(1 - image[::step, ::step, None], 3, axis=-1)
    imsave(file, colours, format="png", metadata={"Software": ""})
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def text_of(value: Any) -> str:
    """A text in full, or the values of an array."""
    values: Sequence[Any] = np.ravel(value)[:_VALUES].tolist() + ["…"] * (np.size(value) > _VALUES)
    words = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in values]
    return " ".join(f"{each:.6g}" if isinstance(each, float) else str(each) for each in words)
