"""The results' pictures. No name is cut short: long ones wrap, and new figures grow to hold them."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from mrin.blackbox.results import Counterfactual, Counterfactuals, Effect, Expectations, Importance, Surface, show
from mrin.errors import InputError

NAME_WIDTH, TITLE_WIDTH = 32, 60  # characters in a line
ROW_HEIGHT = 0.26  # inches
VERBATIM = {"parse_math": False}  # a name may hold dollar signs


def effect(result: Effect, ax: Any, output: Any) -> Any:
    chosen = _chosen(result.outputs, output)
    ax = ax or _new_axes(height_for(_labels(result.grid)) if result.categorical else 0)
    lines = [_curves(ax, result, result.values[:, k], marker="o" * _dotted(result))[0] for k in chosen]
    feature, method = wrap(result.feature, TITLE_WIDTH), result.method
    if len(result.outputs) > 1:
        legend = ax.legend(
            lines, [wrap(str(result.outputs[k])) for k in chosen], loc="upper left", bbox_to_anchor=(1, 1)
        )
        for text in legend.get_texts():
            text.set(**VERBATIM)
    if result.categorical:
        _name_rows(ax, _labels(result.grid))
        for line in lines:
            line.set_linestyle("none")
    else:
        _tidy_dates(ax.xaxis, result.grid)
    ax.set_xlabel(method if result.categorical else feature, **VERBATIM)
    ax.set_ylabel(feature if result.categorical else method, **VERBATIM)
    return ax


def expectations(result: Expectations, ax: Any, output: Any, rows: int) -> Any:
    average, chosen = result.average(), _chosen(result.outputs, output)
    ax = effect(average, ax, output)
    drawn = np.linspace(0, result.values.shape[1] - 1, min(rows, result.values.shape[1])).astype(int)
    for k, line in zip(chosen, ax.lines[-len(chosen) :], strict=True):
        _curves(ax, average, result.values[:, drawn, k], color=line.get_color(), lw=0.5, alpha=0.25, zorder=1)
        line.set_linewidth(2.8)
    (ax.set_xlabel if result.categorical else ax.set_ylabel)("ICE (thin) and partial dependence")
    return ax


def surface(result: Surface, ax: Any, output: Any) -> Any:
    chosen = [1] if output is None and len(result.outputs) == 2 else _chosen(result.outputs, output)
    if ax is None:
        height = max(height_for(_labels(result.grids[1])) if result.categorical[1] else 0, 4.2)
        width = (
            max(height_for(_labels(result.grids[0])) + 2.5 if result.categorical[0] else 0, 5.6)
            + 2 * result.categorical[1]
        )
        ax = _new_axes(height, width=width, count=len(chosen))
    if np.size(ax) != len(chosen):
        raise InputError(f"there are {len(chosen)} outputs; choose one with `output`, or pass as many axes")
    places = [_places(grid, categorical) for grid, categorical in zip(result.grids, result.categorical, strict=True)]
    orders, values = [np.argsort(each) for each in places], result.values[..., chosen]
    reach = np.abs(values).max() or 1
    signed = values.min() <= 0 <= values.max()
    colours = (
        {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} if signed else {"vmin": values.min(), "vmax": values.max()}
    )
    for panel, k in zip(np.ravel(ax), chosen, strict=True):
        cells = result.values[np.ix_(*orders)][..., k].T
        mesh = panel.pcolormesh(places[0][orders[0]], places[1][orders[1]], cells, shading="nearest", **colours)
        for axis, name, grid, categorical in zip(
            (panel.xaxis, panel.yaxis), result.features, result.grids, result.categorical, strict=True
        ):
            axis.set_label_text(wrap(name, TITLE_WIDTH), **VERBATIM)
            if categorical:
                axis.set_ticks(
                    _places(grid, categorical), _labels(grid), rotation=90 * (axis is panel.xaxis), **VERBATIM
                )
            else:
                _tidy_dates(axis, grid)
        for limit, spots, categorical in zip((panel.set_xlim, panel.set_ylim), places, result.categorical, strict=True):
            if not categorical and len(spots) > 1:  # the outer cells would reach past the grid
                limit(spots.min(), spots.max())
        if len(result.outputs) > 1:
            panel.set_title(wrap(str(result.outputs[k]), TITLE_WIDTH), **VERBATIM)
    panel.figure.colorbar(mesh, ax=ax, label=result.method)
    return ax


def importance(result: Importance, ax: Any, top: int | None) -> Any:
    frame = result.to_frame()[:top]
    return bars(ax, list(frame.index), frame["mean"], result.measure, xerr=frame["spread"])


def counterfactual(result: Counterfactual, ax: Any) -> Any:
    names = sorted(result.costs, key=lambda name: -result.costs[name])
    ax = bars(ax, [result.describe(name) for name in names], [result.costs[name] for name in names], "distance")
    title = f"{show(result.before)} → {show(result.outcome)}" if result.changes else str(result)
    ax.set_title(wrap(title, TITLE_WIDTH), **VERBATIM)
    return ax


def counterfactuals(results: Counterfactuals, ax: Any) -> Any:
    counts = dict(Counter(name for result in results for name in result.changes).most_common())
    found = f"{sum(result.found for result in results)} of {len(results)} found"
    ax = bars(ax, list(counts), list(counts.values()), f"answers that change it ({found})")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def bars(ax: Any, names: Sequence[str], sizes: Any, label: str, **look: Any) -> Any:
    """A horizontal bar for each name, from the top down."""
    labels = [wrap(name) for name in names]
    ax = ax or _new_axes(height_for(labels))
    ax.barh(_rows(labels), sizes, **look)
    _name_rows(ax, labels)
    ax.set_xlabel(label, **VERBATIM)
    return ax


def wrap(name: str, width: int = NAME_WIDTH) -> str:
    return textwrap.fill(name, width) or name


def height_for(labels: Sequence[str]) -> float:
    """Inches for a figure with a row for each wrapped label."""
    return 1.4 + ROW_HEIGHT * float(_heights(labels).sum())


def _heights(labels: Sequence[str]) -> np.ndarray:
    """In rows of one line."""
    return np.array([1 + 0.75 * label.count("\n") for label in labels])


def _rows(labels: Sequence[str]) -> np.ndarray:
    """Each label's middle: 0, 1, 2 and so on, but further apart around a long one."""
    return _heights(labels).cumsum() - _heights(labels) / 2 - 0.5


def _new_axes(height: float, *, width: float = 7, count: int = 1) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(1, count, figsize=(width * count, height or 4), layout="constrained")[1]


def _chosen(outputs: tuple[Any, ...], output: Any) -> list[int]:
    if output is not None and output not in outputs:
        raise InputError(f"there is no output {output!r} among {outputs}")
    return list(range(len(outputs))) if output is None else [outputs.index(output)]


def _dotted(result: Effect) -> bool:
    return result.categorical or len(result.grid) == 1


def _curves(ax: Any, result: Effect, values: np.ndarray, **look: Any) -> Any:
    places = _places(result.grid, result.categorical)
    order = np.argsort(places)
    return ax.plot(values, places, **look) if result.categorical else ax.plot(places[order], values[order], **look)


def _places(grid: np.ndarray, categorical: bool) -> np.ndarray:
    """Where Matplotlib can put a grid's points. Durations are in days."""
    if categorical:
        return _rows(_labels(grid))
    points = pd.Index(grid)
    if isinstance(points, pd.PeriodIndex):
        points = points.to_timestamp()
    if isinstance(points, pd.TimedeltaIndex):
        return (points / pd.Timedelta(days=1)).to_numpy()
    return points.tz_localize(None).to_numpy() if isinstance(points, pd.DatetimeIndex) else points.to_numpy(float)


def _tidy_dates(axis: Any, grid: np.ndarray) -> None:
    if isinstance(pd.Index(grid), pd.TimedeltaIndex):
        axis.set_major_formatter("{x:g} d")
    elif _places(grid, False).dtype.kind == "M":
        axis.set_major_locator(AutoDateLocator(minticks=2, maxticks=6))
        axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))


def _labels(grid: np.ndarray) -> list[str]:
    return [wrap(show(value)) for value in grid]


def _name_rows(ax: Any, labels: Sequence[str]) -> None:
    ax.set_yticks(_rows(labels), labels, **VERBATIM)
    ax.set_ylim(max(_heights(labels).sum(), 1) - 0.4, -0.6)
