"""Lines that stay, and below them one that says what is going on."""

import os
from contextlib import suppress
from typing import TextIO

_FIRST_PAUSE = 10  # seconds between two lines of status in a pipe
_SLOWING = 1 / 6  # later that share of the time so far, so that a week's run has about 60
_ERASE = "\r\x1b[K"


class Screen:
    """A terminal's line of status is rewritten in place. A pipe gets one now and then."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._in_place = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._shown, self._due = "", float(_FIRST_PAUSE)

    def say(self, text: str) -> None:
        self._write(f"{_ERASE * bool(self._shown)}{text}\n")
        self._shown = ""

    def status(self, text: str, seconds: float) -> None:
        """What is going on at so many `seconds` into the run. An empty text clears it."""
        line = text and f"{clock(seconds):>7}  {text}"
        if self._in_place and line != self._shown:
            with suppress(OSError):
                self._write(_ERASE + line[: (os.get_terminal_size(self._stream.fileno()).columns or 80) - 1])
            self._shown = line
        elif not self._in_place and line and seconds >= self._due:
            self._due = seconds + max(_FIRST_PAUSE, seconds * _SLOWING)
            self.say(line)

    def _write(self, text: str) -> None:
        with suppress(OSError):  # a reader who has left, or a full disk, is no reason to stop the jobs
            self._stream.write(text)
            self._stream.flush()


def clock(seconds: float) -> str:
    """Such as 0:07 or 1:02:03."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
