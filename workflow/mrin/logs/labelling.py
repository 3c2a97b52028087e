"""Labelling errors: AI additions that the designer later judged the other way."""

from collections.abc import Iterator, Sequence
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


def d_states(level: LevelHistory, errors: Sequence[LabellingError]) -> list[list[Object]]:
    """For each error, every object that is in the I-state or in the C-state, but not in both."""
    wanted = {count for error in errors for count in (error.turn.begin, error.contradiction)}
    objects: set[Object] = set()
    after = {0: objects.copy()}
    for count, edit in enumerate(level.edits, 1):
        objects ^= {edit.object}
        if count in wanted:
            after[count] = objects.copy()
    return [sorted(after[error.turn.begin] ^ after[error.contradiction]) for error in errors]
