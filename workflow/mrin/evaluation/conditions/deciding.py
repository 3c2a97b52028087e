"""How long a designer took to decide, by a rule that holds under every condition and for every format of records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mrin.levels.level import Object
from mrin.logs.events import Event, Kind
from mrin.logs.recording import Recording
from mrin.logs.records import Deleted, Kept, Restored, Shown, Undecided

_ONE_STROKE = 0.05  # seconds; erasures that follow more closely are one sweep of the eraser


class _Act(NamedTuple):
    time: float
    turn: int | None = None  # whose additions have just appeared
    object: Object | None = None  # that was kept or deleted
    by: str | None = None


def seconds_to_decide(
    events: Sequence[Event], recording: Recording, groups: Mapping[tuple[int, Object], int]
) -> dict[tuple[int, int], float]:
    """For each (turn, group) that was decided on before the next turn: the seconds up to its first decision.

    They run from the designer's last edit or decision, or from when the turn came on the screen, if that is later.
    What went with others in one sweep, by the eraser, "Delete the undecided" or a file, has no time of its own.
    `groups` has the group of each turn's additions.
    """
    seconds: dict[tuple[int, int], float] = {}
    decided = set()
    turn, last = 0, _Act(0.0)
    for act in sorted(_acts(events, recording), key=lambda each: each.time):
        turn, gap = act.turn or turn, round(act.time - last.time, 3)
        if act.object and (turn, act.object) in groups and (key := (turn, groups[turn, act.object])) not in decided:
            decided.add(key)
            swept = act.by in ("rest", "again", "file") or (act.by == last.by == "erase" and gap < _ONE_STROKE)
            if gap > 0 and not swept:
                seconds[key] = gap
        last = act
    return seconds


def _acts(events: Sequence[Event], recording: Recording) -> Iterator[_Act]:
    """Deletions come from the log, since format 1 has no record of them, nor of how they were made."""
    causes = {each.time: each.by for each in recording.records if isinstance(each, Deleted)}
    turns = 0
    for event in events:
        turns += event.kind is Kind.ENDED_TURN
        if event.kind is Kind.PLAYER_TURN:
            yield _Act(event.time, turn=turns)
        elif event.kind is Kind.REMOVE:
            yield _Act(event.time, object=event.object, by=causes.get(event.time, "erase"))
        elif event.kind is Kind.ADDED:
            yield _Act(event.time)
    for record in recording.records:
        if isinstance(record, Kept):
            yield _Act(record.time or 0.0, object=recording.offered(record))
        elif isinstance(record, Shown | Undecided | Restored):
            yield _Act(record.time or 0.0)
