"""One designer's session in the browser. Its two files hold all of it, so it outlives the server."""

import asyncio
import time
from collections.abc import Collection, Container, Sequence
from datetime import datetime
from functools import partial
from io import StringIO
from pathlib import Path
from weakref import proxy

from mrin import __version__
from mrin.agent.local.experience import Experience
from mrin.errors import InputError
from mrin.files import FORMAT_VERSION
from mrin.game.definition import MARIO, Game, current_game
from mrin.levels.level import Object, checked_object, in_window
from mrin.logs import records
from mrin.logs.events import Kind, read_events
from mrin.logs.history import Replay
from mrin.logs.records import Addition, Asked, Receipt, Record, Resumed, TurnRecord
from mrin.logs.replay import MAX_TURNS, replay_events
from mrin.logs.writer import LoggedEditor
from mrin.serve import actions
from mrin.serve.actions import PageAction
from mrin.serve.conditions import CONDITIONS
from mrin.serve.drafts import Draft, drafts_in, is_earlier_state
from mrin.serve.journal import CHANGED, Journal
from mrin.serve.questions import is_asked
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
        if not _is_in_use(start.game):
            raise InputError("this session is of another game than the server’s")
        self._journal.mend(stored)
        events, _ = read_events(self._journal.log)
        kinds = [event.kind for event in events]
        if Kind.LOAD_START in kinds:  # the server writes no such line, and the level after it is unknown
            raise InputError(CHANGED)
        self.condition, self._start = start.condition, start
        self._finished, self._format = Kind.STUDY_END in kinds, recording.format
        self._turn_count = kinds.count(Kind.ENDED_TURN)
        *self._cleared, self._draft = drafts_in(events, recording)
        self._experience = None
        if start.learns:
            self._experience = _experience_in(replay_events(events, [], self._journal.log), self._draft.turns)
        changes = [each for each in stored if not isinstance(each, records.Looked)]
        self._question = changes[-1] if isinstance(changes[-1], Asked) else None  # that awaits its answer
        self._last_asked = max((each.number for each in changes if isinstance(each, Asked)), default=0)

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
        question = self._question
        return self._draft.view() | {
            "name": self._journal.log.stem,
            "cleared": [each.view() for each in self._cleared],
            "played": self._turn_count,
            "start": self._draft.window_start(),
            "stuck": self._draft.stuck(),
            "explained": self.condition != "nothing",
            "finished": self._finished,
            "question": question
            and {"turn": question.number, "start": question.start, "candidates": question.candidates},
        }

    def has_held(self, objects: Collection[Object]) -> bool:
        """Whether these objects are an earlier state of the level on the screen, such as one that was saved."""
        return is_earlier_state(objects, read_events(self._journal.log)[0])

    async def explain(self, turn: int, index: int) -> list[dict]:
        """This records nothing: the page says when the answer is in view."""
        self._addition(turn, index)  # which refuses one that is not there
        own = self._experience.own_turns_at(turn) if self._experience else []
        run = await self._runs.find(self._start.run)
        await run.name_objects(self._turn(turn), index, self._draft.states[turn])
        return run.explanation(self._turn(turn), index, self.condition, own)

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
            self._time = round(max(self._time + _TICK, action.time(arrived) - self._began), 3)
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
        """An action's record. One that is refused has not changed the level."""
        match action:
            case actions.Show():
                return records.Shown(self._turn(action.turn).number)
            case actions.Select() | actions.Open() | actions.Close():
                return self._observe(action)
        question, self._question = self._question, None  # whatever changes the level outdates it
        match action:
            case _ if self._finished:
                raise InputError("this session is finished")
            case actions.Stroke():
                return self._edit(action)
            case actions.Decide():
                return self._decide(action)
            case actions.EndTurn():
                return await self._end_turn()
            case actions.Predict():
                if not question or question.number != action.turn or action.choice >= len(question.candidates):
                    raise InputError("this question is no longer open")
                return await self._end_turn(action.choice)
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
        there = placed in self._editor.level and not self._draft.is_deleted(action.turn, action.addition)
        if action.fate == "deleted":
            if there:
                self._editor.remove(placed)
        elif not there and not self._editor.add(placed):
            raise InputError(f"{placed} cannot come back: something else is in its place")
        record = _DECISIONS[action.fate](action.turn, action.addition, action.by)
        self._draft.decisions[action.turn, action.addition] = record
        return record

    async def _end_turn(self, choice: int | None = None) -> TurnRecord | Asked:
        """The agent's turn, or first a question about it. `choice` is the answer to that."""
        if self._turn_count >= MAX_TURNS:
            raise InputError(f"this session is at its limit of {MAX_TURNS:,} turns; press Finish")
        run = await self._runs.find(self._start.run)
        level, number, seed = self._editor.level, self._turn_count + 1, self._journal.log.stem
        # An agent that samples can make another turn with some of the same parts, such as its floor.
        start, never = (
            self._draft.window_start(),
            self._draft.seen - (self._draft.withdrawn() if run.samples else set()),
        )
        own = self._experience.own_turns(level) if self._experience else None
        take = partial(run.turn, number, level, start, never=never, seed=seed, own=own, attempt=self._draft.attempts())
        if number > self._last_asked and is_asked(number, self._start.predicts, seed):
            self._question = await run.question(await take(show="nothing"), level, never=never, seed=seed)
            if self._question:
                self._last_asked = number
                return self._question
        turn = await take(show=self.condition, placebo_of=self._start.placebo_of)
        turn.choice = choice
        additions = [each.object for each in turn.additions]
        if self._experience:
            self._experience.add_turn(number, level, start, additions)
        self._draft.states[number] = in_window(level, start)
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


def _is_in_use(game: Game | None) -> bool:
    """Whether a session's game has the tiles and the grid of the one that is served."""
    own, served = game or MARIO, current_game()
    return (own.sprites, own.window, own.grid) == (served.sprites, served.window, served.grid)


def _checked(objects: Sequence[Object]) -> list[Object]:
    try:
        return [checked_object(*each) for each in objects]
    except ValueError as error:
        raise InputError(str(error)) from None


def _experience_in(replay: Replay, uncleared: Container[int]) -> Experience:
    """As it was gathered while the log was written. The turns `uncleared` are those of the level on the screen."""
    experience = Experience()
    for level in replay.levels:
        for turn, state in level.states():
            experience.add_turn(turn.number, state, turn.start, turn.additions)
        if level.turns[-1].number not in uncleared:
            experience.end_level(level.objects)
    return experience
