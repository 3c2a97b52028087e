"""One column's effect on every model and class, laid out for the page to draw. Places are percentages."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import dates
from matplotlib.ticker import MaxNLocator
from msgspec.structs import replace

from mrin.blackbox.comparison.records import MISSING, Column, Curve, date_text
from mrin.report.blackbox_format import exact_decimals, show, where

FEW_POINTS = 10
PRESENT = "(present)"
FEW_ROWS = 10  # a category with fewer is not named as the highest or lowest


class Tick(NamedTuple):
    place: float
    label: str


class Line(NamedTuple):
    output: int
    method: str
    points: str  # as SVG's polyline takes them


class Dot(NamedTuple):
    output: int
    place: float
    label: str


class CategoryRow(NamedTuple):
    name: str
    rows: int | None
    dots: dict[str, list[Dot]]  # by model


class Chart(NamedTuple):
    """Numbers have lines, and categories have dots."""

    effects: list[Tick]
    zero: float
    categories: list[CategoryRow]
    lines: dict[str, list[Line]]  # by model
    values: list[Tick]
    edges: list[float]  # of ALE's bins, each of which holds about equally many rows
    missing: dict[str, list[Dot]]  # by model: the effect of a missing number


class Extremes(NamedTuple):
    """The prediction for `output` is higher by `rise` at one value of a column than at another."""

    output: str
    rise: float
    high: float | str
    low: float | str


def shown(curves: Sequence[Curve], column: Column) -> list[Curve]:
    """A column's curves as differences from the average: ALE and partial dependence, or for categories the latter.

    ALE steps from one category to the next, so its errors add up where categories have few rows. A missing number
    gets curves of its own, with one point and the method MISSING.
    """
    local = {(curve.model, curve.output): curve for curve in where(curves, method="ale")}
    found = [] if _has_categories(curves) else list(local.values())
    for curve in where(curves, method="partial_dependence"):
        if _has_categories(curves):
            mean: Any = np.average(curve.values, weights=[column.counts.get(str(at), 1) for at in curve.grid])
        else:
            ale = local[curve.model, curve.output].values
            mean = np.mean(curve.values[: len(ale)]) - np.mean(ale)
        values = np.subtract(curve.values, mean).tolist()
        if curve.grid[-1] == MISSING and not _has_categories(curves):
            found.append(replace(curve, method=MISSING, grid=[MISSING], values=[values.pop()]))
        found.append(replace(curve, grid=curve.grid[: len(values)], values=values))
    return found


def extremes(curves: Sequence[Curve], column: Column) -> Extremes:
    """The largest rise of the first method's curves, or between a missing number and the average present one."""
    found = []
    for curve in where(curves, method=curves[0].method):
        points = list(zip(curve.values, curve.grid, strict=True))
        if not _has_categories(curves) and len(points) > FEW_POINTS:
            points = points[1:-1]  # the ends are single rows, and often outliers
        common = [point for point in points if column.counts.get(str(point[1]), FEW_ROWS) >= FEW_ROWS]
        low, high = (pick(common if len(common) > 1 else points, key=lambda point: point[0]) for pick in (min, max))
        found.append(Extremes(curve.output, high[0] - low[0], high[1], low[1]))
    for curve in where(curves, method=MISSING) if column.counts.get(MISSING, 0) >= FEW_ROWS else []:
        ends = (MISSING, PRESENT) if curve.values[0] > 0 else (PRESENT, MISSING)
        found.append(Extremes(curve.output, abs(curve.values[0]), *ends))
    return max(found, key=lambda each: round(each.rise, 9))  # of two classes, the first


def chart(
    curves: Sequence[Curve], column: Column, outputs: list[str], amount: Callable[[float], str], *, min_scale: float
) -> Chart:
    """`amount` formats a change of the prediction. The axis reaches at least `min_scale`, so noise looks flat."""
    everything = np.concatenate([[-min_scale, min_scale], *(curve.values for curve in curves)])
    reach = np.abs(everything).max() or 1
    low, high = (
        (-reach, reach) if _has_categories(curves) or not everything.any() else (everything.min(), everything.max())
    )
    ticks = [tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high) if low <= tick <= high]

    def place(effect: float) -> float:
        return round(6 + 88 * (effect - low) / (high - low), 1)

    def signed(effect: float) -> str:
        return "0" if abs(effect) < 1e-9 * reach else "+−"[effect < 0] + amount(abs(effect))

    def dot(curve: Curve, effect: float) -> Dot:
        return Dot(outputs.index(curve.output), place(effect), signed(effect))

    effects = [Tick(place(tick), signed(float(tick))) for tick in ticks]
    models = list(dict.fromkeys(curve.model for curve in curves))
    if _has_categories(curves):
        rows = {at: CategoryRow(str(at), column.counts.get(str(at)), {m: [] for m in models}) for at in curves[0].grid}
        for curve in curves:
            for at, value in zip(curve.grid, curve.values, strict=True):
                rows[at].dots[curve.model].append(dot(curve, value))
        ends = [effects[0], effects[len(effects) // 2], effects[-1]]
        return Chart(ends, place(0), list(rows.values()), {}, [], [], {})
    missing = {m: [dot(each, each.values[0]) for each in where(curves, model=m, method=MISSING)] for m in models}
    curves = [curve for curve in curves if curve.method != MISSING]
    least, most = (pick(float(at) for curve in curves for at in curve.grid) for pick in (min, max))

    def across(value: Any) -> float:
        return round(100 * (value - least) / (most - least), 2) if most > least else 50

    lines: dict[str, list[Line]] = {model: [] for model in models}
    for curve in curves:
        points = " ".join(f"{across(x):g},{100 - place(y):g}" for x, y in zip(curve.grid, curve.values, strict=True))
        lines[curve.model].append(Line(outputs.index(curve.output), curve.method, points))
    values = [Tick(across(value), label) for value, label in _value_ticks(column, least, most)]
    return Chart(effects, place(0), [], lines, values, [across(at) for at in curves[0].grid], missing)


def _has_categories(curves: Sequence[Curve]) -> bool:
    return isinstance(curves[0].grid[0], str)


def _value_ticks(column: Column, least: float, most: float) -> list[tuple[float, str]]:
    if least == most:
        return [(least, show(column, least))]
    if column.notation.kind == "date":
        ends = dates.num2date([least, most])
        days = [day for day in dates.AutoDateLocator(minticks=2, maxticks=7).tick_values(*ends) if least <= day <= most]
        return [(day, date_text(day)) for day in days[:: -(-len(days) // 3) or 1]]
    locator = MaxNLocator(4, steps=[1, 2, 5, 10], integer=column.decimals == 0)
    values = [float(value) for value in locator.tick_values(least, most) if least <= value <= most]
    return [(value, show(column, value, exact_decimals(values))) for value in values]
