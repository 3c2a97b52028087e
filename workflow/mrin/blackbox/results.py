"""What the methods return."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Effect:
    """One curve for each output: `plt.plot(effect.grid, effect.values)`."""

    feature: str
    outputs: tuple[Any, ...]
    grid: np.ndarray  # (points,), numbers or categories
    values: np.ndarray  # (points, outputs)


@dataclass(frozen=True)
class Expectations:
    """One curve for each row and output: `plt.plot(ice.grid, ice.values[:, :, output])`."""

    feature: str
    outputs: tuple[Any, ...]
    grid: np.ndarray  # (points,), numbers or categories
    values: np.ndarray  # (points, rows, outputs)

    def average(self) -> Effect:
        """The partial dependence."""
        return Effect(self.feature, self.outputs, self.grid, self.values.mean(axis=1))


@dataclass(frozen=True)
class Importance:
    """How much the loss grows when a feature is shuffled: `plt.barh(i.features, i.mean, xerr=i.spread)`."""

    features: tuple[str, ...]
    increases: np.ndarray  # (features, repeats)

    @property
    def mean(self) -> np.ndarray:
        return self.increases.mean(axis=1)

    @property
    def spread(self) -> np.ndarray:
        """The standard deviation over the shuffles."""
        return self.increases.std(axis=1)


@dataclass(frozen=True)
class Counterfactual:
    """One row's answer. If none was found, `row` and `outcome` are None and the distance is infinite."""

    row: Any  # a table of one row, of the data's kind
    outcome: Any  # the class or value that the model gives it
    distance: float
    changes: dict[str, tuple[Any, Any]]  # feature: (from, to)
    evaluations: int

    @property
    def found(self) -> bool:
        return self.row is not None

    def __str__(self) -> str:
        if not self.found:
            return f"not found in {self.evaluations} evaluations"
        changes = ", ".join(f"{name} {_show(old)} → {_show(new)}" for name, (old, new) in self.changes.items())
        return f"{changes or 'no change'} gives {_show(self.outcome)} (distance {self.distance:.3g})"


def _show(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)
