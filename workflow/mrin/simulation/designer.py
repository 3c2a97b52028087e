"""A stand-in designer, who builds toward a plan and answers a partner's additions."""

from collections.abc import Sequence
from itertools import groupby
from random import Random

from mrin.levels.level import Level, Object
from mrin.logs.writer import LoggedEditor
from mrin.mario.sprites import BY_NAME
from mrin.simulation.style import Style
from mrin.simulation.terrain import SOLID, makes_sense

# Chances, per row of additions and at a doubt of 1, of a decision that will be reversed.
_KEEP_SENSIBLE_FOR_NOW = 0.2
_OVERLOOK_SILLY = 0.04
_DELETE_WANTED = 0.025

_REVISIT = 0.4  # chance per turn of settling a loose end
_END_ON_FLOOR = 0.9  # chance of handing over at the floor's end, as in 11 of the 12 turns of a real log
_POSTPONE = 0.06  # chance of leaving a detail for later
_MISPLACE = 0.015  # chance of a click one row too high


class Designer:
    """Works left to right. The plan grows by the additions that suit their taste."""

    def __init__(self, editor: LoggedEditor, plan: Level, style: Style, rng: Random) -> None:
        self._editor, self._plan, self._style, self._rng = editor, plan, style, rng
        self._unbuilt = set(plan)
        self._loose_ends: dict[Object, int] = {}  # where the level and the plan differ, since which turn
        self._declined: set[Object] = set()
        self._turn = 0

    def answer(self, additions: Sequence[Object]) -> None:
        """Keep or delete each addition. A row of one sprite is judged as a whole."""
        self._turn += 1
        for (name, _), together in groupby(additions, key=lambda placed: (placed.name, placed.y)):
            liked = self._rng.random() < self._style.taste[name]
            certainty = self._rng.random() / self._style.doubt
            for placed in together:
                self._judge(placed, liked=liked, certainty=certainty)

    def build(self, frontier: int) -> None:
        """Now and then go back, then build the plan up to column `frontier`, with the solid things ahead."""
        for placed, turn in list(self._loose_ends.items()):
            if turn < self._turn and self._rng.random() < _REVISIT:
                self._settle(placed)
        reach = dict.fromkeys(SOLID, frontier + self._style.lead)
        due = [placed for placed in self._unbuilt if placed.x < reach.get(placed.name, frontier)]
        self._unbuilt.difference_update(due)
        last = ("Ground",) if self._rng.random() < _END_ON_FLOOR else BY_NAME.keys() - SOLID
        for placed in sorted(due, key=lambda placed: (placed.name in last, *placed[1:], placed.name)):
            if placed.name not in SOLID and self._rng.random() < _POSTPONE:
                self._loose_ends.setdefault(placed, self._turn)
            if placed not in self._loose_ends:
                self._place(placed)

    def finish(self) -> None:
        """Make the level what the plan has become."""
        self.build(self._plan.width)
        for placed in list(self._loose_ends):
            self._settle(placed)

    def _judge(self, placed: Object, *, liked: bool, certainty: float) -> None:
        sensible = makes_sense(placed, self._plan)
        if sensible and liked and placed not in self._declined:
            self._plan.add(placed)
        wanted = placed in self._plan
        if not wanted:
            self._declined.add(placed)  # asking again does not help
        mistake = _DELETE_WANTED if wanted else _KEEP_SENSIBLE_FOR_NOW if sensible else _OVERLOOK_SILLY
        mistaken = certainty < mistake
        if mistaken:
            self._loose_ends[placed] = self._turn
        if wanted == mistaken:
            self._editor.remove(placed)

    def _settle(self, placed: Object) -> None:
        del self._loose_ends[placed]
        if placed in self._plan:
            self._place(placed)
        elif placed in self._editor.level:
            self._editor.remove(placed)

    def _place(self, placed: Object) -> None:
        editor = self._editor
        if placed in editor.level:
            return
        if self._rng.random() < _MISPLACE and editor.add(slip := placed._replace(y=placed.y + 1)):
            editor.remove(slip)
        if not editor.add(placed):
            for layer, x, y in placed.cells():
                if in_the_way := editor.level.at(x, y, layer):
                    editor.remove(in_the_way)
            editor.add(placed)
