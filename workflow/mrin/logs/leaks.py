"""No session may be both trained on and tested, under whatever names its copies go."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from mrin.errors import InputError
from mrin.levels.level import Object
from mrin.logs.events import Kind, iter_events
from mrin.logs.folder import LogFile

_Step = tuple[Kind, Object | None, float]  # an event, wherever its line is


class SplitLog(NamedTuple):
    study: str
    log: LogFile
    test: bool  # else it is trained on


def refuse_leaks(logs: Iterable[SplitLog]) -> None:
    """Raise InputError if a training log is a test log, or a copy of one, even re-saved or cut short.

    A log to which the AI added nothing teaches nothing, and is no copy. A log is parsed only up to the AI's first
    addition unless one on the other side begins alike. One that cannot be read is left for its replay to report.
    """
    sides: dict[tuple[Path, bool], str] = {}
    alike: dict[tuple[_Step, ...], list[SplitLog]] = defaultdict(list)
    for each in (each for each in logs if not each.log.empty):
        path = Path(each.log.path).resolve()
        if (path, not each.test) in sides:
            studies = f"{sides[path, not each.test]} and {each.study}"
            raise InputError(f"of the studies {studies}, one trains on this log and one tests on it", each.log.path)
        sides[path, each.test] = each.study
        if opening := _opening(each.log.path):
            alike[opening].append(each)
    for group in alike.values():
        steps = cache(lambda path: list(_steps(path)))
        for trained, tested in product([e for e in group if not e.test], [e for e in group if e.test]):
            if _one_begins_the_other(steps(trained.log.path), steps(tested.log.path)):
                raise InputError(
                    f"{trained.log.path}, which study {trained.study} trains on, and {tested.log.path}, which study "
                    f"{tested.study} tests on, are copies of one session; move one out of its folder"
                )


def _steps(path: str) -> Iterator[_Step]:
    with suppress(InputError):
        yield from ((e.kind, e.object, e.time) for e in iter_events(Path(path), []) if e.kind is not Kind.SIMULATED)


def _opening(path: str) -> tuple[_Step, ...]:
    """All that comes before the AI's first addition, or nothing if there is none."""
    steps: list[_Step] = []
    pending = 0
    for step in _steps(path):
        if pending and step[0] is Kind.ADDED:
            return tuple(steps)
        pending = max(0, pending + (step[0] is Kind.ENDED_TURN) - (step[0] is Kind.PLAYER_TURN))
        steps.append(step)
    return ()


def _one_begins_the_other(one: list[_Step], other: list[_Step]) -> bool:
    last = min(len(one), len(other)) - 1  # its time may have lost digits to the cut
    return one[:last] == other[:last] and one[last][:2] == other[last][:2]
