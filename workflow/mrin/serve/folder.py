"""The folder of sessions: a new log for each, and the secret key by which a browser finds its own."""

import hashlib
import unicodedata
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from weakref import WeakValueDictionary

from mrin import __version__
from mrin.errors import InputError
from mrin.files import FORMAT_VERSION, atomic, sync
from mrin.game.definition import current_game
from mrin.logs.folder import name_log
from mrin.logs.records import Start
from mrin.serve.catalogue import Catalogue, Entry, participant_key
from mrin.serve.conditions import Allocation
from mrin.serve.journal import Journal
from mrin.serve.live import LiveRun
from mrin.serve.open_sessions import KEYS, is_finished
from mrin.serve.runs import LiveRuns
from mrin.serve.session import Session
from mrin.text import fold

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
        self._catalogue = Catalogue(root)
        self._catalogue.entries()  # so that the first participant does not wait while every session is read

    def begin(self, name: str, key: str) -> None:
        """Start a participant's next round under `key`, unless it has begun: the page may ask twice."""
        if self._key_file(key).exists():
            return
        if self._begun >= MAX_SESSIONS:
            raise InputError(f"the server is at its limit of {MAX_SESSIONS:,} sessions; start it again")
        name, entries, allocation = checked_name(name), self._catalogue.entries(), self._allocation
        log = self._new_log(name, entries)
        self._begun += 1
        earlier = sorted((each.start.date, each.participant, each.start.condition) for each in entries if each.start)
        condition = allocation.assign(participant_key(name), (each[1:] for each in earlier))
        date = datetime.now(UTC).isoformat(timespec="milliseconds")
        start = Start(condition, self._run.fingerprint, self._run.simulated, date, __version__, FORMAT_VERSION)
        start.learns, start.predicts, start.placebo_of = allocation.learn, allocation.predict, allocation.placebo_of
        start.game = None if current_game().is_mario else current_game().without_art()
        Journal(log).save([start])
        self._hold(key, Session(log, self._runs))
        with atomic(self._key_file(key)) as scratch:
            scratch.write_text(log.relative_to(self._root).as_posix(), encoding="utf-8")
            sync(scratch)

    def find(self, key: str) -> Session | None:
        if (session := self._loaded.get(key)) is None:
            try:
                session = Session(self._log_of(key), self._runs)
            except FileNotFoundError:
                return None
        self._hold(key, session)
        return session

    def unfinished(self, name: str, keys: Sequence[str]) -> dict:
        """For someone who gives a `name`: the last of their browser's `keys` that leads to an open session of theirs.

        Failing that, it says whether they have one elsewhere.
        """
        participant = participant_key(checked_name(name))
        own = [each for each in self._catalogue.entries() if each.start and each.participant == participant]
        logs = [log for each in own if (log := each.path.with_suffix(".txt")).is_file() and not is_finished(log)]
        for key in reversed(keys):
            with suppress(FileNotFoundError):  # it is of another server's
                if (log := self._log_of(key)) in logs:
                    return {"key": key, "name": log.stem}
        return {"elsewhere": bool(logs)}

    def _log_of(self, key: str) -> Path:
        return self._root / self._key_file(key).read_text(encoding="utf-8")

    def _hold(self, key: str, session: Session) -> None:
        self._loaded[key] = self._recent[key] = session
        self._recent.move_to_end(key)
        if len(self._recent) > MAX_LOADED:
            self._recent.popitem(last=False)

    def _key_file(self, key: str) -> Path:
        """Named by a digest, so that whoever is given the logs is not given the keys."""
        return self._keys / hashlib.sha256(key.encode(errors="replace")).hexdigest()

    def _new_log(self, name: str, entries: Sequence[Entry]) -> Path:
        taken = {each.id for each in entries}
        rounds = (self._root / name / f"{name}-{number}.txt" for number in count(1))
        log = next(path for path in rounds if fold(name_log(path).id) not in taken)
        log.parent.mkdir(exist_ok=True)
        log.touch(exist_ok=False)
        return log
