"""The named runs as a figure: a line for each variant, and a panel for each measure."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import ceil

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR, SWAP_WIN_RATE
from mrin.report.charts import PALETTE, method_colour, style
from mrin.report.comparison import Compared, Spread, Variant
from mrin.report.wording import count, method, one_line

_PANELS = (  # title, evaluation and measure
    ("Overlap with\nthe action", EXPLAINABILITY, "overlap"),
    ("Wins on\nactions", EXPLAINABILITY, "win_rate"),
    ("Swap wins\non actions", EXPLAINABILITY, SWAP_WIN_RATE),
    ("Wins on\nlabelling errors", LABELLING_ERROR, "win_rate"),
    ("The agent’s error\n(lower is better)", None, "relative_error"),
    ("The agent’s\ndetail precision", None, "detail_precision"),
)
_LETTERS = 40  # in a line of a label
_APART = 0.52  # lines of text between two methods' marks
_PER_FIGURE = 20  # variants, so that a figure fits on a page
_PANELS_WIDTH, _ABOVE, _BELOW, _LINE, _LETTER = 8.0, 0.8, 0.8, 0.15, 0.072  # inches


def comparison_charts(compared: Compared) -> list[Figure]:
    """One test set. Only runs that met the same examples share a chart, so a run with examples of its own has none."""
    groups, title = compared.alike(), f"Runs on {compared.study} ({compared.origin})"
    if len(groups) == 1:
        return _parts(title, compared)
    numbered = ((at, group) for at, group in enumerate(groups, 1) if group.variants[1:])
    return [part for at, group in numbered for part in _parts(f"{title}, with the examples of set {at}", group)]


def _parts(title: str, compared: Compared) -> list[Figure]:
    """As many as the variants need, all on the same scales."""
    variants = compared.variants
    labels = [_label(each, tag=compared.mixed) for each in variants]
    left = 0.25 + _LETTER * max(len(line) for lines in labels for line in lines)
    size = ceil(len(variants) / ceil(len(variants) / _PER_FIGURE))
    parts = [slice(first, first + size) for first in range(0, len(variants), size)]
    figures = [
        _chart(title + ", continued" * (part.start > 0), compared, variants[part], labels[part], left) for part in parts
    ]
    for column in zip(*(figure.axes for figure in figures), strict=True):
        limits = [limit for axes in column if _has_marks(axes) for limit in axes.get_xlim()]
        for axes in filter(_has_marks, column):
            axes.set_xlim(min(limits), max(limits))
    return figures


def _has_marks(axes: Axes) -> bool:
    return bool(axes.lines)


def _chart(
    title: str, compared: Compared, variants: Sequence[Variant], labels: Sequence[Sequence[str]], left: float
) -> Figure:
    """The layout is set by hand, since Matplotlib's own is slow with many labels."""
    methods = compared.methods
    shown = [panel for panel in _PANELS if panel[2] != "relative_error" or compared.has_same_targets]
    edges = [
        0.0,
        *accumulate(max(len(lines) + 0.7, _APART * (len(methods) + 1)) for lines in labels),
    ]  # in lines of text
    middles = [(top + bottom) / 2 for top, bottom in pairwise(edges)]
    width, height = left + _PANELS_WIDTH, _ABOVE + _LINE * edges[-1] + _BELOW
    with style():
        figure = Figure(figsize=(width, height))
        figure.set_layout_engine("none")
        place = {"left": left / width, "right": 0.98, "top": 1 - _ABOVE / height, "bottom": _BELOW / height}
        panels = figure.subplots(1, len(shown), gridspec_kw=place | {"wspace": 0.28})
        figure.text(0.01, 1 - 0.08 / height, one_line(title), va="top", size=11, weight="bold")
        for axes, (name, evaluation, measure) in zip(panels, shown, strict=True):
            _frame(axes, name, edges)
            if evaluation:
                for at, scored in enumerate(methods):
                    shift = _APART * (at - (len(methods) - 1) / 2)
                    spreads = [each.score(evaluation, scored, measure) for each in variants]
                    _marks(axes, spreads, [y + shift for y in middles], method_colour(scored))
            else:
                _marks(axes, [each.agent(measure) for each in variants], middles, PALETTE["ink"])
            if not _has_marks(axes):
                axes.set_xticks([])
                axes.text(0.5, 0.5, "no examples", transform=axes.transAxes, ha="center", va="center", size=8)
            elif measure in ("win_rate", SWAP_WIN_RATE):
                axes.set(xlim=(-0.05, 1.05), xticks=[0, 0.5, 1])
                axes.xaxis.set_major_formatter(PercentFormatter(1))
        for lines, y in zip(labels, middles, strict=True):
            at = panels[0].get_yaxis_transform()
            panels[0].text(-0.06, y, "\n".join(lines), transform=at, ha="right", va="center", size=8)
        _legend(figure, methods, seeds=any(each.runs[1:] for each in variants))
    return figure


def _label(variant: Variant, *, tag: bool) -> list[str]:
    """In full, over as many lines as it takes."""
    notes = [count(len(variant.runs), "seed")] * (len(variant.runs) > 1) + ["simulated"] * (tag and variant.simulated)
    settings = variant.swept.replace("training.", "")  # the table beside it has the full names
    lines = textwrap.wrap(one_line(variant.group + f": {settings}" * bool(settings)), _LETTERS, break_on_hyphens=False)
    return lines + [f"({', '.join(notes)})"] * bool(notes)


def _frame(axes: Axes, title: str, edges: Sequence[float]) -> None:
    axes.set_title(title, fontsize=9, fontweight="normal", loc="center")
    axes.set(ylim=(edges[-1], 0), yticks=[])
    axes.margins(x=0.12)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.tick_params(labelsize=8)
    axes.grid(axis="x")
    axes.spines.left.set_visible(False)
    for top, bottom in zip(edges[::2], edges[1::2], strict=False):
        axes.axhspan(top, bottom, color=PALETTE["wash"], linewidth=0, zorder=0)


def _marks(axes: Axes, spreads: Sequence[Spread], rows: Sequence[float], colour: str) -> None:
    placed = [(y, each, each.mean) for y, each in zip(rows, spreads, strict=True) if each.mean is not None]
    intervals = [
        (y, *each.runs[0][1:]) for y, each, _ in placed if len(each.runs) == 1 and each.runs[0].low is not None
    ]
    bands = [(y, mean - each.sd, mean + each.sd) for y, each, mean in placed if each.sd is not None]
    seeds = [(run.value, y) for y, each, _ in placed if each.runs[1:] for run in each.runs if run.value is not None]
    for lines, width, alpha in (intervals, 1, 1), (bands, 5, 0.3):
        if lines:
            axes.hlines(*zip(*lines, strict=True), color=colour, linewidth=width, alpha=alpha)
    for points, marker in (seeds, "|"), ([(mean, y) for y, _, mean in placed], "o"):
        if points:
            axes.plot(*zip(*points, strict=True), marker, color=colour, markersize=4, markeredgewidth=0.7)


def _legend(figure: Figure, methods: Sequence[str], *, seeds: bool) -> None:
    grey = PALETTE["muted"]
    marks = [Line2D([], [], color=grey, linewidth=1, label="one run’s 95% interval")]
    if seeds:
        marks += [
            Line2D([], [], color=grey, linewidth=5, alpha=0.3, label="mean ± standard deviation over seeds"),
            Line2D([], [], color=grey, marker="|", linestyle="", label="each seed"),
        ]
    colours = [Line2D([], [], marker="o", linestyle="", color=method_colour(m), label=method(m)) for m in methods]
    for line, handles in enumerate([marks, colours]):
        above = line * 1.2 * _LINE / figure.get_figheight()
        figure.legend(handles=handles, loc="lower center", bbox_to_anchor=(0.5, above), ncols=len(handles), fontsize=8)
