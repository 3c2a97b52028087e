"""The black-box page's labels, and a column's values as its file writes them."""

import math
from collections.abc import Iterable
from typing import TypeVar

from mrin.blackbox.comparison import synthetic
from mrin.blackbox.comparison.records import Column, date_text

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
GROUPED_FROM = 10_000  # so that a year has no comma
MAX_DECIMALS = 50
PLAIN_DECIMALS, PLAIN_UP_TO = 8, 1e15  # beyond these, a number gets an exponent


def where(records: Iterable[T], **fields: object) -> list[T]:
    return [r for r in records if all(getattr(r, name) == value for name, value in fields.items())]


def show(column: Column, value: float | str, decimals: int | None = None) -> str:
    """A value with its unit, and with the column's own decimals unless others are given."""
    notation = column.notation
    if isinstance(value, str):
        return value
    if notation.kind == "date":
        return date_text(value)
    decimals = column.decimals if decimals is None else decimals
    grouping = "," * (abs(value) >= GROUPED_FROM or bool(notation.prefix))
    sign = "−" * (round(value, decimals) < 0)
    digits = f"{abs(value):{grouping}.{decimals}f}"
    if abs(value) >= PLAIN_UP_TO or decimals > PLAIN_DECIMALS:
        digits = repr(float(f"{abs(round(value, decimals)):.15g}"))
    return f"{sign}{notation.prefix}{digits}{notation.suffix}"


def show_apart(column: Column, old: float | str, new: float | str, *, exact: bool) -> tuple[str, str]:
    """Two values with as many decimals as tell them apart and, if `exact`, as the new one has."""
    for decimals in range(column.decimals, MAX_DECIMALS):
        whole = not exact or isinstance(new, str) or math.isclose(round(new, decimals), new, rel_tol=1e-14)
        if old == new or (whole and show(column, old, decimals) != show(column, new, decimals)):
            return show(column, old, decimals), show(column, new, decimals)
    return show(column, old, MAX_DECIMALS), show(column, new, MAX_DECIMALS)


def exact_decimals(values: Iterable[float]) -> int:
    """The fewest decimals that show round numbers, such as an axis's, without loss."""
    values = list(values)
    size = max(map(abs, values), default=0)
    fits = (n for n in range(MAX_DECIMALS) if all(abs(round(value, n) - value) <= 1e-9 * size for value in values))
    return next(fits, MAX_DECIMALS)
