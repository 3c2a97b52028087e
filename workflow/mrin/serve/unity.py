"""The agent of the Unity editor, which sends one window at a time and never says whose it is.

The server therefore assumes that there is one editor, and pieces its level together from the windows:

- Objects outside the window are assumed to be unchanged. If they have changed, the editor may drop an addition that
  collides with one.
- An object that has disappeared from a window counts as deleted, and is not offered again.
- A new level begins when more than half of the designer's own objects have disappeared from the window, or after 15
  minutes without a turn.
"""

import asyncio
import logging
import time
from collections import deque
from contextlib import closing, suppress

from mrin.errors import InputError
from mrin.levels.level import Level, Object, in_window
from mrin.logs.records import TurnRecord
from mrin.serve.conditions import Condition
from mrin.serve.drafts import turn_view
from mrin.serve.live import LiveRun
from mrin.serve.protocol import Window, encode_reply, read_request

FORGET_SECONDS = 15 * 60
FOLLOWED_TURNS = 50

_log = logging.getLogger(__name__)


class Memory:
    """The editor's level, pieced together from the windows that it has sent."""

    def __init__(self) -> None:
        self.level = Level()
        self.seen: set[Object] = set()  # all that has stood in it; what is gone was deleted
        self.turns: deque[tuple[TurnRecord, list[Object]]] = deque(maxlen=FOLLOWED_TURNS)  # each with its state
        self._offered: set[Object] = set()

    def is_continued_by(self, window: Window) -> bool:
        """Whether half of the designer's own objects in the window remain. If not, it is a new level."""
        own = set(in_window(self.level, window.start)) - self._offered
        return 2 * len(own.intersection(window.objects)) >= len(own)

    def see(self, window: Window) -> None:
        """Objects outside the window are taken to be as they were, since some reach into it."""
        replaced = set(in_window(self.level, window.start))
        self.level = Level([*window.objects, *(each for each in self.level if each not in replaced)])
        self.seen.update(window.objects)

    def offer(self, turn: TurnRecord) -> None:
        self.turns.append((turn, in_window(self.level, turn.start)))
        for addition in turn.additions:
            self.level.add(addition.object)
            self.seen.add(addition.object)
            self._offered.add(addition.object)


class EditorAgent:
    def __init__(self, run: LiveRun, show: Condition) -> None:
        self._run, self._show = run, show
        self._memory = Memory()
        self._turn_count = 0
        self._last_turn = time.monotonic()
        self._lock = asyncio.Lock()

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Serve one connection and close it, whatever happens: until then the editor is frozen."""
        with closing(writer), suppress(ConnectionError):
            try:
                window = await read_request(reader)
            except ValueError as error:
                _log.warning("A request to the editor’s port gets no additions: %s", error)
            else:
                writer.write(encode_reply(await self._take_turn(window)))

    def view(self) -> dict:
        return {
            "objects": list(self._memory.level),
            "turns": [turn_view(turn) for turn, _ in self._memory.turns],
            "next": self._turn_count + 1,
            "explained": self._show != "nothing",
        }

    async def explain(self, number: int, index: int) -> list[dict]:
        for turn, state in self._memory.turns:
            if turn.number == number and 0 <= index < len(turn.additions):
                await self._run.name_objects(turn, index, state)
                return self._run.explanation(turn, index, self._show)
        raise InputError("the editor’s level has no such addition")

    async def _take_turn(self, window: Window) -> TurnRecord:
        async with self._lock:
            if time.monotonic() - self._last_turn > FORGET_SECONDS or not self._memory.is_continued_by(window):
                self._memory = Memory()
            memory, number = self._memory, self._turn_count + 1
            memory.see(window)
            turn = await self._run.turn(
                number, memory.level, window.start, never=memory.seen, show=self._show, seed="editor"
            )
            memory.offer(turn)
            self._turn_count, self._last_turn = number, time.monotonic()
            return turn
