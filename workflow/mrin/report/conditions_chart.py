"""A study's conditions as a figure: a panel for each measure, with the participants above and the differences below."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mrin.evaluation.conditions.participants import PREDICTED, shown_under
from mrin.evaluation.estimate import Estimate
from mrin.logs.records import CANDIDATES
from mrin.report.charts import PALETTE, method_colour, style
from mrin.report.conditions import Analysed, scaled_difference
from mrin.report.wording import one_line

_ROOM = 0.06  # beyond the outermost marks, as a share of an axis


def conditions_chart(analysed: Analysed) -> Figure:
    pairs = analysed.pairs
    labels = [[f"{row['condition']} (n = {row['participants']})" for row in analysed.conditions], list(pairs)]
    heights = [0.42 * max(1, len(labels[0])), *([0.26 * len(pairs) + 0.1] if pairs else [])]  # inches
    with style():
        figure = Figure(figsize=(2 * len(analysed.measures), 1.1 + sum(heights) + 0.45 * len(heights)))
        title = f"Conditions of {one_line(analysed.study)} ({analysed.origin})"
        figure.suptitle(title, x=0.01, ha="left", size=11, weight="bold")
        grid = figure.subplots(
            len(heights), len(analysed.measures), squeeze=False, height_ratios=heights, gridspec_kw={"wspace": 0.06}
        )
        for row, names in zip(grid, labels, strict=False):
            for axes in row:
                axes.set(ylim=(max(1, len(names)) - 0.5, -0.5), yticks=[])
                axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
                axes.tick_params(labelsize=8.5)
                axes.grid(False)
                axes.grid(axis="x")
                axes.spines.left.set_visible(False)
            row[0].set_yticks(range(len(names)), list(map(one_line, names)))
            row[0].tick_params(axis="y", length=0, labelsize=9, labelcolor=PALETTE["ink"])
        for column, (name, measure) in zip(grid.T, analysed.measures.items(), strict=True):
            column[0].set_title(measure.title, fontsize=9.5, fontweight="normal", loc="center")
            _means(column[0], analysed, name)
            if pairs:
                column[1].axvline(0, color=PALETTE["muted"], linewidth=1)
                column[1].set_xlabel(f"difference, in {measure.unit}", size=8.5)
                column[1].margins(x=_ROOM)
                for y, rows in enumerate(pairs.values()):
                    _mark(
                        column[1], y, scaled_difference(rows[name]) if name in rows else Estimate(None), PALETTE["ink"]
                    )
        grey = PALETTE["muted"]
        handles = [
            Line2D([], [], color=grey, marker="o", markersize=3, linestyle="", alpha=0.5, label="one participant"),
            Line2D([], [], color=grey, marker="D", markersize=4, label="mean over participants, and 95% interval"),
        ]
        figure.legend(handles=handles, loc="outside lower center", ncols=2, fontsize=8.5)
    return figure


def _means(axes: Axes, analysed: Analysed, measure: str) -> None:
    highest = 0.0
    for y, row in enumerate(analysed.conditions):
        own = [each[measure] for each in analysed.participants if each["condition"] == row["condition"]]
        values, colour = sorted(map(float, filter(None, own))), method_colour(shown_under(row["condition"]))
        staggered = y + 0.1 + 0.08 * (np.arange(len(values)) % 4)  # so that equal values can be told apart
        axes.plot(values, staggered, "o", color=colour, markersize=3, markeredgewidth=0, alpha=0.5)
        _mark(axes, y - 0.12, estimate := Estimate.of(row, measure), colour)
        # The interval of two or three participants can be so long as to squeeze all else into a corner.
        highest = max(highest, *values, min(estimate.high or 0, 3 * max([0.02, *values])))
    highest = 1 if measure in ("kept", "opened", PREDICTED) else highest or 1
    axes.set_xlim(-_ROOM * highest, (1 + _ROOM) * highest)
    if measure == PREDICTED:
        axes.axvline(1 / CANDIDATES, color=PALETTE["muted"], linewidth=1, linestyle=":")
        axes.set_xlabel("dotted: guessing", size=8.5)
    if measure != "seconds":
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if highest > 0.03 else 1))


def _mark(axes: Axes, y: float, estimate: Estimate, colour: str) -> None:
    if estimate.low is not None and estimate.high is not None:
        axes.plot([estimate.low, estimate.high], [y, y], color=colour, solid_capstyle="butt")
    if estimate.value is not None:
        axes.plot(estimate.value, y, "D", color=colour, markersize=4.5)
