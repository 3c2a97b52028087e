"""What a designer meant by an edit. In a log, an undo looks like a change of mind, and painting an object looks like
putting the agent's back. Only a session's records tell them apart.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mrin.levels.level import Object
from mrin.logs.events import Event, Kind, read_events
from mrin.logs.history import LevelHistory
from mrin.logs.recording import Recording, read_recording, records_path
from mrin.logs.records import Decided, Edited, Kept, TurnRecord
from mrin.text import MAX_FILE_BYTES

_PUT_BACK = 0.5  # seconds within which format 1 wrote a `kept` record, after the edit that put the addition back


def may_have_undone(log: Path) -> bool:
    """A quick look at a log's records, if it has any. Those over the limit are left to their reader to refuse."""
    path = records_path(log)
    return path.is_file() and (path.stat().st_size > MAX_FILE_BYTES or b'"undo"' in path.read_bytes())


class Undoing:
    """The cause of each edit in one log."""

    def __init__(self, events: Sequence[Event], recording: Recording) -> None:
        # No two actions share a time, so an edit's time leads to its record.
        actions = {each.time: each for each in recording.records if isinstance(each, Edited | Decided)}
        offers = {each.time for each in recording.records if isinstance(each, TurnRecord)}
        approved = defaultdict(list)
        for record in recording.records:
            if isinstance(record, Kept) and not record.by:
                approved[recording.offered(record)].append(record.time or 0.0)

        def cause(time: float, placed: Object) -> str:
            if (action := actions.get(time)) and action.by:
                return (
                    action.by if action.by in ("undo", "redo") else "hand" if isinstance(action, Edited) else "decision"
                )
            return (
                "decision"
                if time in offers or any(abs(time - each) < _PUT_BACK for each in approved[placed])
                else "hand"
            )

        causes: dict[Object, list[str]] = defaultdict(list)  # of each edit of an object, in one level
        self._by_turn = []
        for event in events:
            if event.kind is Kind.GRID_CLEARED:
                causes = defaultdict(list)
            elif event.kind is Kind.ENDED_TURN:
                self._by_turn.append(causes)
            elif event.object:
                causes[event.object].append(cause(event.time, event.object))

    @classmethod
    def read(cls, log: Path) -> "Undoing":
        return cls(read_events(log)[0], read_recording(log))

    def as_meant(self, level: LevelHistory) -> LevelHistory:
        """The level for judging its additions: in its `moments`, what was undone never happened."""
        meant = replace(level)
        meant.moments = {placed: [each.moment for each in edits] for placed, edits in self._edits(level).items()}
        return meant

    def as_decided(self, level: LevelHistory) -> LevelHistory:
        """As `as_meant`, but an addition that was deleted and then painted by hand stays deleted."""
        moments = {}
        for placed, edits in self._edits(level).items():
            stays = [edits[at : at + 2] for at in range(0, len(edits), 2)]  # each is its coming and its going
            own = [stays[0], *(stay for stay in stays[1:] if stay[0].cause != "hand")]
            moments[placed] = [each.moment for stay in own for each in stay]
        decided = replace(level, objects=[each for each in level.objects if len(moments[each]) % 2])
        decided.moments = moments
        return decided

    def _edits(self, level: LevelHistory) -> dict[Object, list["_Edit"]]:
        causes = self._by_turn[level.turns[0].number - 1]
        return {
            placed: _standing(map(_Edit, moments, chain(causes[placed], repeat("hand"))))
            for placed, moments in level.moments.items()
        }


class _Edit(NamedTuple):
    moment: int
    cause: str  # undo, redo, decision or hand


def _standing(edits: Iterable[_Edit]) -> list[_Edit]:
    """Those of one object's edits that stand in the end."""
    standing: list[_Edit] = []
    undone: list[_Edit] = []
    for edit in edits:
        if edit.cause == "undo" and len(standing) > 1:  # the first may be the AI's, which nobody can undo
            undone.append(standing.pop())
        elif edit.cause == "redo" and undone:
            standing.append(undone.pop())
        else:
            standing.append(edit)
            undone = []
    return standing
