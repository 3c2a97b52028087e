"""The folder of sessions: a new log for each, and the secret key by which a browser finds its own."""

import hashlib
import unicodedata
from collections import OrderedDict
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from weakref import WeakValueDictionary

from mrin import __version__
from mrin.errors import InputError
from mrin.files import FORMAT_VERSION, atomic, sync
from mrin.logs.folder import name_log
from mrin.logs.recording import read_start
from mrin.logs.records import Start
from mrin.serve.conditions import Allocation, Condition
from mrin.serve.journal import Journal
from mrin.serve.live import LiveRun
from mrin.serve.open_sessions import KEYS
from mrin.serve.runs import LiveRuns
from mrin.serve.session import Session
from mrin.text import fold, safe_name

MAX_NAME_LENGTH = 40
MAX_SESSIONS = 1000  # begun since the server started
MAX_LOADED = 100  # sessions in memory. Another is read from its files again when it is next used.


def checked_name(text: str) -> str:
    """A participant's name, which is safe as a file's name and reads back as it is."""
    name = unicodedata.normalize("NFC", " ".join(text.split()))
    plain = all(unicodedata.category(each)[0] in "LMN" or each in " -_" for each in name)
    if not (plain and name[:1].isalnum() and len(name) <= MAX_NAME_LENGTH):
        raise InputError(
            f"a name has up to {MAX_NAME_LENGTH} letters, digits, spaces, hyphens and underscores, "
            "and begins with a letter or digit"
        )
    return name


def _participant(path: Path) -> str:
    """Whose file it is, alike for all spellings that share their rounds."""
    return fold(safe_name(name_log(path).participant))


class SessionFolder:
    def __init__(self, root: Path, run: LiveRun, allocation: Allocation) -> None:
        self._root, self._run, self._allocation = root, run, allocation
        self._runs = LiveRuns(run)
        self._keys = root / KEYS
        self._keys.mkdir(parents=True, exist_ok=True)
        self._recent: OrderedDict[str, Session] = OrderedDict()
        # One that is still at work when it drops out of the recent ones must not be loaded a second time.
        self._loaded: WeakValueDictionary[str, Session] = WeakValueDictionary()
        self._begun = 0

    def begin(self, name: str, key: str) -> None:
        """Start a participant's next round under `key`, unless it has begun: the page may ask twice."""
        if self._key_file(key).exists():
            return
        if self._begun >= MAX_SESSIONS:
            raise InputError(f"the server is at its limit of {MAX_SESSIONS:,} sessions; start it again")
        log = self._new_log(checked_name(name))
        self._begun += 1
        condition = self._allocation.assign(_participant(log), self._conditions())
        date = datetime.now(UTC).isoformat(timespec="milliseconds")
        start = Start(condition, self._run.fingerprint, self._run.simulated, date, __version__, FORMAT_VERSION)
        start.learns = self._allocation.learn
        Journal(log).save([start])
        self._hold(key, Session(log, self._runs))
        with atomic(self._key_file(key)) as scratch:
            scratch.write_text(log.relative_to(self._root).as_posix(), encoding="utf-8")
            sync(scratch)

    def find(self, key: str) -> Session | None:
        if (session := self._loaded.get(key)) is None:
            try:
                session = Session(self._root / self._key_file(key).read_text(encoding="utf-8"), self._runs)
            except FileNotFoundError:
                return None
        self._hold(key, session)
        return session

    def _hold(self, key: str, session: Session) -> None:
        self._loaded[key] = self._recent[key] = session
        self._recent.move_to_end(key)
        if len(self._recent) > MAX_LOADED:
            self._recent.popitem(last=False)

    def _conditions(self) -> list[tuple[str, Condition]]:
        """Each session's participant and condition, oldest first. The files are the only account of this."""
        starts = [
            (start.date, _participant(path), start.condition)
            for path in self._root.rglob("*.jsonl")
            if (start := read_start(path))
        ]
        return [(participant, condition) for _, participant, condition in sorted(starts)]

    def _key_file(self, key: str) -> Path:
        """Named by a digest, so that whoever is given the logs is not given the keys."""
        return self._keys / hashlib.sha256(key.encode(errors="replace")).hexdigest()

    def _new_log(self, name: str) -> Path:
        # By the reader's ids, under which `Ann B-1` and `ann_b-1` are one log.
        taken = {fold(name_log(path).id) for path in self._root.rglob("*.*")}
        rounds = (self._root / name / f"{name}-{number}.txt" for number in count(1))
        log = next(path for path in rounds if fold(name_log(path).id) not in taken)
        log.parent.mkdir(exist_ok=True)
        log.touch(exist_ok=False)
        return log
