"""What a partner has seen of one designer: the level at each hand-over, and so what became of each turn."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from mrin.levels.level import Object, in_window

REMEMBERED = 30  # the latest turns, which are all that it learns from. So a late turn takes no longer than this one.


class OwnTurn(NamedTuple):
    """An earlier turn of the session, with what the designer has made of it."""

    number: int
    start: int  # of its window
    state: Sequence[Object]  # the level as it was handed over
    additions: Sequence[Object]
    level: Sequence[Object]  # as it is now, or as it was when it was cleared
    kept: list[Object]
    deleted: list[Object]
    placed: list[Object]  # in the window by the designer, before the next hand-over, and still there
    age: int = 0  # the number of turns since


class _Moment(NamedTuple):
    objects: tuple[Object, ...]
    number: int | None = None  # of the turn that began here; None at the end of a level
    start: int = 0
    additions: tuple[Object, ...] = ()


class Experience:
    def __init__(self) -> None:
        self._moments: list[_Moment] = []

    def add_turn(self, number: int, state: Iterable[Object], start: int, additions: Iterable[Object]) -> None:
        """Note the level that was handed over, its window's start, and what the partner added to it."""
        self._moments.append(_Moment(tuple(state), number, start, tuple(additions)))

    def end_level(self, level: Iterable[Object]) -> None:
        """Note a level that is about to be cleared. Its turns go on teaching, as they stand now."""
        if self._moments and self._moments[-1].number is not None:
            self._moments.append(_Moment(tuple(level)))

    def resume_level(self) -> None:
        """Take back the end of the last level that had turns, as its Clear is undone."""
        self._moments.pop()

    def own_turns(self, level: Iterable[Object]) -> list[OwnTurn]:
        """What there is to learn from as `level` is handed over, oldest first."""
        return _remembered(self._moments, tuple(level))

    def own_turns_at(self, number: int) -> list[OwnTurn]:
        """What there was to learn from at the turn with that number."""
        index = [each.number for each in self._moments].index(number)
        return _remembered(self._moments[:index], self._moments[index].objects)


def _remembered(moments: Sequence[_Moment], level: tuple[Object, ...]) -> list[OwnTurn]:
    return [turn._replace(age=age) for age, turn in enumerate(islice(_latest_first(moments, level), REMEMBERED))][::-1]


def _latest_first(moments: Sequence[_Moment], level: tuple[Object, ...]) -> Iterator[OwnTurn]:
    standing, following, answered = set(level), level, True
    for objects, number, start, additions in reversed(moments):
        if number is None:  # to clear a level is not to keep what was last added to it
            standing, following, answered, level = set(objects), objects, False, objects
            continue
        kept = [each for each in additions if each in standing and answered]
        deleted = [each for each in additions if each not in standing]
        new = in_window(standing.intersection(following).difference(objects, additions), start)
        placed = sorted(each for each in new if each.is_action)
        yield OwnTurn(number, start, objects, additions, level, kept, deleted, placed)
        following, answered = objects, True
