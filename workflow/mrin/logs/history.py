"""What a log says happened: levels, their edits and the AI's turns."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from mrin.levels.level import Object


class Edit(NamedTuple):
    added: bool  # else removed
    object: Object


class Turn(Struct):
    """One AI turn. `begin` and `end` count the edits of its level."""

    number: int  # from 1, across the whole log
    start: int  # first column of the window that the editor sent
    begin: int  # when the designer handed over
    additions: list[Object] = []
    end: int | None = None  # when the designer's next turn ended; None if they never got to answer


class LevelHistory(Struct):
    """A level from empty until a clear, a load or the end of the log."""

    number: int  # from 1, across the whole log
    width: int
    edits: list[Edit] = []
    turns: list[Turn] = []
    objects: list[Object] = []  # the final level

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

    def answer(self, turn: Turn) -> list[Edit]:
        """The edits from a turn's hand-over to the end of the designer's next turn."""
        return self.edits[turn.begin : turn.end]

    def kept(self, turn: Turn) -> set[Object]:
        """A turn's additions that are there when the designer's next turn ends."""
        present = {edit.object: edit.added for edit in self.answer(turn)}
        return {addition for addition in turn.additions if present[addition]}


class Replay(Struct):
    """One log. `levels` are those whose contents are known and that have an AI turn."""

    status: str  # closed, cut or empty
    levels: list[LevelHistory]
    turns: int  # AI turns, those on unknown levels too
    warnings: list[str]
