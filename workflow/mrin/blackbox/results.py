"""What the methods return. Each result has `to_frame()`, and `plot()`, which returns Matplotlib's axes."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.plots import bars, curves, heat_maps, show


def _frame(values: np.ndarray, index: pd.Index, outputs: tuple[Any, ...]) -> pd.DataFrame:
    return pd.DataFrame(values.reshape(len(index), -1), index, list(outputs))


@dataclass(frozen=True)
class Effect:
    """One curve for each output.

    Attributes:
        feature: Its name.
        outputs: The classes, or the names of a regression's outputs.
        grid: (points,): the feature's numbers, times or categories.
        values: (points, outputs).
        method: What a plot calls the values.
        categorical: Whether the grid holds categories.
    """

    feature: str
    outputs: tuple[Any, ...]
    grid: np.ndarray
    values: np.ndarray
    method: str = "effect"
    categorical: bool = False

    def to_frame(self) -> pd.DataFrame:
        """A row for each point of the grid, and a column for each output."""
        return _frame(self.values, pd.Index(self.grid, name=self.feature), self.outputs)

    def plot(self, ax: Any = None, *, output: Any = None) -> Any:
        """Lines, or dots for categories.

        Args:
            ax: The axes to draw on. By default, new ones.
            output: The one class or output to draw. By default, all.
        """
        return curves(ax, output, **vars(self))


@dataclass(frozen=True)
class Expectations:
    """One curve for each row and output.

    Attributes:
        feature: Its name.
        outputs: The classes, or the names of a regression's outputs.
        grid: (points,): the feature's numbers, times or categories.
        values: (points, rows, outputs).
        categorical: Whether the grid holds categories.
    """

    feature: str
    outputs: tuple[Any, ...]
    grid: np.ndarray
    values: np.ndarray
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
        """The average, with single rows' curves behind it.

        Args:
            ax: The axes to draw on. By default, new ones.
            output: The one class or output to draw. By default, all.
            rows: The most rows to draw.
        """
        drawn = np.linspace(0, self.values.shape[1] - 1, min(rows, self.values.shape[1])).astype(int)
        average = replace(self.average(), method="ICE (thin) and partial dependence")
        return curves(ax, output, **vars(average), individual=self.values[:, drawn])


@dataclass(frozen=True)
class Surface:
    """The effect of two features together, for each output.

    Attributes:
        features: Their names.
        outputs: The classes, or the names of a regression's outputs.
        grids: Each one's numbers, times or categories.
        values: (points of the first, points of the second, outputs).
        method: What a plot calls the values.
        categorical: Whether each grid holds categories.
    """

    features: tuple[str, str]
    outputs: tuple[Any, ...]
    grids: tuple[np.ndarray, np.ndarray]
    values: np.ndarray
    method: str = "effect"
    categorical: tuple[bool, bool] = (False, False)

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair of points, and a column for each output."""
        return _frame(self.values, pd.MultiIndex.from_product(self.grids, names=self.features), self.outputs)

    def plot(self, ax: Any = None, *, output: Any = None) -> Any:
        """A heat map for each output that is drawn. Of several, an array of axes is returned.

        Args:
            ax: The axes to draw on. By default, new ones.
            output: The one class or output to draw. By default the second of two classes, or else all.
        """
        return heat_maps(ax, output, **vars(self))


@dataclass(frozen=True)
class Importance:
    """How much the loss grows when a feature is shuffled.

    Attributes:
        features: Their names.
        increases: (features, repeats).
        measure: What a plot calls them.
    """

    features: tuple[str, ...]
    increases: np.ndarray
    measure: str = "added loss"

    @property
    def mean(self) -> np.ndarray:
        """Each feature's mean over the shuffles."""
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
        """A bar for each feature.

        Args:
            ax: The axes to draw on. By default, new ones.
            top: How many of the most important to draw. By default, all.
        """
        frame = self.to_frame()[:top]
        return bars(ax, list(frame.index), frame["mean"], self.measure, xerr=frame["spread"])


@dataclass(frozen=True)
class Counterfactual:
    """One row's answer. If none was found, `row` and `outcome` are None and the distance is infinite.

    Attributes:
        row: The changed row, as a table of the data's kind.
        outcome: The class or value that the model gives it.
        distance: From the row as it is.
        changes: `{feature: (from, to)}`.
        evaluations: How many rows the model evaluated for this one.
        before: The class or value that the model gives the row as it is.
        costs: Each change's share of the distance.
    """

    row: Any
    outcome: Any
    distance: float
    changes: dict[str, tuple[Any, Any]]
    evaluations: int
    before: Any
    costs: dict[str, float]

    @property
    def found(self) -> bool:
        """Whether the search found an answer."""
        return self.row is not None

    def __str__(self) -> str:
        if not self.found:
            return f"not found in {self.evaluations} evaluations"
        changes = ", ".join(map(self.describe, self.changes))
        return f"{changes or 'no change'} gives {show(self.outcome)} (distance {self.distance:.3g})"

    def describe(self, feature: str) -> str:
        """One change, with as many digits as tell its two values apart.

        Args:
            feature: One of `changes`.
        """
        old, new = self.changes[feature]
        digits = next((count for count in range(5, 17) if show(old, count) != show(new, count)), 17)
        return f"{feature} {show(old, digits)} → {show(new, digits)}"

    def to_frame(self) -> pd.DataFrame:
        """A row for each change, with its share of the distance."""
        rows = [(name, old, new, self.costs[name]) for name, (old, new) in self.changes.items()]
        frame = pd.DataFrame(rows, columns=["feature", "from", "to", "cost"], dtype=object)
        return frame.astype({"cost": float}).set_index("feature")

    def plot(self, ax: Any = None) -> Any:
        """A bar for each change.

        Args:
            ax: The axes to draw on. By default, new ones.
        """
        costs = dict(Counter(self.costs).most_common())
        title = f"{show(self.before)} → {show(self.outcome)}" if self.changes else str(self)
        return bars(ax, [self.describe(name) for name in costs], list(costs.values()), "distance", title=title)


class Counterfactuals(list[Counterfactual]):
    """An answer for each row."""

    def to_frame(self) -> pd.DataFrame:
        """A row for each change, or one for an answer without any. `row` numbers the input rows."""
        lines = [
            (number, each.found, each.before, each.outcome, each.distance, name, old, new, each.costs.get(name, 0.0))
            for number, each in enumerate(self)
            for name, (old, new) in (each.changes or {"": (None, None)}).items()
        ]
        columns = ["row", "found", "before", "outcome", "distance", "feature", "from", "to", "cost"]
        frame = pd.DataFrame(lines, columns=columns, dtype=object)
        return frame.astype({"row": int, "found": bool, "distance": float, "cost": float})

    def plot(self, ax: Any = None) -> Any:
        """How many of the answers change each feature.

        Args:
            ax: The axes to draw on. By default, new ones.
        """
        counts = dict(Counter(name for each in self for name in each.changes).most_common())
        label = f"answers that change it ({sum(each.found for each in self)} of {len(self)} found)"
        ax = bars(ax, list(counts), list(counts.values()), label)
        ax.locator_params(axis="x", integer=True)
        return ax
