"""A study's folder: which files are logs, whose they are, and who is held out."""

import hashlib
import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mrin.errors import InputError
from mrin.text import fold

_NUMBERED_ROUND = re.compile(r".+-\d+[^\W\d_]?")
_SIMULATED_PLACE = re.compile(r"/simulated/([^/]+)/(\1_\d{2,})/\2-[12]\.txt$")


class LogFile(Struct, frozen=True):
    id: str  # safe as a file name
    participant: str
    round: str
    path: str
    empty: bool = False
    simulated: bool = False  # by where it lies; a replay tells what the log itself says


def name_log(path: Path, *, empty: bool = False) -> LogFile:
    """Read `<participant>-<round>.txt`. Both parts may hold hyphens, which the folder's name settles."""
    stem, folder = (unicodedata.normalize("NFC", name) for name in (path.stem, path.parent.name))
    participant, _, round_name = stem.rpartition("-")
    if not _NUMBERED_ROUND.fullmatch(stem) and fold(stem).startswith(fold(folder) + "-"):
        participant, round_name = stem[: len(folder)], stem[len(folder) + 1 :]
    if not participant:
        participant, round_name = stem, ""
    return LogFile(re.sub(r"[^\w-]|^-", "_", stem), participant, round_name, str(path), empty, lies_as_simulated(path))


def lies_as_simulated(path: Path) -> bool:
    """Whether a log lies where release 0.1's simulator, which wrote no marker, would have put it."""
    places = path.absolute(), path.resolve()
    return any(_SIMULATED_PLACE.search(place.as_posix()) for place in places)


def find_logs(folder: Path) -> list[LogFile]:
    """The logs at any depth of a folder, by id. Other files are ignored."""
    if not folder.is_dir():
        raise InputError("there is no such folder of logs", folder)
    logs: dict[str, LogFile] = {}
    spellings: dict[str, str] = {}
    for path in filter(_is_log, _visible_files(folder)):
        log = name_log(path, empty=path.stat().st_size == 0)
        if fold(log.id) in logs:
            raise InputError(f"two logs have the id {log.id}: {logs[fold(log.id)].path} and {path}")
        participant = spellings.setdefault(fold(log.participant), log.participant)
        logs[fold(log.id)] = replace(log, participant=participant)
    if not logs:
        raise InputError("the folder has no logs, which are named like 0215-1.txt", folder)
    return [logs[key] for key in sorted(logs)]


def held_out(logs: Sequence[LogFile], test: float | Sequence[str], seed: int) -> set[str]:
    """The test participants: those listed, or a seeded share of those who have a log that is not empty."""
    participants = {fold(log.participant): log.participant for log in logs}
    if isinstance(test, Sequence):
        for name in test:
            if fold(name) not in participants:
                known = ", ".join(sorted(participants.values())[:12])
                raise InputError(f"test participant {name} has no log; the participants include {known}")
        return {participants[fold(name)] for name in test}
    if test == 1:
        return set(participants.values())
    active = {fold(log.participant) for log in logs if not log.empty}
    ranked = sorted(active, key=lambda name: hashlib.sha256(f"{seed}/{name}".encode()).digest())
    count = min(max(1, round(test * len(ranked))), len(ranked) - 1) if test else 0
    return {participants[name] for name in ranked[:count]}


def _visible_files(folder: Path) -> list[Path]:
    files: list[Path] = []
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        real = os.path.realpath(parent)
        if real in seen:  # a link back to a folder already read
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return files


def _refuse(error: OSError) -> None:
    raise InputError(error.strerror or str(error), error.filename)


def _is_log(path: Path) -> bool:
    if path.suffix.lower() != ".txt":
        return False
    if not path.is_file():
        raise InputError("this is not a file that can be read", path)
    if _NUMBERED_ROUND.fullmatch(path.stem):
        return True
    with path.open("rb") as file:
        return b"study start:" in file.read(4096).lower()
