"""Events to levels and turns. One reader takes both the current logs and those of the 2018 study."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mrin.errors import InputError
from mrin.game.definition import MAX_SIDE, current_game
from mrin.levels.level import Level, Object, corner, window_within
from mrin.logs.events import Event, Kind, read_events
from mrin.logs.history import Edit, LevelHistory, Replay, Turn, UnusedLevel
from mrin.logs.origin import reads_as_simulated
from mrin.logs.resizes import find_resizes

_RELOAD = [Kind.LOAD_START, Kind.GRID_CLEARED, Kind.LOAD_END]
_MAX_WARNINGS = 50
MAX_TURNS = 5_000  # each has its own tensors, so the work grows with turns times objects


def replay_log(path: Path) -> Replay:
    """Replay a log as the editor played it."""
    return replay_events(*read_events(path), path)


def replay_events(marked: Sequence[Event], warnings: Sequence[str], path: Path) -> Replay:
    """The same, for a caller that has the result of `read_events(path)` already."""
    return _replay(marked, list(warnings), path)[0]


def current_level(path: Path) -> Level | None:
    """The level on the editor's screen where a log stops, or None if a load has made it unknown."""
    return _replay(*read_events(path), path)[1]


def _replay(marked: Sequence[Event], warnings: list[str], path: Path) -> tuple[Replay, Level | None]:
    events = [event for event in marked if event.kind is not Kind.SIMULATED]
    hand_overs = [event.line for event in events if event.kind is Kind.ENDED_TURN]
    if len(hand_overs) > MAX_TURNS:
        raise InputError(f"the log is over the limit of {MAX_TURNS:,} AI turns", path, hand_overs[MAX_TURNS])
    editor = _Editor(events, warnings)
    played = list(_without_reloads(events, toggling=editor.toggling))
    resizes = find_resizes(played)
    for event in played:
        if event.line in resizes:
            editor.warn(event, f"this Grid Cleared is a resize, which keeps the level: {resizes[event.line]}")
        else:
            editor.play(event)
    level = editor.level
    editor.end_level(last=bool(events))

    status = "empty" if not events else "closed" if events[-1].kind is Kind.STUDY_END else "cut"
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"and {len(warnings) - _MAX_WARNINGS} more like these"]
    if status == "empty":
        warnings.append("the log is empty: it has none of the editor's lines")
    if status == "cut":
        warnings.append(f"the log is cut off after line {events[-1].line}: it has no Study End")
    return Replay(status, editor.levels, editor.turns, warnings, reads_as_simulated(marked), editor.unused), level


def _without_reloads(events: Sequence[Event], *, toggling: bool) -> Iterator[Event]:
    """Drop the lines by which the editor puts a level back after a play-test."""
    at = 0
    seen: set[Object | None] = set()
    while at < len(events):
        yield events[at]
        seen.add(events[at].object)
        at += 1
        if events[at - 1].kind is not Kind.STARTING_RUN:
            continue
        while at < len(events) and events[at].kind in (Kind.ADDED, Kind.END_RUN, Kind.PLAYER_TURN):
            at += 1
        if at == len(events) or events[at].kind is not Kind.GRID_CLEARED:
            continue
        cleared_at = events[at].time
        following = [event.kind for event in events[at + 1 : at + 4]]
        at += 1
        loaded = following == _RELOAD[: len(following)]
        at += len(following) if loaded else 0
        while toggling and at < len(events) and _is_2018_reload(events[at], cleared_at):
            if loaded and (events[at].object is None or events[at].object not in seen):
                break  # a current log that happens to have no Remove, and a tied time
            at += 1


def _is_2018_reload(event: Event, cleared_at: float) -> bool:
    return event.time <= cleared_at and event.kind in (Kind.ADDED, Kind.END_RUN, *_RELOAD)


class _Editor:
    """The editor's state, as far as a log shows it."""

    def __init__(self, events: Sequence[Event], warnings: list[str]) -> None:
        added = [event.object for event in events if event.object and event.kind is Kind.ADDED]
        # Logs do not state the grid's width, but the editor never logs a placement outside it.
        grid = current_game().grid
        self.width = min(MAX_SIDE, max([grid.width, *(each.x + each.sprite.width for each in added)]))
        self.height = grid.height
        self.toggling = not any(event.kind is Kind.REMOVE for event in events)  # the 2018 form
        self.warnings = warnings
        self.levels: list[LevelHistory] = []
        self.unused: list[UnusedLevel] = []
        self.turns = 0
        self.level: Level | None = Level(width=self.width)  # None while its contents are unknown
        self.history = LevelHistory(1, self.width, height=self.height)
        self.unanswered: list[Turn] = []
        self.pending = 0  # how far Ended Turns outnumber Player Turns
        self.loading = False
        self.loaded_since_run = False
        self.removed_at: float | None = None

    def play(self, event: Event) -> None:
        match event.kind:
            case Kind.ADDED if event.object and self.level is not None:
                self._add(self.level, event.object, event)
            case Kind.REMOVE if event.object and self.level is not None:
                self._remove(self.level, event.object, event)
            case Kind.ENDED_TURN:
                self._hand_over(event)
            case Kind.PLAYER_TURN:
                self.pending = max(0, self.pending - 1)
            case Kind.GRID_CLEARED if not self.loading:
                self._change_level(Level(width=self.width))
            case Kind.LOAD_START:
                self.loading = self.loaded_since_run = True
                self._change_level(None)
            case Kind.LOAD_END:
                self.loading = False
            case Kind.STARTING_RUN:
                self.pending = 0
                # After a load the editor saves under the loaded name, yet restores the round's own file. That holds
                # whatever was last saved to it, and neither the Save button nor the loaded name is logged.
                if self.loaded_since_run:
                    self._change_level(None)
                self.loaded_since_run = False
            case Kind.STUDY_END:
                self._end_designers_turn()
            case Kind.STUDY_START:
                self.end_level()
                self.level = Level(width=self.width)
                self.pending, self.loading, self.loaded_since_run = 0, False, False

    def end_level(self, *, last: bool = False) -> None:
        if self.level is not None and self.history.turns:
            self.history.objects = list(self.level)
            self.levels.append(self.history)
        elif self.level is None or len(self.level) or last:
            unused = UnusedLevel(len(self.levels), None if self.level is None else len(self.level))
            if self.level is not None or unused not in self.unused[-1:]:  # loads in a row count as one
                self.unused.append(unused)
        self.history = LevelHistory(len(self.levels) + 1, self.width, height=self.height)
        self.unanswered = []

    def _change_level(self, level: Level | None) -> None:
        self._end_designers_turn()
        self.end_level()
        self.level = level

    def _end_designers_turn(self) -> None:
        if not self.pending:  # else the designer never got control back
            for turn in self.unanswered:
                turn.end = len(self.history.edits)
            self.unanswered = []

    def _hand_over(self, event: Event) -> None:
        self._end_designers_turn()
        self.pending += 1
        self.turns += 1
        if self.level is None:
            self.warn(event, f"turn {self.turns} is left out: after a load, the level's contents are unknown")
            return
        start = self.level.window_start()
        if event.start is not None:
            start = window_within(*corner(event.start), self.width, self.height)
        turn = Turn(self.turns, start, len(self.history.edits))
        self.history.turns.append(turn)
        self.unanswered.append(turn)

    def _add(self, level: Level, placed: Object, event: Event) -> None:
        if level.add(placed):
            self.history.edits.append(Edit(True, placed))
            if self.pending and self.unanswered:
                self.unanswered[-1].additions.append(placed)
        elif placed in level and self.toggling and not self.pending:
            self._delete(level, placed)
        else:
            self.warn(event, f"{placed} is left out: it collides or leaves the grid")

    def _remove(self, level: Level, named: Object, event: Event) -> None:
        covering = level.at(named.x, named.y, named.sprite.layer)
        if covering and covering.name == named.name:
            self._delete(level, covering)
        elif event.time != self.removed_at:  # one deletion is logged up to four times
            self.warn(event, f"there is no {named} to remove")
        self.removed_at = event.time

    def _delete(self, level: Level, placed: Object) -> None:
        level.remove(placed)
        self.history.edits.append(Edit(False, placed))

    def warn(self, event: Event, message: str) -> None:
        self.warnings.append(f"line {event.line}: {message}")
