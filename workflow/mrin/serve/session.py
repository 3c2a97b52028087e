"""One designer's session in the browser. Its two files hold all of it, so it outlives the server."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mrin.errors import InputError
from mrin.levels.level import Object
from mrin.logs.events import Kind, read_events
from mrin.logs.replay import current_level
from mrin.logs.writer import LoggedEditor
from mrin.serve.live import LiveRun
from mrin.serve.records import Addition, Kept, Opened, Start, TurnRecord, append_record, read_records, turn_view

MAX_FILE_BYTES = 16 * 2**20  # half of what the log's reader takes


def records_path(log: Path) -> Path:
    return log.with_suffix(".jsonl")


class Session:
    """Hold `lock` while using it. It is `stale` once a write has failed, until the next `load`."""

    def __init__(self, log: Path, run: LiveRun) -> None:
        self.lock = asyncio.Lock()
        self._log, self._records, self._run = log, records_path(log), run
        self.load()

    def load(self) -> None:
        """Take up the session where its files stop."""
        records = read_records(self._records)
        level = current_level(self._log)
        if not records or not isinstance(records[0], Start) or level is None:
            raise InputError("this session’s files were changed, so it cannot go on")
        if records[0].run != self._run.fingerprint:
            raise InputError("this session began with another agent, so it cannot go on; its log is safe")
        events, _ = read_events(self._log)
        kinds = [event.kind for event in events]
        cleared = max((at for at, kind in enumerate(kinds) if kind is Kind.GRID_CLEARED), default=0)
        self.condition, self.level, self.finished = records[0].condition, level, Kind.STUDY_END in kinds
        self._launched = time.monotonic() - (events[-1].time if events else 0.0)
        self._seen = {event.object for event in events[cleared:] if event.object}  # since the level began
        self._turn_count = kinds.count(Kind.ENDED_TURN)
        numbers = range(kinds[:cleared].count(Kind.ENDED_TURN) + 1, self._turn_count + 1)
        self._turns = {r.number: r for r in records if isinstance(r, TurnRecord) and r.number in numbers}
        self._kept = {(r.turn, r.addition) for r in records if isinstance(r, Kept)}
        self._mend(kinds)
        self.stale = False

    def view(self) -> dict:
        return {
            "name": self._log.stem,
            "objects": list(self.level),
            "turns": [turn_view(turn) for turn in self._turns.values()],
            "kept": sorted(self._kept),
            "next": self._turn_count + 1,
            "explained": self.condition != "nothing",
            "finished": self.finished,
        }

    def edit(self, edits: Iterable[tuple[bool, Object]]) -> None:
        """Add (True) or remove objects. What cannot be done is passed over, so the page may send it twice."""
        with self._editor() as editor:
            for adding, placed in edits:
                if adding and editor.add(placed):
                    self._seen.add(placed)
                elif not adding and placed in editor.level:
                    editor.remove(placed)

    async def end_turn(self, number: int) -> None:
        """Let the agent take turn `number`, unless it has: a double click makes one turn."""
        if number != self._turn_count + 1:
            return
        with self._editor() as editor:
            start = self.level.window_start()
            turn = await self._run.turn(
                number, self.level, start, never=self._seen, show=self.condition, seed=self._log.stem
            )
            append_record(self._records, turn)  # first, so that no logged addition is without its teachers
            self._seen.update(editor.partner_turn(each.object for each in turn.additions))
        self._turns[number], self._turn_count = turn, number

    def explain(self, turn: int, index: int) -> list[dict]:
        addition = self._addition(turn, index)
        if not self.finished and addition.teachers:
            self._check_size()
            append_record(self._records, Opened(turn, index, self._now()))
        return self._run.explanation(addition, self.condition)

    def keep(self, turn: int, index: int) -> None:
        """Approve an addition, and put it back if it was deleted."""
        placed = self._addition(turn, index).object
        self.edit([(True, placed)])
        if placed not in self.level:
            raise InputError(f"{placed} cannot come back: something else is in its place")
        append_record(self._records, Kept(turn, index, self._now()))
        self._kept.add((turn, index))

    def clear(self) -> None:
        with self._editor() as editor:
            editor.clear()
        self.level, self._seen, self._turns = editor.level, set(), {}

    def finish(self) -> None:
        if not self.finished:
            with self._open() as editor:
                editor.end()
            self.finished = True

    def _now(self) -> float:
        return round(time.monotonic() - self._launched, 3)

    def _addition(self, turn: int, index: int) -> Addition:
        if turn not in self._turns or not 0 <= index < len(self._turns[turn].additions):
            raise InputError("this level has no such addition")
        return self._turns[turn].additions[index]

    def _check_size(self) -> None:
        if max(path.stat().st_size for path in (self._log, self._records)) > MAX_FILE_BYTES:
            raise InputError(f"this session is at its limit of {MAX_FILE_BYTES >> 20} MiB; press Finish")

    @contextmanager
    def _editor(self) -> Iterator[LoggedEditor]:
        if self.finished:
            raise InputError("this session is finished")
        self._check_size()
        with self._open() as editor:
            yield editor

    @contextmanager
    def _open(self) -> Iterator[LoggedEditor]:
        with self._log.open("a", encoding="utf-8", buffering=1) as file:
            yield LoggedEditor(file, self._now, self.level)

    def _mend(self, kinds: list[Kind]) -> None:
        """Close a line or an AI turn that a full disk cut off, lest what follows be read as part of it."""
        for path in self._log, self._records:
            if path.read_bytes()[-1:] not in (b"\n", b""):
                with path.open("ab") as file:
                    file.write(b"\n")
        with self._open() as editor:
            if not kinds:
                editor.start()
            elif kinds.count(Kind.ENDED_TURN) > kinds.count(Kind.PLAYER_TURN):
                editor.hand_back()
