"""The labels of tokens or pixels, as a plan corrects them."""

from copy import copy
from typing import Any

import numpy as np

from mrin.attribution.library.choosing import RELABEL, Choice
from mrin.attribution.library.suspects import Suspects


class PositionLabels:
    """Only one array with a class number for each position is corrected. Other forms have no `targets`."""

    def __init__(self, suspects: Suspects, given: Any) -> None:
        self._suspects, self.given, count = suspects, given, len(suspects.ids)
        can_relabel = isinstance(given, np.ndarray) and all(map(_are_the_same, suspects.labels, given))
        self.targets = given.reshape(count, -1) if can_relabel else np.empty((count, 0))

    def corrected(self) -> Choice:
        """With the suggested class at each position whose label is clearly wrong."""
        suspects, targets, count = self._suspects, self.targets.copy(), len(self.targets)
        if targets.size and suspects.marked:
            for row, (_, parts) in suspects.marked(np.flatnonzero(suspects.is_suspect).tolist()).items():
                changes = next(iter(parts.values())).ravel() > RELABEL
                targets[row, changes] = suspects.suggested[row].ravel()[changes]
        return Choice(np.ones(count, bool), targets, np.zeros(count, bool))

    def relabelled(self, rows: np.ndarray, targets: np.ndarray) -> Any:
        y = copy(self.given)
        if targets.size:
            y[rows] = targets[rows].reshape(-1, *y.shape[1:])
        return y


def _are_the_same(found: Any, given: np.ndarray) -> bool:
    """Whether the labels that were read from the loss, with −1 where they do not count, are the user's in place."""
    if not isinstance(found, np.ndarray) or found.size != given.size:
        return False
    return bool(((found.ravel() == given.ravel()) | (found.ravel() < 0)).all())
