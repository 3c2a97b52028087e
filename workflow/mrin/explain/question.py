"""The state that a user asks about: an instance of the run, a saved level, or a turn of a log."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mrin.errors import InputError
from mrin.finished import FinishedRun
from mrin.game.definition import current_game
from mrin.layout import NAMES
from mrin.levels.files import read_level
from mrin.levels.level import Level, Object, checked_object, corner, in_window, start_at, window_at, window_within
from mrin.levels.stretches import stretches, turned
from mrin.logs.instances import Instance
from mrin.logs.origin import lies_as_simulated
from mrin.logs.replay import replay_log
from mrin.logs.study import Study
from mrin.text import fold

_ADDITION = re.compile(r"(.+?)\s+at\s+\(?(-?\d{1,9})(?:\s*[,;]\s*|\s+)(-?\d{1,9})\)?", re.IGNORECASE)
_MAX_ADDITION_LENGTH = 100


class Question(NamedTuple):
    name: str
    level: Level
    start: int  # of its window
    simulated: bool = False
    stored: Path | None = None  # a test instance's explanation
    warnings: tuple[str, ...] = ()
    whole: Sequence[Object] = ()  # for pictures, where `level` has only what is near the window
    built: Sequence[Object] | None = None  # the additions, where they are known and are not the agent's turn

    def about(self, addition: Object, *, may_move: bool) -> "Question":
        """For one addition. If the level has it, the window `may_move` to the step of `mrin generate` for it."""
        if may_move and addition in self.level and not self.whole:
            return self._before(addition)
        if not in_window([addition], self.start):
            raise InputError(f"{addition} is outside the agent's window, {self.columns()}")
        return self

    def columns(self) -> str:
        x, y, width, height = window_at(self.start)
        rows = f", rows {y} to {min(y + height, self.level.height) - 1}" * (self.level.height > height)
        return f"columns {x} to {min(x + width, self.level.width) - 1}{rows}"

    def _before(self, addition: Object) -> "Question":
        level, earlier = self.level, Level((), self.level.width, self.level.height)
        for stretch in stretches(level.width, level.height):
            if addition in (built := stretch.box.anchored(level)):
                break
            for placed in built:
                earlier.add(placed)
        return self._replace(level=earlier, start=stretch.start, built=[each for each in built if each.is_action])


def parse_addition(text: str) -> Object:
    """What a user means by `Goomba at 23, 2`. It must be of a sprite that the agent can add."""
    match = len(text) <= _MAX_ADDITION_LENGTH and _ADDITION.fullmatch(text.strip())
    if not match:
        example = "Goomba" if current_game().is_mario else current_game().floor.name
        raise InputError(f'{text[:40]!r} is not an addition, which is written like "{example} at 23, 2"')
    try:
        placed = checked_object(match[1], int(match[2]), int(match[3]))
    except ValueError as error:
        raise InputError(str(error)) from None
    if not placed.is_action:
        raise InputError(f"the agent never adds a {placed.name}")
    return placed


def instance_question(name: str, run: FinishedRun) -> Question:
    """From `ID` or `STUDY/ID`."""
    known: dict[str, tuple[Study, Instance]] = {
        f"{study.name}/{each.id}": (study, each) for study in run.studies.values() for each in study.instances
    }
    found = [full for full, (_, each) in known.items() if fold(name) in (fold(full), fold(each.id))]
    if len(found) > 1:
        raise InputError(f"several studies have an instance {name}; ask for {' or '.join(found)}")
    if not found:
        ids = [each.id for _, each in known.values() if each.test] or list(known)
        like = get_close_matches(name[:100], ids) or ids[:3]
        raise InputError(f"{name} is neither a file nor an instance of this run, such as {', '.join(like)}")
    study, instance = known[found[0]]
    explained = run.results.has(NAMES.explanation(study.name, instance.id))
    stored = run.results.explanation(study.name, instance.id) if explained else None
    whole = study.levels[instance.level].objects_at(instance.moment)
    return Question(found[0], study.state(instance), instance.start, study.simulated, stored, whole=whole)


def file_question(path: Path, *, turn: int | None = None, start: Sequence[int] = ()) -> Question:
    """From a level, or a turn of a log. The window is the editor's, unless `start` has its first column and row."""
    question = _level_question(path) if turn is None else _turn_question(path, turn)
    return moved(question, start, path) if start else question


def moved(question: Question, start: Sequence[int], source: Path | None = None) -> Question:
    """With the window from a column and a row. A single number is along the game's axis."""
    x, y = start if len(start) > 1 else turned(start[0], 0)
    width, height = question.level.width, question.level.height
    last = np.maximum(corner(window_within(width, height, width, height)), corner(question.start)).tolist()
    if not (0 <= x <= last[0] and 0 <= y <= last[1]):
        limits = f"0 to {last[0]}" if not last[1] else f"a column from 0 to {last[0]} and a row from 0 to {last[1]}"
        raise InputError(
            f"the level is {width} wide{f' and {height} high' * bool(last[1])}, so --start must be {limits}", source
        )
    return question._replace(start=start_at(x, y))


def _level_question(path: Path) -> Question:
    try:
        level = read_level(path)
    except InputError:
        if path.suffix.lower() == ".txt" and (replay := replay_log(path)).status != "empty":
            raise InputError(f"this is a log, so it needs --turn; {_turns(replay.turns)}", path) from None
        raise
    return Question(path.name, level, level.window_start())


def _turn_question(path: Path, number: int) -> Question:
    replay = replay_log(path)
    simulated = replay.simulated or lies_as_simulated(path)
    for history in replay.levels:
        for turn, state in history.states():
            if turn.number == number:
                name, level = f"{path.name}, turn {number}", Level(state, history.width, history.height)
                return Question(name, level, turn.start, simulated, warnings=tuple(replay.warnings))
    if replay.status == "empty":
        raise InputError("--turn needs a log, and this file has none of the editor's lines", path)
    if 1 <= number <= replay.turns:
        raise InputError(f"turn {number} is on a loaded level, whose contents a log does not hold", path)
    raise InputError(f"there is no turn {number}; {_turns(replay.turns)}", path)


def _turns(count: int) -> str:
    return f"its AI turns are 1 to {count}" if count else "it has no AI turn"
