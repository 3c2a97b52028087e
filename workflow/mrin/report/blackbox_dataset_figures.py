"""A dataset's figures for a paper: the importance of every column, and the effects of the first few."""

from collections.abc import Iterator

import numpy as np
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from mrin.blackbox import plots
from mrin.blackbox.comparison.records import MISSING
from mrin.blackbox.results import Effect
from mrin.report.blackbox_dataset import DatasetSection, FeatureSection
from mrin.report.blackbox_figures import importance_bars
from mrin.report.blackbox_format import LABELS, where
from mrin.report.charts import SERIES

EFFECTS = 4


def class_colours(count: int) -> list[str]:
    """At least so many: the palette's, and then others that differ from their neighbours."""
    return SERIES + [to_hex(colormaps["turbo"](0.05 + 0.9 * (k * 0.618 % 1))) for k in range(count - len(SERIES))]


def dataset_figures(section: DatasetSection) -> Iterator[tuple[str, Figure]]:
    yield f"dataset-{section.data.dataset}", _importances(section)
    yield f"effects-{section.data.dataset}", _effects(section)


def _title(section: DatasetSection, model: str) -> str:
    return LABELS[model] + " (learned nothing)" * (not section.learned(model))


def _importances(section: DatasetSection) -> Figure:
    names = [feature.name for feature in section.features]
    figure = Figure(figsize=(3.5 + 3 * len(section.models), 0.4 + plots.height_for([plots.wrap(n) for n in names])))
    figure.suptitle(plots.wrap(f"What matters to the prediction of {section.data.target}", 70), x=0.01, ha="left")
    panels = figure.subplots(1, len(section.models), sharex=True, sharey=True, squeeze=False)[0]
    for axes, model in zip(panels, section.models, strict=True):
        bars = [(each.name, each.bars[model].score, each.bars[model].spread) for each in section.features]
        importance_bars(axes, bars, "added squared error")
        axes.set_title(_title(section, model))
    return figure


def _effects(section: DatasetSection) -> Figure:
    features, colours = section.features[:EFFECTS], class_colours(len(section.outputs))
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
    figure.suptitle(plots.wrap(f"{section.data.target}: departures from the average {unit}", 70), x=0.01, ha="left")
    strips = figure.subfigures(len(features), squeeze=False, height_ratios=heights)[:, 0]
    for strip, feature, title in zip(strips, features, titles, strict=True):
        strip.suptitle(title, x=0.01, ha="left", size=11, weight="bold")
        panels = strip.subplots(1, len(section.models), sharex=True, sharey=True, squeeze=False)[0]
        for axes, model in zip(panels, section.models, strict=True):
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
    axes.set_title(_title(section, model), size=10, weight="normal")
