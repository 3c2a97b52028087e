"""What a counterfactual must achieve, for each of several rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mrin.blackbox.model import BlackBox
from mrin.errors import InputError


@dataclass(frozen=True)
class ClassGoal:
    classes: np.ndarray  # (rows,) positions
    leave: bool  # any class but that one will do

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, classes=self.classes[rows])

    def met(self, decisions: np.ndarray) -> np.ndarray:
        """Decisions and result are (rows, candidates)."""
        return (decisions == self.classes[:, None]) != self.leave

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        """(rows, candidates, ways, conditions). The goal is met if all the conditions of any one way are positive."""
        count = outputs.shape[2]
        ranked = np.take_along_axis(outputs, (self.classes[:, None, None] + np.arange(count)) % count, axis=2)
        leads = ranked[..., :1] - ranked[..., 1:]
        return -leads[..., :, None] if self.leave else leads[..., None, :]


@dataclass(frozen=True)
class ValueGoal:
    low: np.ndarray  # (rows,)
    high: np.ndarray

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, low=self.low[rows], high=self.high[rows])

    def met(self, decisions: np.ndarray) -> np.ndarray:
        return (decisions >= self.low[:, None]) & (decisions <= self.high[:, None])

    def margins(self, outputs: np.ndarray) -> np.ndarray:
        room = np.stack([outputs - self.low[:, None, None], self.high[:, None, None] - outputs], axis=3)
        return np.nan_to_num(room, posinf=1)

    def near_side(self, now: np.ndarray) -> Self:
        """The goal without the end that is farther from each row's present value."""
        return replace(
            self, low=np.where(now > self.high, -np.inf, self.low), high=np.where(now < self.low, np.inf, self.high)
        )


Goal = ClassGoal | ValueGoal


def make_goal(box: BlackBox, wanted: Any, now: np.ndarray) -> Goal:
    """`now` is the model's decision for each row."""
    if box.classes is not None:
        if wanted is None:
            return ClassGoal(now, leave=True)
        return ClassGoal(_for_each_row(box.class_positions(wanted), len(now)), leave=False)
    if wanted is None or (isinstance(wanted, tuple) and len(wanted) != 2):
        raise InputError("a regression needs a wanted value, or a tuple (low, high)")
    ends = wanted if isinstance(wanted, tuple) else (wanted, wanted)
    goal = ValueGoal(*(_for_each_row(np.asarray(end, dtype=float).ravel(), len(now)) for end in ends))
    if not (goal.low <= goal.high).all():
        raise InputError("the wanted values must be numbers, the low one first")
    return goal if isinstance(wanted, tuple) else goal.near_side(now)


def _for_each_row(values: np.ndarray, rows: int) -> np.ndarray:
    if len(values) not in (1, rows):
        raise InputError(f"there are {rows} rows, but {len(values)} wanted outcomes")
    return np.broadcast_to(values, rows)
