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
    for turn in level.turns:
        if turn.end is None:
            continue
        deleted = level.deleted(turn)
        for addition in turn.additions:
            if (addition in deleted) == (addition in final):
                kind = FALSE_NEGATIVE if addition in deleted else FALSE_POSITIVE
                yield LabellingError(kind, addition, turn, level.moments[addition][-1])
