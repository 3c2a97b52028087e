"""An editing session that writes itself down as an ordinary Morai Maker log."""

from collections.abc import Callable, Iterable
from typing import TextIO

from mrin.levels.level import Level, Object


class LoggedEditor:
    """A level whose every edit is logged. `clock` gives the seconds since launch.

    It starts from `level` to carry on a log; otherwise call `start` first.
    """

    def __init__(self, log: TextIO, clock: Callable[[], float], level: Level | None = None) -> None:
        self.level = Level() if level is None else level
        self._log = log
        self._clock = clock

    def start(self, *, simulated: bool = False) -> None:
        """Write the first lines. A `simulated` log says so, and is known for it wherever it is copied."""
        self._write("Study Start", "Grid Cleared", *["Simulated by mrin"] * simulated)

    def add(self, placed: Object) -> bool:
        """Place an object. Like the editor, refuse and do not log one that does not fit."""
        if not self.level.add(placed):
            return False
        self._write(f"Added {placed}")
        return True

    def remove(self, placed: Object) -> None:
        self.level.remove(placed)
        self._write(f"Remove {placed}")

    def partner_turn(self, additions: Iterable[Object], *, start: int | None = None) -> list[Object]:
        """End the designer's turn, place those additions that fit, and hand back.

        `start` is of the window that the partner saw. It is logged if the editor would have sent another.
        """
        window = [] if start in (None, self.level.window_start()) else [f"Window at {start}"]
        added = [placed for placed in additions if self.level.add(placed)]
        self._write(*window, "Ended Turn", *(f"Added {placed}" for placed in added), "Player Turn")
        return added

    def hand_back(self) -> None:
        """Give the designer control, in a log that stops within the partner's turn."""
        self._write("Player Turn")

    def clear(self) -> None:
        self.level = Level((), self.level.width, self.level.height)
        self._write("Grid Cleared")

    def undo_clear(self, level: Level) -> None:
        """Go back to the `level` that the last Clear took. The edits are there for readers that know no undo."""
        gone = [f"Remove {placed}" for placed in self.level if placed not in level]
        self._write(*gone, *(f"Added {placed}" for placed in level if placed not in self.level), "Clear Undone")
        self.level = level

    def play_test(self) -> None:
        self._write("Starting Run")
        self._write("End Run", "Grid Cleared", "Load Grid Start", "Grid Cleared", "Load Grid End")

    def end(self) -> None:
        self._write("Study End")

    def _write(self, *events: str) -> None:
        time = self._clock()
        self._log.write("".join(f"{event}:  time = {time:.3f}\n" for event in events))
