"""Labelling errors: AI additions that the designer later judged the other way."""

from collections.abc import Iterator
from typing import NamedTuple

from mrin.levels.level import Object
from mrin.logs.history import LevelHistory, Turn

FALSE_POSITIVE = "false_positive"
FALSE_NEGATIVE = "false_negative"


class LabellingError(NamedTuple):
    kind: str
    object: Object
    turn: Turn  # the I-state is this turn's state
    contradiction: int  # the C-state is the level after this many edits


def labelling_errors(level: LevelHistory) -> Iterator[LabellingError]:
    """One per addition that was deleted at first yet is in the final level, or was kept at first yet is not."""
    final = set(level.objects)
    last_edit = {edit.object: count for count, edit in enumerate(level.edits, 1)}
    for turn in level.turns:
        if turn.end is None:
            continue
        deleted = {edit.object for edit in level.answer(turn) if not edit.added}
        for addition in turn.additions:
            if (addition in deleted) == (addition in final):
                kind = FALSE_NEGATIVE if addition in deleted else FALSE_POSITIVE
                yield LabellingError(kind, addition, turn, last_edit[addition])


def d_state(level: LevelHistory, error: LabellingError) -> list[Object]:
    """Every object that is in the I-state or in the C-state, but not in both."""
    changed: set[Object] = set()
    for edit in level.edits[error.turn.begin : error.contradiction]:
        changed ^= {edit.object}
    return sorted(changed)
