"""The runs that unfinished sessions still need, and that must therefore not be deleted."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from mrin.layout import STORE
from mrin.logs.events import Kind
from mrin.logs.recording import read_start

SESSIONS = "sessions"  # the usual folder of sessions, beside the results
KEYS = ".keys"  # in such a folder. It is hidden, so the reader of logs passes it by.
SERVED = f"{STORE}/served"  # a note for each agent and folder of sessions that a server has had


def folders_in_use(root: Path) -> set[Path]:
    """The run folders under `root` with the agent of a running server, or of a session that can still go on.

    Where several have the same agent, it is the one that a server would take.
    """
    agents, folders = set(), {root.absolute().parent / SESSIONS}
    for note in root.glob(f"{SERVED}/*"):
        with suppress(OSError):
            folders.update(root.resolve() / os.fsdecode(path) for path in note.read_bytes().split(b"\0") if path)
            if _is_held(note):
                agents.add(note.name.partition("-")[0])
    for folder in {Path(os.path.realpath(each)) for each in folders}:
        agents.update(_agents_of_unfinished(folder))
    if not agents:
        return set()
    from mrin.serve.holders import Holders  # this brings NumPy, which most callers never need

    holders = Holders(root)
    return {folder for agent in agents for folder in [*islice(holders.of(agent), 1)] or holders.of(None)}


@contextmanager
def noted(root: Path, logs: Path, fingerprint: str) -> Iterator[None]:
    """Tell `folders_in_use` of a folder of sessions for good, and of a server's agent until the block ends."""
    # The relative path holds if the whole project is moved, and the absolute one if only the results are.
    paths = os.fsencode(f"{logs.resolve()}\0{os.path.relpath(logs.resolve(), root.resolve())}")
    note = root / SERVED / f"{fingerprint}-{hashlib.sha256(paths).hexdigest()[:16]}"
    with ExitStack() as stack:
        with suppress(OSError):  # the results may be read-only, or on a file system without locks
            note.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(note.open("r+b" if note.exists() else "w+b", buffering=0))
            file.write(paths)
            fcntl.flock(file, fcntl.LOCK_SH)
        yield


def _is_held(note: Path) -> bool:
    with note.open("r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _agents_of_unfinished(folder: Path) -> Iterator[str]:
    """A session without a key cannot be taken up again."""
    for key in folder.glob(f"{KEYS}/*"):
        with suppress(OSError, ValueError):  # its session was moved away, or the file is no key
            log = folder / key.read_text(encoding="utf-8")
            if not is_finished(log) and (start := read_start(log)):
                yield start.run


def is_finished(log: Path) -> bool:
    return Kind.STUDY_END.value.encode() in log.read_bytes().lower()
