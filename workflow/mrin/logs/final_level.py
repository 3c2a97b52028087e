"""A final level with its whole history, from which any earlier state of it follows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from mrin.levels.level import Box, Object, near_window
from mrin.logs.history import LevelHistory
from mrin.mario.sprites import HEIGHT


class Stay(NamedTuple):
    """An object's time in a level: it is there at moment m if came ≤ m < went."""

    object: Object
    came: int
    went: int | None  # None if it is in the final level


class FinalLevel(Struct, frozen=True, dict=True, omit_defaults=True):
    """A moment is a count of edits: at moment 0 the level is empty."""

    id: str
    participant: str
    width: int
    objects: list[Object]  # at the end
    stays: list[Stay] = []  # in the order of placing
    height: int = HEIGHT

    @property
    def area(self) -> Box:
        return Box(0, 0, self.width, self.height)

    def objects_at(self, moment: int, start: int | None = None) -> list[Object]:
        """The level at a moment, in the order of placing; with `start`, only what is near that window."""
        there = self._there(moment)
        if start is not None:
            near, (x, y) = near_window(start), self._spans[:2]
            there &= (near.x <= x) & (x < near.x + near.width) & (near.y <= y) & (y < near.y + near.height)
        return self._chosen(there)

    def difference(self, one: int, other: int) -> list[Object]:
        """The objects that are there at just one of two moments, sorted."""
        first, second = self._there(one), self._there(other)
        return sorted(set(self._chosen(first & ~second)) ^ set(self._chosen(second & ~first)))

    def _there(self, moment: int) -> np.ndarray:
        came, went = self._spans[2:]
        return (came <= moment) & (moment < went)

    def _chosen(self, mask: np.ndarray) -> list[Object]:
        return [self.stays[index].object for index in np.flatnonzero(mask).tolist()]

    @cached_property
    def _spans(self) -> np.ndarray:
        """(4, stays): x, y, came and went."""
        never = np.iinfo(np.int32).max
        rows = [(*each.object[1:], each.came, never if each.went is None else each.went) for each in self.stays]
        return np.array(rows, np.int32).reshape(-1, 4).T.copy()


def final_level(name: str, participant: str, history: LevelHistory) -> FinalLevel:
    """A replayed level under the id `name`."""
    stays = [
        Stay(placed, moment, history.next_edit(placed, moment))
        for moment, (added, placed) in enumerate(history.edits, 1)
        if added
    ]
    return FinalLevel(name, participant, history.width, history.objects, stays, history.height)
