"""What a folder of sessions holds. Its files are the only account of that, since people move sessions in and out."""

import os
from pathlib import Path
from typing import NamedTuple

from mrin.logs.folder import name_log
from mrin.logs.recording import read_start
from mrin.logs.records import Start
from mrin.text import fold, safe_name


class Entry(NamedTuple):
    """One file."""

    path: Path
    id: str  # as the reader of logs compares them, so that `Ann B-1` and `ann_b-1` are one
    participant: str
    start: Start | None  # if it holds records


def participant_key(name: str) -> str:
    """The same for all spellings of a name that share their rounds."""
    return fold(safe_name(name))


class Catalogue:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._known: dict[tuple[str, str], Entry] = {}

    def entries(self) -> list[Entry]:
        """The files as they are now. It lists the folders each time, but reads only the files that are new."""
        known, self._known = self._known, {}
        for parent, folders, names in os.walk(self._root):
            folders[:] = [name for name in folders if not name.startswith(".")]
            for name in names:
                entry = known.get((parent, name))
                if entry is None or (entry.start is None and name.endswith(".jsonl")):
                    entry = _read(Path(parent, name))
                self._known[parent, name] = entry
        return list(self._known.values())


def _read(path: Path) -> Entry:
    log = name_log(path)
    start = read_start(path) if path.suffix == ".jsonl" else None
    return Entry(path, fold(log.id), participant_key(log.participant), start)
