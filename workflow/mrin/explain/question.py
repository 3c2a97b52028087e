"""The state that a user asks about: an instance of the run, a saved level, or a turn of a log."""

import re
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from mrin.errors import InputError
from mrin.finished import FinishedRun
from mrin.layout import NAMES
from mrin.levels.files import read_level
from mrin.levels.level import Level, Object, checked_object
from mrin.levels.sprites import ACTION_CHANNELS, WINDOW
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
    start: int  # the window's first column
    simulated: bool = False
    stored: Path | None = None  # a test instance's explanation
    warnings: tuple[str, ...] = ()

    def addition(self, text: str) -> Object:
        """The addition that a user means by `Goomba at 23, 2`. It must be one of the agent's outputs."""
        match = len(text) <= _MAX_ADDITION_LENGTH and _ADDITION.fullmatch(text.strip())
        if not match:
            raise InputError(f'{text[:40]!r} is not an addition, which is written like "Goomba at 23, 2"')
        try:
            placed = checked_object(match[1], int(match[2]), int(match[3]))
        except ValueError as error:
            raise InputError(str(error)) from None
        if placed.sprite.channel >= ACTION_CHANNELS:
            raise InputError(f"the agent never adds a {placed.name}")
        if not self.start <= placed.x < self.start + WINDOW:
            raise InputError(f"{placed} is outside the agent's window, {self.columns()}")
        return placed

    def columns(self) -> str:
        return f"columns {self.start} to {min(self.start + WINDOW, self.level.width) - 1}"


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
    return Question(found[0], study.state(instance), instance.start, study.simulated, stored)


def file_question(path: Path, *, turn: int | None = None, start: int | None = None) -> Question:
    """From a level, or a turn of a log. The window is the editor's unless `start` is given."""
    question = _level_question(path) if turn is None else _turn_question(path, turn)
    if start is None:
        return question
    last = max(question.start, question.level.width - WINDOW)  # the editor's own may overhang a narrow level
    if not 0 <= start <= last:
        raise InputError(f"the level is {question.level.width} wide, so --start must be 0 to {last}", path)
    return question._replace(start=start)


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
                name, level = f"{path.name}, turn {number}", Level(state, history.width)
                return Question(name, level, turn.start, simulated, warnings=tuple(replay.warnings))
    if replay.status == "empty":
        raise InputError("--turn needs a log, and this file has none of the editor's lines", path)
    if 1 <= number <= replay.turns:
        raise InputError(f"turn {number} is on a loaded level, whose contents a log does not hold", path)
    raise InputError(f"there is no turn {number}; {_turns(replay.turns)}", path)


def _turns(count: int) -> str:
    return f"its AI turns are 1 to {count}" if count else "it has no AI turn"
