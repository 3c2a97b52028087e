"""The black-box page's figures of Iris, the simulated data and the agent."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn.datasets import load_iris

from mrin.blackbox import plots
from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.records import SOURCE, Curve, Findings, IrisEvaluation
from mrin.report.blackbox_format import LABELS, where
from mrin.report.charts import PALETTE, SERIES

SPECIES = "setosa", "versicolor", "virginica"


def page_figures(findings: Findings) -> Iterator[tuple[str, Figure]]:
    """Those of Iris and of the simulated datasets, by name."""
    if findings.iris:
        yield "iris-dependence", _iris_curves(findings.iris, "partial_dependence", "probability")
        yield "iris-ale", _iris_curves(findings.iris, "ale", "change in probability")
        yield "iris-importance", _iris_importance(findings.iris)
        yield "iris-counterfactual", _iris_counterfactual(findings.iris)
        yield "iris-boundary", _iris_boundary(findings.iris)
    for data in where(findings.datasets, simulated=True):
        yield f"dataset-{data.dataset}", _against_truth(where(findings.curves, dataset=data.dataset))


def sprite_figure(bars: Sequence[tuple[str, float, float]], *, simulated: bool) -> Figure:
    """Bars are a sprite, its importance and the spread of that."""
    figure = Figure(figsize=(7.5, 0.9 + 0.22 * len(bars)))
    importance_bars(
        figure.subplots(), sorted(bars, key=lambda bar: -bar[1]), "importance" + " (simulated data)" * simulated
    )
    return figure


def _iris_panels(
    evaluations: list[IrisEvaluation], *, height: float = 3.1
) -> tuple[Figure, list[tuple[Axes, IrisEvaluation]]]:
    figure = Figure(figsize=(3.7 * max(len(evaluations), 2), height))
    panels = list(
        zip(figure.subplots(1, len(evaluations), sharex=True, sharey=True, squeeze=False)[0], evaluations, strict=True)
    )
    for axes, evaluation in panels:
        axes.set_title(LABELS[evaluation.values.model])
    return figure, panels


def _species_legend(figure: Figure, *others: Any) -> None:
    handles = [Patch(color=colour, label=name) for name, colour in zip(SPECIES, SERIES, strict=False)]
    figure.legend(handles=[*handles, *others], loc="outside lower center", ncols=5)


def _iris_curves(evaluations: list[IrisEvaluation], method: str, label: str) -> Figure:
    figure, panels = _iris_panels(evaluations)
    for axes, evaluation in panels:
        behind = where(evaluation.curves, method="ice") if method == "partial_dependence" else []
        for curves, width, alpha in (behind, 0.6, 0.35), (where(evaluation.curves, method=method), 2.6, 1):
            for curve in curves:
                axes.plot(curve.grid, curve.values, color=SERIES[SPECIES.index(curve.output)], lw=width, alpha=alpha)
        axes.set_xlabel("petal width (cm)")
    figure.axes[0].set_ylabel(label)
    _species_legend(figure)
    return figure


def importance_bars(axes: Axes, bars: Sequence[tuple[str, float, float]], label: str) -> None:
    names, sizes, spreads = zip(*bars, strict=True)
    plots.bars(axes, names, sizes, label, xerr=spreads, color=SERIES[0], error_kw={"lw": 1, "ecolor": PALETTE["ink"]})
    axes.grid(False, axis="y")
    axes.grid(axis="x")


def _iris_importance(evaluations: list[IrisEvaluation]) -> Figure:
    figure, panels = _iris_panels(evaluations, height=2.7)
    for axes, evaluation in panels:
        importance_bars(axes, [(s.feature, s.score, s.spread) for s in evaluation.scores], "added error (points)")
        length = [score.feature for score in evaluation.scores].index("petal length")
        [mark] = axes.plot(
            np.array(SOURCE["added_error"]), length, "D", color=PALETTE["paper"], label="the source's value"
        )
    figure.legend(handles=[mark], loc="outside lower center")
    return figure


def _iris_counterfactual(evaluations: list[IrisEvaluation]) -> Figure:
    figure, panels = _iris_panels(evaluations)
    for axes, evaluation in panels:
        places = np.arange(len(evaluation.flower))
        flowers = (
            (evaluation.flower, "the flower: setosa"),
            (evaluation.counterfactual, "its counterfactual: versicolor"),
        )
        for side, (flower, label) in enumerate(flowers):
            if flower:
                bars = axes.bar(places + 0.44 * side - 0.22, list(flower.values()), 0.42, label=label)
                axes.bar_label(bars, fmt="%.2f", fontsize=8)
        axes.set_xticks(places, [name.replace(" ", "\n") for name in evaluation.flower])
        axes.set_xlabel("not found" if evaluation.distance is None else f"distance {evaluation.distance:.2f}")
        axes.margins(y=0.1)
    figure.axes[0].set_ylabel("cm")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _iris_boundary(evaluations: list[IrisEvaluation]) -> Figure:
    figure, panels = _iris_panels(evaluations, height=3.4)
    flowers, species = load_iris(return_X_y=True)
    for axes, evaluation in panels:
        for number, colour in enumerate(SERIES[:3]):
            inside = np.equal(evaluation.regions, number)
            axes.contourf(evaluation.lengths, evaluation.widths, inside, [0.5, 1.5], colors=[colour], alpha=0.16)
        axes.scatter(flowers[:, 2], flowers[:, 3], c=np.take(SERIES, species), s=9, linewidths=0)
        path = np.array(
            [list(f.values())[2:] for f in (evaluation.flower, evaluation.counterfactual or evaluation.flower)]
        )
        [start] = axes.plot(*path.T, "o-", markevery=[0], color=PALETTE["ink"], label="the flower")
        [end] = axes.plot(*path[1], "*", ms=13, color=PALETTE["ink"], mfc="white", label="its counterfactual")
        axes.set_xlabel("petal length (cm)")
        axes.grid(False)
    figure.axes[0].set_ylabel("petal width (cm)")
    _species_legend(figure, start, end)
    return figure


def _effects(axes: Axes, curves: list[Curve]) -> None:
    """Partial dependence and ALE of one feature, each less its mean over its grid's range."""
    for curve, colour in zip(curves, SERIES, strict=False):
        mean = np.trapezoid(curve.values, curve.grid) / np.ptp(curve.grid)
        axes.plot(curve.grid, np.subtract(curve.values, mean), color=colour, label=LABELS[curve.method])


def _against_truth(curves: list[Curve]) -> Figure:
    models, features = [curves[0].model, synthetic.NEAR_DATA], synthetic.FEATURES[:5]
    figure, grid = Figure(figsize=(11, 4.6)), np.linspace(-1, 1, 50)
    for row, model in zip(figure.subplots(2, len(features), sharex=True, sharey="row"), models, strict=True):
        for position, (axes, feature) in enumerate(zip(row, features, strict=True)):
            truth = synthetic.main_effect(position, grid)
            axes.plot(grid, truth - truth.mean(), color=PALETTE["control-light"], lw=5, label="Truth (simulated)")
            _effects(axes, where(curves, model=model, feature=feature))
            axes.set_title(feature if model == models[0] else "")
        row[0].set_ylabel(LABELS[model])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure
