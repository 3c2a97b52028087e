"""A plan for labels of tokens or pixels."""

from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mrin.attribution.library.choosing import RELABEL
from mrin.attribution.library.decisions import DROP, read_decisions
from mrin.attribution.library.plan import Plan
from mrin.attribution.library.suspects import Suspects


class PositionPlan(Plan):
    """It corrects the positions whose labels are clearly wrong, and has no gain to report.

    That takes an array of class numbers with one for each position. Labels of any other form stay as they are.
    """

    def __init__(self, suspects: Suspects, given: Any) -> None:
        self._ids, self._given, self.y = list(suspects.ids), given, copy(given)
        self.keep, self._relabelled, self._decided = (np.full(len(self._ids), each) for each in (True, False, False))
        self._judged = self.gain = self.accuracy_gain = self.retrained = None
        self._can_relabel = isinstance(given, np.ndarray) and all(map(_are_the_same, suspects.labels, given))
        if self._can_relabel and suspects.marked:
            for row, (_, parts) in suspects.marked(np.flatnonzero(suspects.is_suspect).tolist()).items():
                changes = (next(iter(parts.values())) > RELABEL).reshape(given[row].shape)
                self.y[row] = np.where(changes, suspects.suggested[row].reshape(changes.shape), given[row])
                self._relabelled[row] = changes.any()

    def __repr__(self) -> str:
        if self._can_relabel:
            return super().__repr__()
        dropped = f"Of {len(self.keep):,} rows, drop {(~self.keep).sum():,}."
        return f"{dropped} Labels are corrected only in one array of class numbers; review the suspects to drop some."

    def to_frame(self) -> pd.DataFrame:
        rows = np.flatnonzero(~self.keep | self._relabelled)
        decisions = np.where(self.keep[rows], "relabel", "drop")
        reasons = np.where(self._decided[rows], "your decision", "looks wrong")
        return pd.DataFrame(
            {"row": rows, "id": [self._ids[row] for row in rows], "decision": decisions, "reason": reasons}
        )

    def with_decisions(self, path: Path | str) -> Plan:
        new = copy(self)
        new.keep, new.y, new._relabelled, new._decided = map(copy, (self.keep, self.y, self._relabelled, self._decided))
        for row, decision in read_decisions(Path(path).expanduser(), self._ids, None).items():
            if new._relabelled[row]:
                new.y[row] = self._given[row]
            new.keep[row], new._relabelled[row], new._decided[row] = decision != DROP, False, True
        return new


def _are_the_same(found: Any, given: np.ndarray) -> bool:
    """Whether the labels that were read from the loss, with −1 where they do not count, are the user's in place."""
    if not isinstance(found, np.ndarray) or found.size != given.size:
        return False
    return bool(((found.ravel() == given.ravel()) | (found.ravel() < 0)).all())
