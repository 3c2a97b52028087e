"""One designer's session in the browser. Its two files hold all of it, so it outlives the server."""

import asyncio
import time
from collections.abc import Container, Sequence
from datetime import datetime
from io import StringIO
from pathlib import Path
from weakref import proxy

from mrin import __version__
from mrin.agent.local.experience import Experience
from mrin.errors import InputError
from mrin.files import FORMAT_VERSION
from mrin.levels.level import Object, checked_object
from mrin.logs import records
from mrin.logs.events import Kind, read_events
from mrin.logs.records import Addition, Receipt, Record, Resumed, TurnRecord
from mrin.logs.replay import MAX_TURNS, current_level, replay_log
from mrin.logs.writer import LoggedEditor
from mrin.serve import actions
from mrin.serve.actions import PageAction
from mrin.serve.conditions import CONDITIONS
from mrin.serve.drafts import Draft, drafts_in
from mrin.serve.journal import CHANGED, Journal
from mrin.serve.live import turn_view
from mrin.serve.runs import LiveRuns

_TICK = 0.001  # seconds, the log's last digit. No two actions share a time, so times give their order.
_DECISIONS: dict[str, type[records.Decision]] = {
    "kept": records.Kept,
    "deleted": records.Deleted,
    "undecided": records.Undecided,
}


class Session:
    """Hold `lock` while using it, and `load` it first if it is `stale`: ahead of its files, after a failure."""

    def __init__(self, log: Path, runs: LiveRuns) -> None:
        self.lock = asyncio.Lock()
        self._journal, self._runs = Journal(log), runs
        self.load()

    def load(self) -> None:
        """Take up the session where its files stop."""
        recording = self._journal.read()
        stored, start = recording.records, recording.start
        if not start or start.condition not in CONDITIONS:
            raise InputError(CHANGED)
        self._journal.mend(stored)
        if current_level(self._journal.log) is None:
            raise InputError(CHANGED)
        events, _ = read_events(self._journal.log)
        kinds = [event.kind for event in events]
        self.condition, self._agent = start.condition, start.run
        self._finished, self._format = Kind.STUDY_END in kinds, recording.format
        self._turn_count = kinds.count(Kind.ENDED_TURN)
        *self._cleared, self._draft = drafts_in(events, recording.turns)
        self._decisions = {(r.turn, r.addition): r for r in stored if isinstance(r, records.Decided)}
        self._experience = _experience_in(self._journal.log, self._draft.turns) if start.learns else None

        receipts = [each for each in stored if isinstance(each, Receipt)]
        self._serials = {each.sender: each.serial for each in receipts if each.serial is not None}
        self._time = max([0.0, *(each.time or 0.0 for each in receipts), *(event.time for event in events)])
        # The machine's clock may have been set back since.
        self._began = min(datetime.fromisoformat(start.date).timestamp(), time.time() - self._time)
        self._unlogged = StringIO()
        me = proxy(self)  # with no cycle, a session that is put away is freed at once
        self._editor = LoggedEditor(self._unlogged, lambda: me._time, self._draft.level)
        if not kinds:
            self._editor.start()
        elif kinds.count(Kind.ENDED_TURN) > kinds.count(Kind.PLAYER_TURN):  # format 1 cannot complete a cut turn
            self._editor.hand_back()
        self._journal.write_log(self._take_lines())
        self.stale = False

    def view(self) -> dict:
        kept = (key for key, last in self._decisions.items() if isinstance(last, records.Kept))
        return {
            "name": self._journal.log.stem,
            "objects": list(self._editor.level),
            "turns": [turn_view(turn) for turn in self._draft.turns.values()],
            "kept": sorted(key for key in kept if key[0] in self._draft.turns),
            "start": self._draft.window_start(),
            "explained": self.condition != "nothing",
            "finished": self._finished,
        }

    async def explain(self, turn: int, index: int) -> list[dict]:
        """This records nothing: the page says when the answer is in view."""
        addition = self._addition(turn, index)
        own = self._experience.own_turns_at(turn) if self._experience else []
        return (await self._runs.find(self._agent)).explanation(addition, self.condition, own)

    async def perform(self, queue: Sequence[PageAction], arrived: float) -> list[str]:
        """Do and save those actions that are new, in order. Returns why any were refused.

        `arrived` is the `time.time()` from which their ages count back.
        """
        self.stale = True
        full = self._journal.is_full()
        made: list[Record] = []
        refusals = []
        for action in queue:
            if action.serial <= self._serials.get(action.sender, -1):
                continue
            self._serials[action.sender] = action.serial
            self._time = round(max(self._time + _TICK, arrived - action.age - self._began), 3)
            try:
                if full and not (isinstance(action, actions.Finish) and not self._finished):
                    raise InputError("this session’s files are at their limit; press Finish")
                record = await self._perform(action)
            except InputError as refusal:
                refusals.append(str(refusal))
                continue
            record.time, record.sender, record.serial = self._time, action.sender, action.serial
            record.log = self._take_lines()
            made.append(record)
        if made and self._format < FORMAT_VERSION:
            made.insert(0, Resumed(FORMAT_VERSION, __version__))
            self._format = FORMAT_VERSION
        if made:
            await asyncio.to_thread(self._journal.save, made)
        self.stale = False
        return refusals

    async def _perform(self, action: PageAction) -> records.ActionRecord:
        """An action's record. One that is refused has changed nothing."""
        match action:
            case actions.Show():
                return records.Shown(self._turn(action.turn).number)
            case actions.Select() | actions.Open() | actions.Close():
                return self._observe(action)
            case _ if self._finished:
                raise InputError("this session is finished")
            case actions.Stroke():
                return self._edit(action)
            case actions.Decide():
                return self._decide(action)
            case actions.EndTurn():
                return await self._end_turn()
            case actions.Clear():
                self._clear()
                return records.Cleared()
            case actions.Restore():
                return self._restore(action)
            case actions.Finish():
                self._editor.end()
                self._finished = True
                return records.Finished()

    def _observe(self, action: actions.Select | actions.Open | actions.Close) -> records.Looked:
        if isinstance(action, actions.Close):  # by now, Clear may have taken its turn away
            return records.Closed(action.turn, action.addition)
        methods = list(self._addition(action.turn, action.addition).teachers)
        if isinstance(action, actions.Select):
            return records.Selected(action.turn, action.addition, action.by)
        if action.answer >= len(methods):
            raise InputError("this addition has no such explanation")
        return records.Opened(action.turn, action.addition, methods[action.answer], action.rank)

    def _edit(self, action: actions.Stroke) -> records.Edited:
        """What cannot be done is passed over, as in the Morai Maker editor."""
        remove, add = _checked(action.remove), _checked(action.add)
        for placed in remove:
            if placed in self._editor.level:
                self._editor.remove(placed)
        self._draft.seen.update(placed for placed in add if self._editor.add(placed))
        return records.Edited(action.by)

    def _clear(self) -> None:
        if self._experience:
            self._experience.end_level(self._editor.level)
        self._editor.clear()
        self._cleared.append(self._draft)
        self._draft = Draft(self._editor.level)

    def _restore(self, action: actions.Restore) -> records.Restored | records.Edited:
        """Once the agent has had a turn on the next level, a Clear stands, and its objects begin a new one."""
        objects = _checked(action.add)
        if not self._cleared or set(self._cleared[-1].level) != set(objects):
            self._clear()
            self._draft.seen.update(placed for placed in objects if self._editor.add(placed))
            return records.Edited("undo")
        self._draft = self._cleared.pop()
        self._editor.undo_clear(self._draft.level)
        if self._experience and self._draft.turns:
            self._experience.resume_level()
        return records.Restored()

    def _decide(self, action: actions.Decide) -> records.Decision:
        placed = self._addition(action.turn, action.addition).object
        if action.fate == "deleted":
            if placed in self._editor.level:
                self._editor.remove(placed)
        elif placed not in self._editor.level and not self._editor.add(placed):
            raise InputError(f"{placed} cannot come back: something else is in its place")
        record = _DECISIONS[action.fate](action.turn, action.addition, action.by)
        self._decisions[action.turn, action.addition] = record
        return record

    async def _end_turn(self) -> TurnRecord:
        if self._turn_count >= MAX_TURNS:
            raise InputError(f"this session is at its limit of {MAX_TURNS:,} turns; press Finish")
        run = await self._runs.find(self._agent)
        level, number = self._editor.level, self._turn_count + 1
        start = self._draft.window_start()
        own = self._experience.own_turns(level) if self._experience else None
        turn = await run.turn(
            number, level, start, never=self._draft.seen, show=self.condition, seed=self._journal.log.stem, own=own
        )
        additions = [each.object for each in turn.additions]
        if self._experience:
            self._experience.add_turn(number, level, start, additions)
        self._draft.seen.update(self._editor.partner_turn(additions, start=start))
        self._draft.turns[number], self._turn_count, self._cleared = turn, number, []
        return turn

    def _turn(self, number: int) -> TurnRecord:
        if number not in self._draft.turns:
            raise InputError("this level has no such turn")
        return self._draft.turns[number]

    def _addition(self, turn: int, index: int) -> Addition:
        additions = self._turn(turn).additions
        if index >= len(additions):
            raise InputError("this level has no such addition")
        return additions[index]

    def _take_lines(self) -> str:
        """What the editor has logged since this was last asked."""
        text = self._unlogged.getvalue()
        self._unlogged.seek(0)
        self._unlogged.truncate()
        return text


def _checked(objects: Sequence[Object]) -> list[Object]:
    try:
        return [checked_object(*each) for each in objects]
    except ValueError as error:
        raise InputError(str(error)) from None


def _experience_in(log: Path, uncleared: Container[int]) -> Experience:
    """As it was gathered while the log was written. The turns `uncleared` are those of the level on the screen."""
    experience = Experience()
    for level in replay_log(log).levels:
        for turn, state in level.states():
            experience.add_turn(turn.number, state, turn.start, turn.additions)
        if level.turns[-1].number not in uncleared:
            experience.end_level(level.objects)
    return experience
