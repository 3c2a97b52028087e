"""The report's charts, as figures for a paper."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mrin.evaluation.columns import SWAP_CHANCE
from mrin.evaluation.estimate import Estimate
from mrin.report.charts import PALETTE, method_colour, style
from mrin.report.scores import Scores
from mrin.report.wording import INTERVALS, count, method


def evaluation_chart(title: str, test_sets: Sequence[Scores]) -> Figure:
    """A band for each test set, with each method's overlap and both of its win rates."""
    with style():
        heights = [max(len(each.methods), 1) + 0.4 for each in test_sets]
        figure = Figure(figsize=(8.5, 1.5 + 0.22 * sum(heights) + 0.4 * len(heights)))
        figure.suptitle(title, x=0.01, ha="left", fontweight="bold")
        grid = figure.subplots(len(test_sets), 3, sharex="col", squeeze=False, height_ratios=heights)
        for row, scores in zip(grid, test_sets, strict=True):
            _band(row, scores)
        overlaps, wins, swaps = grid[-1]
        overlaps.set_xlim(left=0)
        overlaps.set_xlabel("Local overlap ratio\n(dashed: random levels)")
        for axes, label in (wins, "Wins over random levels"), (swaps, "Wins over swapped levels\n(dashed: chance)"):
            axes.set(xlim=(-0.03, 1.03), xticks=[0, 0.5, 1], xlabel=label)
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        figure.supxlabel(textwrap.fill(f"Lines are {INTERVALS}.", 110), size=9, x=0.01, ha="left")
    return figure


def loss_chart(loss: np.ndarray, kind: str, measure: str) -> Figure:
    with style():
        figure = Figure(figsize=(5.2, 2.8))
        axes = figure.subplots()
        axes.plot(np.arange(1, len(loss) + 1), loss, marker="o", markersize=4, color=PALETTE["ink"])
        axes.set(title=f"Training loss, on {kind} data", xlabel="Epoch", ylabel=measure)
        axes.set_ylim(0, 1.1 * loss.max() or 1)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.yaxis.set_major_formatter("{x:.2g}")
    return figure


def notice(text: str) -> Figure:
    """What stands in for a figure that has nothing to show."""
    with style():
        figure = Figure(figsize=(6, 1))
        figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure


def _band(panels: Sequence[Axes], scores: Scores) -> None:
    overlaps, wins, swaps = panels
    for row, score in enumerate(scores.methods):
        _point(overlaps, row, score.overlap, method_colour(score.method))
        _point(wins, row, score.win_rate, method_colour(score.method))
        _point(swaps, row, score.swap_win_rate, method_colour(score.method))
    for axes, chance in (overlaps, scores.random_overlap.value), (swaps, SWAP_CHANCE):
        if chance is not None:
            axes.axvline(chance, color=PALETTE["muted"], linestyle="--", linewidth=1)
    names = ["mrin, published" if score.method == "paper" else method(score.method) for score in scores.methods]
    for axes, labels in (overlaps, names), (wins, []), (swaps, []):
        axes.set(yticks=range(len(labels)), yticklabels=labels, ylim=(max(len(names), 1) - 0.3, -0.7))
        axes.tick_params(axis="y", length=0)
        axes.grid(False)
        axes.grid(axis="x")
    # The origin has a line of its own after a long name, so that it never runs off the figure.
    title = f"{scores.name}, {count(scores.n, 'example') if scores.n else 'no examples'}"
    gap = "\n" if len(title + scores.origin) > 80 else " "
    overlaps.set_title(f"{title}{gap}({scores.origin})", fontsize=9.5, fontweight="normal")


def _point(axes: Axes, row: int, estimate: Estimate, colour: str) -> None:
    if estimate.low is not None and estimate.high is not None:
        axes.plot([estimate.low, estimate.high], [row, row], color=colour)
    if estimate.value is not None:
        axes.plot(estimate.value, row, "o", color=colour, clip_on=False)
