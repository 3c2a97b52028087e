"""Lines to events."""

import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from mrin.errors import InputError
from mrin.levels.level import Object, checked_object
from mrin.text import parse_number, read_lines


class Kind(Enum):
    """Each value is how the event's line begins, in lower case."""

    ADDED = "added"
    REMOVE = "remove"
    STUDY_START = "study start"
    STUDY_END = "study end"
    ENDED_TURN = "ended turn"
    PLAYER_TURN = "player turn"
    GRID_CLEARED = "grid cleared"
    LOAD_START = "load grid start"
    LOAD_END = "load grid end"
    STARTING_RUN = "starting run"
    END_RUN = "end run"
    SIMULATED = "simulated by mrin"  # not the editor's
    CLEAR_UNDONE = "clear undone"  # nor this, which only `mrin serve` writes


class Event(NamedTuple):
    kind: Kind
    line: int
    time: float
    object: Object | None = None  # a Remove names a covered cell, which need not be the anchor
    start: int | None = None  # of an Ended Turn's window, where `mrin serve` has logged it


_MARKERS = {kind.value: kind for kind in Kind if kind not in (Kind.ADDED, Kind.REMOVE)}
_EDIT = re.compile(r"(added|remove) (.+) at (-?\d{1,9}) ?[,;] ?(-?\d{1,9})")
_WINDOW = re.compile(r"window at (\d{1,7})")
_TIME = re.compile(r"time ?= ?(\d[\d.,]*(?:e[+-]?\d+)?)")


def read_events(path: Path) -> tuple[list[Event], list[str]]:
    """A log's events, and warnings. Gameplay lines, titles and blank lines are no events.

    A Clear that was undone never happened, and nor did the edits up to its undoing, which put all back.
    """
    warnings: list[str] = []
    events: list[Event] = []
    clears: list[int] = []  # the places of those that nothing but edits has followed
    for event in iter_events(path, warnings):
        if event.kind is Kind.CLEAR_UNDONE:
            del events[clears.pop() if clears else len(events) :]
            continue
        if event.kind is Kind.GRID_CLEARED:
            clears.append(len(events))
        elif not event.object:
            clears.clear()
        events.append(event)
    return events, warnings


def iter_events(path: Path, warnings: list[str]) -> Iterator[Event]:
    """Each line's event, parsed only as far as they are asked for. The end adds to `warnings`."""
    untimed: list[int] = []
    last_line, previous, start = 0, 0.0, None
    for number, text in enumerate(read_lines(path), 1):
        head, _, tail = " ".join(text.lower().split()).partition(":")
        head = head.rstrip()
        last_line = number if head else last_line
        if window := _WINDOW.fullmatch(head):
            start = int(window[1])
        is_edit = head.startswith(("added ", "remove "))
        if not is_edit and head not in _MARKERS:
            continue
        try:
            time = _parse_time(tail)
            if not is_edit:
                yield Event(_MARKERS[head], number, previous if time is None else time, start=start)
                start = None
            elif time is None:
                untimed.append(number)  # it may be cut, and short of a digit
            else:
                kind, placed = _parse_edit(head)
                yield Event(kind, number, time, placed)
            previous = previous if time is None else time
        except ValueError as error:
            raise InputError(str(error), path, number) from None
    warnings += [f"line {n}: an edit without its time is left out" for n in untimed if n != last_line]


def _parse_time(text: str) -> float | None:
    found = _TIME.search(text)
    try:
        return parse_number(found[1]) if found else None
    except ValueError:
        raise ValueError(f"cannot read the seconds in {text.strip()[:40]!r}") from None


def _parse_edit(text: str) -> tuple[Kind, Object]:
    found = _EDIT.fullmatch(text)
    if not found:
        raise ValueError(f"cannot read {text[:60]!r}; an edit looks like 'Added Ground at 6, 1'")
    return Kind(found[1]), checked_object(found[2], int(found[3]), int(found[4]))
