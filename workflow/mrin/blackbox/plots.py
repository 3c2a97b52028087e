"""Plots of curves, heat maps and bars. Long names wrap, and new figures grow to hold them.

Matplotlib is imported only when something is drawn.
"""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mrin.errors import InputError

NAME_WIDTH, TITLE_WIDTH = 32, 60  # characters in a line
ROW_HEIGHT = 0.26  # inches
VERBATIM = {"parse_math": False}  # a name may hold dollar signs


def curves(
    ax: Any,
    output: Any,
    *,
    feature: str,
    outputs: tuple[Any, ...],
    grid: np.ndarray,
    values: np.ndarray,
    method: str,
    categorical: bool,
    individual: np.ndarray | None = None,
) -> Any:
    """A line for each output, or dots for categories. `individual` (points, rows, outputs) is drawn behind them."""
    chosen, places = _chosen(outputs, output), _places(grid, categorical)
    ax = ax or _new_axes(height_for(_labels(grid)) if categorical else 0)
    order = np.argsort(places)

    def draw(heights: np.ndarray, **look: Any) -> Any:
        return ax.plot(*((heights, places) if categorical else (places[order], heights[order])), **look)

    dotted = categorical or len(grid) == 1
    lines = [draw(values[:, k], marker="o" * dotted, linestyle="none" if dotted else "-")[0] for k in chosen]
    if individual is not None:
        for k, line in zip(chosen, lines, strict=True):
            draw(individual[..., k], color=line.get_color(), lw=0.5, alpha=0.25, zorder=1)
            line.set_linewidth(2.8)
    if len(outputs) > 1:
        legend = ax.legend(lines, [wrap(str(outputs[k])) for k in chosen], loc="upper left", bbox_to_anchor=(1, 1))
        for text in legend.get_texts():
            text.set(**VERBATIM)
    _label_axis(ax.yaxis if categorical else ax.xaxis, feature, grid, categorical)
    (ax.set_xlabel if categorical else ax.set_ylabel)(method, **VERBATIM)
    if categorical:
        _name_rows(ax, _labels(grid))
    return ax


def heat_maps(
    ax: Any,
    output: Any,
    *,
    features: tuple[str, str],
    outputs: tuple[Any, ...],
    grids: tuple[np.ndarray, np.ndarray],
    values: np.ndarray,
    method: str,
    categorical: tuple[bool, bool],
) -> Any:
    chosen = [1] if output is None and len(outputs) == 2 else _chosen(outputs, output)
    if ax is None:
        width, height = (height_for(_labels(grid)) * named for grid, named in zip(grids, categorical, strict=True))
        ax = _new_axes(max(height, 4.2), width=max(width + 2.5, 5.6) + 2 * categorical[1], count=len(chosen))
    if np.size(ax) != len(chosen):
        raise InputError(f"there are {len(chosen)} outputs; choose one with `output`, or pass as many axes")
    places = list(map(_places, grids, categorical))
    cells = values[np.ix_(*map(np.argsort, places), np.array(chosen))]
    low, high, reach = cells.min(), cells.max(), np.abs(cells).max() or 1
    colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach} if low <= 0 <= high else {"vmin": low, "vmax": high}
    for panel, k, layer in zip(np.ravel(ax), chosen, cells.T, strict=True):
        mesh = panel.pcolormesh(*map(np.sort, places), layer, shading="nearest", **colours)
        for j, (axis, limit) in enumerate([(panel.xaxis, panel.set_xlim), (panel.yaxis, panel.set_ylim)]):
            _label_axis(axis, features[j], grids[j], categorical[j], rotation=90 * (j == 0))
            if not categorical[j] and len(places[j]) > 1:  # the outer cells would reach past the grid
                limit(places[j].min(), places[j].max())
        if len(outputs) > 1:
            panel.set_title(wrap(str(outputs[k]), TITLE_WIDTH), **VERBATIM)
    panel.figure.colorbar(mesh, ax=ax, label=method)
    return ax


def bars(ax: Any, names: Sequence[str], sizes: Any, label: str, *, title: str = "", **look: Any) -> Any:
    """A horizontal bar for each name, from the top down."""
    labels = [wrap(name) for name in names]
    ax = ax or _new_axes(height_for(labels))
    ax.barh(_rows(labels), sizes, **look)
    _name_rows(ax, labels)
    ax.set_xlabel(label, **VERBATIM)
    if title:
        ax.set_title(wrap(title, TITLE_WIDTH), **VERBATIM)
    return ax


def show(value: Any, digits: int = 5) -> str:
    """A feature's value or an outcome, as text."""
    if pd.isna(value) is True:
        return "(missing)"
    if isinstance(value, pd.Timestamp | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return str(value)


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


def _label_axis(axis: Any, name: str, grid: np.ndarray, categorical: bool, rotation: int = 0) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axis.set_label_text(wrap(name, TITLE_WIDTH), **VERBATIM)
    if categorical:
        axis.set_ticks(_places(grid, True), _labels(grid), rotation=rotation, **VERBATIM)
    elif isinstance(pd.Index(grid), pd.TimedeltaIndex):
        axis.set_major_formatter("{x:g} d")
    elif _places(grid, False).dtype.kind == "M":
        axis.set_major_locator(AutoDateLocator(minticks=2, maxticks=6))
        axis.set_major_formatter(ConciseDateFormatter(axis.get_major_locator()))


def _labels(grid: np.ndarray) -> list[str]:
    return [wrap(show(value)) for value in grid]


def _name_rows(ax: Any, labels: Sequence[str]) -> None:
    ax.set_yticks(_rows(labels), labels, **VERBATIM)
    ax.set_ylim(max(_heights(labels).sum(), 1) - 0.4, -0.6)
