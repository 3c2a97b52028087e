"""What a watched job prints. It goes through a file, so it reaches the watcher from a cluster's node too."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from mrin.store.folders import PRINTED

WATCHED = "MRIN_WATCHED"  # in the environment of a watched run's jobs
_BAR = re.compile(r"\| *(\d+)/(\d+) \[[\d:]+<([\d:?]+)")  # tqdm's: done, total, time left


@contextmanager
def printing_to(folder: Path) -> Iterator[None]:
    """For the job of this `folder`, if it is watched. In the end its log gets the lines too."""
    if not os.environ.get(WATCHED) or not folder.is_dir():
        yield
        return
    try:
        with (folder / PRINTED).open("a", buffering=1, encoding="utf-8") as file, redirect_stdout(file):
            yield
    finally:
        sys.stderr.writelines(f"{line}\n" for line in Listener(folder).new_lines())


class Listener:
    """Follows what one job says."""

    def __init__(self, folder: Path) -> None:
        self.progress = ""  # as its last progress bar had it
        self._path, self._read, self._rest = folder / PRINTED, 0, b""

    def new_lines(self) -> list[str]:
        """The whole lines since the last call, but for progress bars."""
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(self._read)
            self._rest += file.read()
            self._read = file.tell()
        *whole, self._rest = re.split(rb"[\r\n]", self._rest)
        lines = [each.decode(errors="replace").strip() for each in whole]
        for bar in filter(None, map(_BAR.search, [*lines, self._rest.decode(errors="replace")])):
            done, total, left = int(bar[1]), int(bar[2]), bar[3].removeprefix("0")
            self.progress = f"{100 * done // total}%" + f", {left} left" * (left != "?" and done < total)
        return [line for line in lines if line and not _BAR.search(line)]
