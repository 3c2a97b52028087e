"""The black-box page's figures: Iris, the simulated data, each dataset and the agent."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn.datasets import load_iris

from mrin.blackbox import plots
from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.records import MISSING, SOURCE, Curve, Findings, IrisEvaluation
from mrin.blackbox.results import Effect
from mrin.report.blackbox_dataset import DatasetSection, FeatureSection
from mrin.report.blackbox_format import LABELS, where
from mrin.report.charts import PALETTE, SERIES

SPECIES = "setosa", "versicolor", "virginica"
FEATURES_DRAWN = 4


def page_figures(
    findings: Findings, sections: list[DatasetSection], sprites: Sequence[tuple[str, float, float, bool]]
) -> Iterator[tuple[str, Figure]]:
    """Each figure with its name. A sprite has a name, an importance, its spread, and whether it is simulated."""
    if findings.iris:
        yield "iris-dependence", _iris_curves(findings.iris, "partial_dependence", "probability")
        yield "iris-ale", _iris_curves(findings.iris, "ale", "change in probability")
        yield "iris-importance", _iris_importance(findings.iris)
        yield "iris-counterfactual", _iris_counterfactual(findings.iris)
        yield "iris-boundary", _iris_boundary(findings.iris)
    for data in where(findings.datasets, simulated=True):
        yield f"dataset-{data.dataset}", _against_truth(where(findings.curves, dataset=data.dataset))
    for section in sections:
        yield f"dataset-{section.data.dataset}", _importances(section)
        yield f"effects-{section.data.dataset}", _effects(section)
    if sprites:
        figure = Figure(figsize=(7.5, 0.9 + 0.22 * len(sprites)))
        label = "importance" + " (simulated data)" * any(sprite[3] for sprite in sprites)
        _bars(figure.subplots(), sorted((sprite[:3] for sprite in sprites), key=lambda bar: -bar[1]), label)
        yield "agent-sprites", figure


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


def _bars(axes: Axes, bars: Sequence[tuple[str, float, float]], label: str) -> None:
    names, sizes, spreads = zip(*bars, strict=True)
    plots.bars(axes, names, sizes, label, xerr=spreads, color=SERIES[0], error_kw={"lw": 1, "ecolor": PALETTE["ink"]})
    axes.grid(False, axis="y")
    axes.grid(axis="x")


def _iris_importance(evaluations: list[IrisEvaluation]) -> Figure:
    figure, panels = _iris_panels(evaluations, height=2.7)
    for axes, evaluation in panels:
        _bars(axes, [(s.feature, s.score, s.spread) for s in evaluation.scores], "added error (points)")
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


def _centred_curves(axes: Axes, curves: list[Curve]) -> None:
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
            _centred_curves(axes, where(curves, model=model, feature=feature))
            axes.set_title(feature if model == models[0] else "")
        row[0].set_ylabel(LABELS[model])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def class_colours(count: int) -> list[str]:
    """At least so many: the palette's, and then others that differ from their neighbours."""
    return SERIES + [to_hex(colormaps["turbo"](0.05 + 0.9 * (k * 0.618 % 1))) for k in range(count - len(SERIES))]


def _model_panels(figure: Any, section: DatasetSection, **look: Any) -> Iterator[tuple[Axes, str]]:
    row = figure.subplots(1, len(section.models), sharex=True, sharey=True, squeeze=False)[0]
    for axes, model in zip(row, section.models, strict=True):
        axes.set_title(LABELS[model] + " (learned nothing)" * (not section.learned(model)), **look)
        yield axes, model


def _importances(section: DatasetSection) -> Figure:
    names = [feature.name for feature in section.features]
    figure = Figure(figsize=(3.5 + 3 * len(section.models), 0.4 + plots.height_for([plots.wrap(n) for n in names])))
    figure.suptitle(plots.wrap(f"What matters to the prediction of {section.data.target}", 70), x=0.01, ha="left")
    for axes, model in _model_panels(figure, section):
        bars = [(each.name, each.bars[model].score, each.bars[model].spread) for each in section.features]
        _bars(axes, bars, "added squared error")
    return figure


def _effects(section: DatasetSection) -> Figure:
    features, colours = section.features[:FEATURES_DRAWN], class_colours(len(section.outputs))
    width = 3.5 + 3 * len(section.models)
    titles = [plots.wrap(feature.name, int(9 * width)) for feature in features]
    heights = [
        max(plots.height_for([plots.wrap(each.name) for each in feature.chart.categories]), 2.7)
        + 0.2 * title.count("\n")
        for feature, title in zip(features, titles, strict=True)
    ]
    legend = 0.2 * sum(plots.wrap(output).count("\n") + 1 for output in section.outputs) / 2
    figure = Figure(figsize=(width, 0.6 + legend + sum(heights)))
    unit = "probability" if section.classify else "prediction"
    figure.suptitle(plots.wrap(f"{section.data.target}: differences from the average {unit}", 70), x=0.01, ha="left")
    strips = figure.subfigures(len(features), squeeze=False, height_ratios=heights)[:, 0]
    for strip, feature, title in zip(strips, features, titles, strict=True):
        strip.suptitle(title, x=0.01, ha="left", size=11, weight="bold")
        for axes, model in _model_panels(strip, section, size=10, weight="normal"):
            axes.set_prop_cycle(color=colours)
            _effect(axes, section, feature, model)
            axes.label_outer()
    if section.classify:
        keys = [Patch(color=colour) for colour in colours[: len(section.outputs)]]
        labels = [plots.wrap(output) for output in section.outputs]
        figure.legend(keys, labels, loc="outside lower center", ncols=len(section.models) + 1)
    return figure


def _effect(axes: Axes, section: DatasetSection, feature: FeatureSection, model: str) -> None:
    curves = where(feature.curves, model=model, method=feature.curves[0].method)
    grid = np.array(dates.num2date(curves[0].grid) if feature.column.notation.kind == "date" else curves[0].grid)
    values, label = np.transpose([curve.values for curve in curves]), LABELS[curves[0].method]
    Effect("", tuple(section.outputs), grid, values, label, bool(feature.chart.categories)).plot(axes)
    if (legend := axes.get_legend()) is not None:
        legend.remove()
    for k, curve in enumerate(where(feature.curves, model=model, method=MISSING)):
        axes.axhline(curve.values[0], color=axes.lines[k].get_color(), linestyle=":")
        axes.set_xlabel("dotted: where it is missing")
    if feature.column.notation.kind != "date":
        axes.locator_params(axis="x", nbins=4)
