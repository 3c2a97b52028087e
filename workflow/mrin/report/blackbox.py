"""The page of the model-agnostic methods, and its figures."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn.datasets import load_iris

from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.records import METHODS, SOURCE, Curve, Findings, IrisAppraisal, Measure, Score
from mrin.errors import InputError
from mrin.files import atomic
from mrin.report.charts import PALETTE, SERIES, inline_svg, save_svg, style
from mrin.report.pages import render
from mrin.sheets import read_rows
from mrin.text import parse_number

T = TypeVar("T")

LABELS = {
    "partial_dependence": "Partial dependence",
    "ice": "ICE",
    "ale": "ALE",
    "importance": "Permutation importance",
    "counterfactuals": "Counterfactuals",
    "refit": "Drop and refit",
    "svm": "SVM",
    "forest": "Random forest",
    "network": "Neural network",
    synthetic.TRUE: "True function",
    synthetic.NEAR_DATA: "True near the data",
}
# Where a measure starts to count as "works", and as "fails".
GRADES = {
    "error": (0.25, 0.5),
    "agreement": (0.7, 0.3),
    "stability": (0.8, 0.5),
    "validity": (1.0, 0.9),
    "remoteness": (1.25, 2.0),
}
SPECIES = "setosa", "versicolor", "virginica"
BARS = 12


class SpriteImportance(NamedTuple):
    sprite: str
    importance: float
    spread: float
    simulated: bool


def read_agent_table(path: Path) -> list[SpriteImportance]:
    lines = list(read_rows(path).items())
    header = [cell.casefold() for cell in lines[0][1]] if lines else []
    if len(lines) < 2 or not set(SpriteImportance._fields) <= set(header):
        raise InputError(f"expected rows under the header {', '.join(SpriteImportance._fields)}", path)
    sprites = []
    for number, cells in lines[1:]:
        try:
            sprite, importance, spread, simulated = (cells[header.index(f)] for f in SpriteImportance._fields)
            numbers = parse_number(importance), parse_number(spread)
            if not np.isfinite(numbers).all() or numbers[1] < 0:
                raise ValueError
            sprites.append(SpriteImportance(sprite, *numbers, {"true": True, "false": False}[simulated.lower()]))
        except (IndexError, KeyError, ValueError):
            problem = "expected a sprite, a number, a number that is not negative, and true or false"
            raise InputError(problem, path, number) from None
    return sprites


def write_page(findings: Findings, folder: Path, *, sprites: Sequence[SpriteImportance] = ()) -> None:
    """Store `index.html`, and each of its figures under `figures/`."""
    figures = {}
    with style():
        for name, figure in _figures(findings, sprites):
            save_svg(figure, folder / "figures" / f"{name}.svg")
            figures[name] = inline_svg((folder / "figures" / f"{name}.svg").read_text(encoding="utf-8"))
    page = render(
        "blackbox.html",
        findings=findings,
        figures=figures,
        values={(m.dataset, m.model, m.method, m.measure): m.value for m in findings.measures},
        models={d.dataset: _models(_where(findings.measures, dataset=d.dataset)) for d in findings.datasets},
        verdicts={method: _verdicts(_where(findings.measures, method=method)) for method in (*METHODS, "refit")},
        sprites=sprites,
        methods=METHODS,
        labels=LABELS,
        grades=GRADES,
        grade=grade,
        source=SOURCE,
        synthetic=synthetic,
    )
    with atomic(folder / "index.html") as scratch:
        scratch.write_text(page, encoding="utf-8")


def grade(measure: str, value: float | None) -> str:
    """Whether a value, as the page rounds it, says "works" or "fails". Else nothing."""
    if value is None or measure not in GRADES:
        return ""
    works, fails = GRADES[measure]
    position = (round(value, 2) - works) / (fails - works)
    return "works" if position <= 0 else "fails" if position >= 1 else ""


def _verdicts(measures: list[Measure]) -> dict[str, dict[str, list[Measure]]]:
    """By verdict and measure, a method's median over the fitted models of each dataset."""
    verdicts: dict[str, dict[str, list[Measure]]] = {"works": {}, "fails": {}, "": {}}
    defined = [m for m in measures if m.value is not None and m.model != synthetic.TRUE]
    for name in GRADES:
        cases = groupby(_where(defined, measure=name), lambda m: (m.dataset, m.model == synthetic.NEAR_DATA))
        for (dataset, is_reference), group in cases:
            found = list(group)
            median = float(np.median([m.value or 0 for m in found]))
            model = found[0].model if is_reference else ""
            summary = Measure(dataset, found[0].simulated, model, found[0].method, name, median)
            if not is_reference or (dataset, name) == ("synthetic_correlated", "error"):
                verdicts[grade(name, median)].setdefault(name, []).append(summary)
    return verdicts


def _where(records: Iterable[T], **fields: object) -> list[T]:
    return [r for r in records if all(getattr(r, name) == value for name, value in fields.items())]


def _models(records: Iterable[Any]) -> list[str]:
    return list(dict.fromkeys(record.model for record in records))


def _figures(findings: Findings, sprites: Sequence[SpriteImportance]) -> Iterator[tuple[str, Figure]]:
    yield "iris-dependence", _iris_curves(findings.iris, "partial_dependence", "probability")
    yield "iris-ale", _iris_curves(findings.iris, "ale", "change in probability")
    yield "iris-importance", _iris_importance(findings.iris)
    yield "iris-counterfactual", _iris_counterfactual(findings.iris)
    yield "iris-boundary", _iris_boundary(findings.iris)
    for data in findings.datasets:
        curves, scores = (
            _where(findings.curves, dataset=data.dataset),
            _where(findings.scores, dataset=data.dataset),
        )
        yield (
            f"dataset-{data.dataset}",
            _against_truth(curves) if data.simulated else _overview(scores, curves),
        )
    if sprites:
        yield "agent-sprites", _sprites(sprites)


def _iris_panels(
    appraisals: list[IrisAppraisal], *, height: float = 3.1
) -> tuple[Figure, list[tuple[Axes, IrisAppraisal]]]:
    figure = Figure(figsize=(3.7 * max(len(appraisals), 2), height))
    panels = list(
        zip(figure.subplots(1, len(appraisals), sharex=True, sharey=True, squeeze=False)[0], appraisals, strict=True)
    )
    for axes, appraisal in panels:
        axes.set_title(LABELS[appraisal.values.model])
    return figure, panels


def _species_legend(figure: Figure, *others: Any) -> None:
    handles = [Patch(color=colour, label=name) for name, colour in zip(SPECIES, SERIES, strict=False)]
    figure.legend(handles=[*handles, *others], loc="outside lower center", ncols=5)


def _iris_curves(appraisals: list[IrisAppraisal], method: str, label: str) -> Figure:
    figure, panels = _iris_panels(appraisals)
    for axes, appraisal in panels:
        behind = _where(appraisal.curves, method="ice") if method == "partial_dependence" else []
        for curves, width, alpha in (behind, 0.6, 0.35), (_where(appraisal.curves, method=method), 2.6, 1):
            for curve in curves:
                axes.plot(curve.grid, curve.values, color=SERIES[SPECIES.index(curve.output)], lw=width, alpha=alpha)
        axes.set_xlabel("petal width (cm)")
    figure.axes[0].set_ylabel(label)
    _species_legend(figure)
    return figure


def _bars(axes: Axes, bars: Sequence[tuple[str, float, float]], label: str) -> None:
    names, sizes, spreads = zip(*bars, strict=True)
    axes.barh(range(len(bars)), sizes, xerr=spreads, color=SERIES[0], error_kw={"lw": 1, "ecolor": PALETTE["ink"]})
    axes.set_yticks(range(len(bars)), [_short(name) for name in names])
    axes.set(ylim=(len(bars) - 0.4, -0.6), xlabel=label)
    axes.grid(False, axis="y")
    axes.grid(axis="x")


def _short(name: str, width: int = 24) -> str:
    return name if len(name) <= width else name[: width - 1] + "…"


def _iris_importance(appraisals: list[IrisAppraisal]) -> Figure:
    figure, panels = _iris_panels(appraisals, height=2.7)
    for axes, appraisal in panels:
        _bars(axes, [(s.feature, s.score, s.spread) for s in appraisal.scores], "added error (points)")
        length = [score.feature for score in appraisal.scores].index("petal length")
        [mark] = axes.plot(
            np.array(SOURCE["added_error"]), length, "D", color=PALETTE["paper"], label="the source's value"
        )
    figure.legend(handles=[mark], loc="outside lower center")
    return figure


def _iris_counterfactual(appraisals: list[IrisAppraisal]) -> Figure:
    figure, panels = _iris_panels(appraisals)
    for axes, appraisal in panels:
        places = np.arange(len(appraisal.flower))
        flowers = (
            (appraisal.flower, "the flower: setosa"),
            (appraisal.counterfactual, "its counterfactual: versicolor"),
        )
        for side, (flower, label) in enumerate(flowers):
            if flower:
                bars = axes.bar(places + 0.44 * side - 0.22, list(flower.values()), 0.42, label=label)
                axes.bar_label(bars, fmt="%.2f", fontsize=8)
        axes.set_xticks(places, [name.replace(" ", "\n") for name in appraisal.flower])
        axes.set_xlabel("not found" if appraisal.distance is None else f"distance {appraisal.distance:.2f}")
        axes.margins(y=0.1)
    figure.axes[0].set_ylabel("cm")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _iris_boundary(appraisals: list[IrisAppraisal]) -> Figure:
    figure, panels = _iris_panels(appraisals, height=3.4)
    flowers, species = load_iris(return_X_y=True)
    for axes, appraisal in panels:
        for number, colour in enumerate(SERIES[:3]):
            inside = np.equal(appraisal.regions, number)
            axes.contourf(appraisal.lengths, appraisal.widths, inside, [0.5, 1.5], colors=[colour], alpha=0.16)
        axes.scatter(flowers[:, 2], flowers[:, 3], c=np.take(SERIES, species), s=9, linewidths=0)
        path = np.array(
            [list(f.values())[2:] for f in (appraisal.flower, appraisal.counterfactual or appraisal.flower)]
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
        look: dict[str, Any] = {"color": colour, "label": LABELS[curve.method]}
        if isinstance(curve.grid[0], str) or len(curve.grid) == 1:
            axes.plot([str(at) for at in curve.grid], np.subtract(curve.values, np.mean(curve.values)), "o", **look)
            axes.tick_params(axis="x", labelrotation=45, labelrotation_mode="xtick")
        else:
            mean = np.trapezoid(curve.values, curve.grid) / np.ptp(curve.grid)
            axes.plot(curve.grid, np.subtract(curve.values, mean), **look)


def _against_truth(curves: list[Curve]) -> Figure:
    models, features = [_models(curves)[0], synthetic.NEAR_DATA], synthetic.FEATURES[:5]
    figure, grid = Figure(figsize=(11, 4.6)), np.linspace(-1, 1, 50)
    for row, model in zip(figure.subplots(2, len(features), sharex=True, sharey="row"), models, strict=True):
        for position, (axes, feature) in enumerate(zip(row, features, strict=True)):
            truth = synthetic.main_effect(position, grid)
            axes.plot(grid, truth - truth.mean(), color=PALETTE["control-light"], lw=5, label="Truth (simulated)")
            _effects(axes, _where(curves, model=model, feature=feature))
            axes.set_title(feature if model == models[0] else "")
        row[0].set_ylabel(LABELS[model])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _overview(scores: list[Score], curves: list[Curve]) -> Figure:
    """For the first model: the features that matter most, and the effects of the top three on one output."""
    model, output = scores[0].model, curves[-1].output
    top = sorted(_where(scores, model=model, method="importance"), key=lambda s: -s.score)[:BARS]
    figure = Figure(figsize=(11, 3.4))
    left, *others = figure.subplots(1, 1 + len(top[:3]))
    _bars(left, [(s.feature, s.score, s.spread) for s in top], "added squared error")
    left.set_title(LABELS[model])
    for axes, score in zip(others, top, strict=False):
        _effects(axes, _where(curves, model=model, feature=score.feature, output=output))
        axes.set_xlabel(_short(score.feature))
        axes.sharey(others[0])
    others[0].set_ylabel(f"effect on {_short(output, 18)}")
    figure.legend(*others[0].get_legend_handles_labels(), loc="outside lower right", ncols=2)
    return figure


def _sprites(sprites: Sequence[SpriteImportance]) -> Figure:
    figure = Figure(figsize=(7.5, 0.9 + 0.22 * len(sprites)))
    label = "importance (simulated data)" if any(sprite.simulated for sprite in sprites) else "importance"
    _bars(figure.subplots(), [s[:3] for s in sorted(sprites, key=lambda s: -s.importance)], label)
    return figure
