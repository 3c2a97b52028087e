"""What a log says happened: levels, their edits and the AI's turns."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec import Struct

from mrin.levels.level import Object
from mrin.mario.sprites import HEIGHT


class Edit(NamedTuple):
    added: bool  # else removed
    object: Object


class Turn(Struct):
    """One AI turn. `begin` and `end` are moments: they count the edits of its level."""

    number: int  # from 1, across the whole log
    start: int  # of the window that the editor sent
    begin: int  # when the designer handed over
    additions: list[Object] = []
    end: int | None = None  # when the designer's next turn ended; None if they never got to answer


class LevelHistory(Struct, dict=True, omit_defaults=True):
    """A level from empty until a clear, a load or the end of the log."""

    number: int  # from 1, across the whole log
    width: int
    edits: list[Edit] = []
    turns: list[Turn] = []
    objects: list[Object] = []  # the final level
    height: int = HEIGHT

    def states(self) -> Iterator[tuple[Turn, list[Object]]]:
        """Each turn, with the level as the designer handed it over."""
        objects: dict[Object, None] = {}
        done = 0
        for turn in self.turns:
            for added, placed in self.edits[done : turn.begin]:
                if added:
                    objects[placed] = None
                else:
                    del objects[placed]
            done = turn.begin
            yield turn, list(objects)

    def kept(self, turn: Turn) -> set[Object]:
        """A turn's additions that are there when the designer's next turn ends."""
        end = len(self.edits) if turn.end is None else turn.end
        return {addition for addition in turn.additions if bisect_right(self.moments[addition], end) % 2}

    def deleted(self, turn: Turn) -> set[Object]:
        """A turn's additions that were deleted by the end of the designer's next turn, even if put back."""
        end = len(self.edits) if turn.end is None else turn.end
        # The addition is one edit, so a second means a deletion.
        return {
            addition
            for addition in turn.additions
            if bisect_right(self.moments[addition], end) - bisect_right(self.moments[addition], turn.begin) > 1
        }

    def next_edit(self, placed: Object, after: int) -> int | None:
        """The first moment after another at which an object comes or goes."""
        moments = self.moments[placed]
        index = bisect_right(moments, after)
        return moments[index] if index < len(moments) else None

    @cached_property
    def moments(self) -> dict[Object, list[int]]:
        """When each object came and went, by turns. Ask only once the level is replayed to its end."""
        moments: dict[Object, list[int]] = {}
        for moment, edit in enumerate(self.edits, 1):
            moments.setdefault(edit.object, []).append(moment)
        return moments


class UnusedLevel(NamedTuple):
    """A level that has no AI turn, or whose contents are unknown."""

    after: int  # the number of the last level before it, or 0
    objects: int | None  # how many it ends with, if that is known


class Replay(Struct):
    """One log. `levels` are those whose contents are known and that have an AI turn."""

    status: str  # closed, cut or empty
    levels: list[LevelHistory]
    turns: int  # AI turns, those on unknown levels too
    warnings: list[str]
    simulated: bool = False  # by the log's contents; `LogFile.simulated` goes by its place
    unused: list[UnusedLevel] = []
