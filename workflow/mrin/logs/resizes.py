"""A resize of the grid logs `Grid Cleared` as the Clear button does, but keeps the objects. Later lines tell which.

It was a resize if an object from before it is later removed, or if the first placement past 100 columns follows it and
nothing is placed over the earlier objects.
"""

from collections.abc import Iterable
from itertools import takewhile

from mrin.game.definition import MAX_SIDE, current_game
from mrin.levels.level import Level, Object
from mrin.logs.events import Event, Kind


def find_resizes(events: Iterable[Event]) -> dict[int, str]:
    """The lines whose `Grid Cleared` was a resize, and what shows it. `events` lack the play-tests' reloads."""
    evidence = _Evidence()
    for event in events:
        evidence.weigh(event)
    return {line: why for line, why in evidence.widened.items() if line not in evidence.emptied} | evidence.survived


class _Evidence:
    """Replays a log as if no `Grid Cleared` emptied the level, until a placement shows that one did."""

    def __init__(self) -> None:
        self.survived: dict[int, str] = {}  # by line, as are the next two
        self.widened: dict[int, str] = {}
        self.emptied: set[int] = set()
        self._may_be_wide = self._loading = self._loaded_since_run = False
        self._removed_at: float | None = None
        self._usual_width = current_game().grid.width
        self._begin(loaded=False)

    def _begin(self, *, loaded: bool) -> None:
        self._loaded = loaded  # so the level may hold more than `_level` does
        self._level = Level(width=MAX_SIDE)
        self._placed_on: dict[Object, int] = {}  # each one's line
        self._doubtful: list[int] = []  # lines of the clears that may have been resizes

    def weigh(self, event: Event) -> None:
        match event.kind:
            case Kind.ADDED if event.object:
                self._add(event.object, event.line)
            case Kind.REMOVE if event.object:
                self._remove(event.object, event)
            case Kind.GRID_CLEARED if not self._loading and (self._loaded or len(self._level)):
                self._doubtful.append(event.line)
            case Kind.LOAD_START:
                self._loading = self._loaded_since_run = self._may_be_wide = True
                self._begin(loaded=True)
            case Kind.LOAD_END:
                self._loading = False
            case Kind.STARTING_RUN if self._loaded_since_run:
                self._loaded_since_run = False
                self._begin(loaded=True)
            case Kind.STUDY_START:
                self._loading = self._loaded_since_run = False
                self._begin(loaded=False)

    def _add(self, placed: Object, line: int) -> None:
        last_clear = self._doubtful[-1] if self._doubtful else 0
        if not self._may_be_wide and placed.x + placed.sprite.width > self._usual_width:
            self._may_be_wide = True
            if last_clear:
                self.widened[last_clear] = (
                    f"line {line} is the first to place an object past {self._usual_width} columns"
                )
        for layer, x, y in placed.cells() if last_clear else ():
            if (other := self._level.at(x, y, layer)) and self._placed_on[other] < last_clear:
                self.emptied.add(last_clear)
                self._forget_until(self._placed_on[other])
        if self._level.add(placed):
            self._placed_on[placed] = line

    def _forget_until(self, line: int) -> None:
        """The object that this line placed is gone, and so is every earlier one."""
        self._loaded = False
        for placed in list(takewhile(lambda each: self._placed_on[each] <= line, self._level)):
            self._level.remove(placed)

    def _remove(self, named: Object, event: Event) -> None:
        covering = self._level.at(named.x, named.y, named.sprite.layer)
        if covering and covering.name == named.name:
            self._level.remove(covering)
            self._survived_since(self._placed_on[covering], event)
        elif self._loaded and event.time != self._removed_at:  # one deletion is logged up to four times
            self._survived_since(0, event)
        self._removed_at = event.time

    def _survived_since(self, line: int, removal: Event) -> None:
        while self._doubtful and self._doubtful[-1] > line:
            self.survived[self._doubtful.pop()] = f"line {removal.line} removes an object from before it"
