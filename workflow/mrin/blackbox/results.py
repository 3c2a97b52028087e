"""What the methods return. Each result has `to_frame()`, and `plot()`, which returns Matplotlib's axes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


def _plots() -> Any:
    """Matplotlib waits until something is drawn."""
    from mrin.blackbox import plots

    return plots


def _frame(values: np.ndarray, index: pd.Index, outputs: tuple[Any, ...]) -> pd.DataFrame:
    return pd.DataFrame(values.reshape(len(index), -1), index, list(outputs))


@dataclass(frozen=True)
class Effect:
    """One curve for each output."""

    feature: str
    outputs: tuple[Any, ...]
    grid: np.ndarray  # (points,): numbers, times or categories
    values: np.ndarray  # (points, outputs)
    method: str = "effect"
    categorical: bool = False

    def to_frame(self) -> pd.DataFrame:
        """A row for each point of the grid, and a column for each output."""
        return _frame(self.values, pd.Index(self.grid, name=self.feature), self.outputs)

    def plot(self, ax: Any = None, *, output: Any = None) -> Any:
        """Lines, or dots for categories: on the axes `ax` or on new ones, of one `output` or of all."""
        return _plots().effect(self, ax, output)


@dataclass(frozen=True)
class Expectations:
    """One curve for each row and output."""

    feature: str
    outputs: tuple[Any, ...]
    grid: np.ndarray  # (points,): numbers, times or categories
    values: np.ndarray  # (points, rows, outputs)
    categorical: bool = False

    def average(self) -> Effect:
        """The partial dependence."""
        means = self.values.mean(axis=1)
        return Effect(self.feature, self.outputs, self.grid, means, "partial dependence", self.categorical)

    def to_frame(self) -> pd.DataFrame:
        """A row for each point of the grid and each row of the data, and a column for each output."""
        index = pd.MultiIndex.from_product([self.grid, range(self.values.shape[1])], names=[self.feature, "row"])
        return _frame(self.values, index, self.outputs)

    def plot(self, ax: Any = None, *, output: Any = None, rows: int = 100) -> Any:
        """Like `Effect.plot` of the average, with the curves of up to so many `rows` behind it."""
        return _plots().expectations(self, ax, output, rows)


@dataclass(frozen=True)
class Surface:
    """The effect of two features together, for each output."""

    features: tuple[str, str]
    outputs: tuple[Any, ...]
    grids: tuple[np.ndarray, np.ndarray]
    values: np.ndarray  # (points of the first, points of the second, outputs)
    method: str = "effect"
    categorical: tuple[bool, bool] = (False, False)

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair of points, and a column for each output."""
        return _frame(self.values, pd.MultiIndex.from_product(self.grids, names=self.features), self.outputs)

    def plot(self, ax: Any = None, *, output: Any = None) -> Any:
        """A heat map of one `output`, on the axes `ax` or on new ones.

        Without `output`, of two classes the second is drawn. More get a map each, and an array of axes is returned.
        """
        return _plots().surface(self, ax, output)


@dataclass(frozen=True)
class Importance:
    """How much the loss grows when a feature is shuffled."""

    features: tuple[str, ...]
    increases: np.ndarray  # (features, repeats)
    measure: str = "added loss"

    @property
    def mean(self) -> np.ndarray:
        return self.increases.mean(axis=1)

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation over the shuffles."""
        return self.increases.std(axis=1)

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature, the most important first."""
        frame = pd.DataFrame({"mean": self.mean, "spread": self.spread}, pd.Index(self.features, name="feature"))
        return frame.sort_values("mean", ascending=False, kind="stable")

    def plot(self, ax: Any = None, *, top: int | None = None) -> Any:
        """Bars for all features or the `top` ones, on the axes `ax` or on new ones."""
        return _plots().importance(self, ax, top)


@dataclass(frozen=True)
class Counterfactual:
    """One row's answer. If none was found, `row` and `outcome` are None and the distance is infinite."""

    row: Any  # a table of one row, of the data's kind
    outcome: Any  # the class or value that the model gives it
    distance: float
    changes: dict[str, tuple[Any, Any]]  # feature: (from, to)
    evaluations: int
    before: Any  # the class or value that the model gives the row as it is
    costs: dict[str, float]  # each change's share of the distance

    @property
    def found(self) -> bool:
        return self.row is not None

    def __str__(self) -> str:
        if not self.found:
            return f"not found in {self.evaluations} evaluations"
        changes = ", ".join(map(self.describe, self.changes))
        return f"{changes or 'no change'} gives {show(self.outcome)} (distance {self.distance:.3g})"

    def describe(self, feature: str) -> str:
        """One change, with as many digits as tell its two values apart."""
        old, new = self.changes[feature]
        digits = next((count for count in range(5, 17) if show(old, count) != show(new, count)), 17)
        return f"{feature} {show(old, digits)} → {show(new, digits)}"

    def to_frame(self) -> pd.DataFrame:
        """A row for each change, with its share of the distance."""
        rows = [(name, old, new, self.costs[name]) for name, (old, new) in self.changes.items()]
        frame = pd.DataFrame(rows, columns=["feature", "from", "to", "cost"], dtype=object)
        return frame.astype({"cost": float}).set_index("feature")

    def plot(self, ax: Any = None) -> Any:
        """A bar for each change, on the axes `ax` or on new ones."""
        return _plots().counterfactual(self, ax)


class Counterfactuals(list[Counterfactual]):
    """An answer for each row."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each change, or one for an answer without any. `row` counts the rows that were asked about."""
        lines = [
            (number, each.found, each.before, each.outcome, each.distance, name, old, new, each.costs.get(name, 0.0))
            for number, each in enumerate(self)
            for name, (old, new) in (each.changes or {"": (None, None)}).items()
        ]
        columns = ["row", "found", "before", "outcome", "distance", "feature", "from", "to", "cost"]
        frame = pd.DataFrame(lines, columns=columns, dtype=object)
        return frame.astype({"row": int, "found": bool, "distance": float, "cost": float})

    def plot(self, ax: Any = None) -> Any:
        """How many of the answers change each feature, on the axes `ax` or on new ones."""
        return _plots().counterfactuals(self, ax)


def show(value: Any, digits: int = 5) -> str:
    """A feature's value or an outcome, as text."""
    if pd.isna(value) is True:
        return "(missing)"
    if isinstance(value, pd.Timestamp | np.datetime64):
        return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    return str(value)
