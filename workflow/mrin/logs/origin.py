"""Whether a log is simulated. The simulator marks its logs; those of release 0.1 show it in other ways."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from mrin.logs.events import Event, Kind

_PLACE = re.compile(r"/simulated/([^/]+)/(\1_\d{2,})/\2-[12]\.txt$")
_STEP_MS = range(99, 3602)  # of release 0.1's simulated clock, with room for rounding
_MIN_STEPS = 50


def lies_as_simulated(path: Path) -> bool:
    """Whether a log lies where a run puts those that it simulates."""
    return any(_PLACE.search(place.as_posix()) for place in (path.absolute(), path.resolve()))


def reads_as_simulated(events: Sequence[Event]) -> bool:
    """Whether a log has the simulator's mark, or else the clock of release 0.1's."""
    return any(event.kind is Kind.SIMULATED for event in events) or _has_simulated_clock(events)


def _has_simulated_clock(events: Sequence[Event]) -> bool:
    """From launch it took random steps of 0.1 to 3.6 s, in whole milliseconds.

    The editor's times have more digits, a live session's begin at 0, and a person drags quicker and thinks longer.
    """
    times = [event.time for event in events[:-1]]  # the last may have lost digits to a cut
    if not times or times[0] == 0 or any(time > 1e9 or round(time, 3) != time for time in times):
        return False
    steps = [round(1000 * (later - earlier)) for earlier, later in pairwise([0, *times]) if later != earlier]
    return all(step in _STEP_MS for step in steps) and len(set(steps)) >= _MIN_STEPS
