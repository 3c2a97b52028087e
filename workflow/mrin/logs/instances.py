"""Turns to instances: a state, the action that followed it, and what the designer made of that."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from mrin.levels.level import Object, in_window, window_within
from mrin.logs.history import LevelHistory, Turn
from mrin.settings import Targets


class Instance(Struct):
    """One window of one AI turn. Objects are in the level's own coordinates."""

    id: str
    participant: str
    level: str  # the id of its final level
    turn: int
    test: bool
    start: int  # of its window
    moment: int  # of the hand-over, in its level's history; `Study.state` gives the state
    additions: list[Object]  # the action
    kept: list[bool]  # for each addition
    targets: list[float]  # for each addition


def level_id(log: str, level: LevelHistory) -> str:
    return f"{log}_level{level.number}"


def level_instances(
    level: LevelHistory, *, log: str, participant: str, test: bool, score: float, rewards: Targets
) -> Iterator[Instance]:
    """An instance for each window of each turn that added something and that the designer could answer."""
    for position, turn in enumerate(level.turns, 1):
        if turn.end is None:
            continue
        still_there = level.kept(turn)
        bonus = rewards.discount ** (len(level.turns) - position) * score
        for window, (start, additions) in enumerate(lay_windows(turn, level), 1):
            kept = [addition in still_there for addition in additions]
            yield Instance(
                id=f"{log}_t{turn.number:02d}" + (f"_w{window}" if window > 1 else ""),
                participant=participant,
                level=level_id(log, level),
                turn=turn.number,
                test=test,
                start=start,
                moment=turn.begin,
                additions=additions,
                kept=kept,
                targets=[(rewards.kept if stays else rewards.deleted) + bonus for stays in kept],
            )


def lay_windows(turn: Turn, level: LevelHistory) -> Iterator[tuple[int, list[Object]]]:
    """The window that the editor sent if it holds every addition, else windows from the left."""
    left: Sequence[Object] = [each for each in turn.additions if each.is_action]
    if left and in_window(left, turn.start) == left:
        yield turn.start, list(left)
        return
    while left:
        start = window_within(*min(each[1:] for each in left), level.width, level.height)
        yield start, (inside := in_window(left, start))
        left = [each for each in left if each not in inside]
