"""What a designer meant by an edit. In a log, an undo looks like a change of mind, and painting an object looks like
putting the agent's back. So does an object that goes with "Try again" and is part of the next suggestion too. Only a
session's records tell them apart.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mrin.levels.level import Object
from mrin.logs.events import Event, Kind, read_events
from mrin.logs.history import LevelHistory, Turn
from mrin.logs.recording import Recording, read_recording, records_path
from mrin.logs.records import Decided, Edited, Kept, TurnRecord
from mrin.text import MAX_FILE_BYTES

_TAKES_BACK = re.compile(b'"(undo|again)"')
_PUT_BACK = 0.5  # seconds within which format 1 wrote a `kept` record, after the edit that put the addition back


def may_have_undone(log: Path) -> bool:
    """A quick look at a log's records, if it has any. Those over the limit are left to their reader to refuse."""
    path = records_path(log)
    return path.is_file() and (path.stat().st_size > MAX_FILE_BYTES or bool(_TAKES_BACK.search(path.read_bytes())))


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
                if action.by in ("undo", "redo", "again"):
                    return action.by
                return "hand" if isinstance(action, Edited) else "decision"
            if time in offers:
                return "offer"
            return "decision" if any(abs(time - each) < _PUT_BACK for each in approved[placed]) else "hand"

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
        return _with_edits(level, self._edits(level))

    def as_decided(self, level: LevelHistory) -> LevelHistory:
        """As `as_meant`, but an addition that was deleted and then painted by hand stays deleted."""
        standing = {}
        for placed, edits in self._edits(level).items():
            first, *later = _stays(edits)
            standing[placed] = [*first, *(edit for stay in later if stay[0].cause != "hand" for edit in stay)]
        return _with_edits(
            replace(level, objects=[each for each in level.objects if len(standing[each]) % 2]), standing
        )

    def _edits(self, level: LevelHistory) -> dict[Object, list["_Edit"]]:
        causes = self._by_turn[level.turns[0].number - 1]
        return {
            placed: _last_offers(_standing(map(_Edit, moments, chain(causes[placed], repeat("hand")))))
            for placed, moments in level.moments.items()
        }


class _Edit(NamedTuple):
    moment: int
    cause: str  # offer, undo, redo, again, decision or hand


def _with_edits(level: LevelHistory, edits: dict[Object, list[_Edit]]) -> LevelHistory:
    """The level with only these edits in its `moments`, and only the additions that are among them."""

    def stands(placed: Object, turn: Turn) -> bool:
        return any(turn.begin < each.moment <= turn.begin + len(turn.additions) for each in edits[placed])

    turns = [replace(turn, additions=[each for each in turn.additions if stands(each, turn)]) for turn in level.turns]
    changed = replace(level, turns=turns)
    changed.moments = {placed: [each.moment for each in own] for placed, own in edits.items()}
    return changed


def _stays(edits: list[_Edit]) -> list[list[_Edit]]:
    """Each is an object's coming, and its going if it went."""
    return [edits[at : at + 2] for at in range(0, len(edits), 2)]


def _last_offers(edits: list[_Edit]) -> list[_Edit]:
    """An object that went with "Try again" and was offered again counts only in the later turn."""
    stays = _stays(edits)
    repeated = [own[-1].cause == "again" and later[0].cause == "offer" for own, later in pairwise(stays)]
    return [
        edit for stay, is_repeated in zip(stays, [*repeated, False], strict=True) if not is_repeated for edit in stay
    ]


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
