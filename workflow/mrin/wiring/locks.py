"""One run at a time in a folder. Each says who it is in a file, which needs nothing of the file system."""

import os
import shutil
import socket
from contextlib import suppress
from pathlib import Path

import psutil
from msgspec import Struct

from mrin.errors import InputError
from mrin.files import read_json, write_json

OWN_FOLDER = Path(".snakemake", "mrin")  # for what mrin notes about a run, and can do without
_OWNERS = Path(".snakemake", "owners")
_LOCKS = Path(".snakemake", "locks")  # Snakemake's own, which say nothing of their owner


class Owner(Struct, frozen=True):
    host: str
    processes: int  # the namespace of its process id, in which containers differ
    process: int
    began: float
    folder: str  # a copy of the folder has a copy of this file

    @classmethod
    def this(cls) -> "Owner":
        namespace = Path("/proc/self/ns/pid")
        processes = namespace.stat().st_ino if namespace.exists() else 0
        return cls(socket.gethostname(), processes, os.getpid(), psutil.Process().create_time(), str(Path.cwd()))

    def is_within_sight(self) -> bool:
        this = Owner.this()
        return (self.host, self.processes) == (this.host, this.processes)

    def may_be_alive(self) -> bool:
        """Another host's run counts as alive until `--unlock` has removed its locks."""
        if not self.is_within_sight():
            return any(_LOCKS.glob("*"))
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.process)
            same = abs(process.create_time() - self.began) < 5 and process.status() != psutil.STATUS_ZOMBIE
            return same and Path(self.folder).is_dir() and Path(self.folder).samefile(".")
        return False


def rival() -> Owner | None:
    """Another run that may be at work in this folder."""
    return next((owner for owner in _others().values() if owner.may_be_alive()), None)


def refuse(other: Owner | None) -> None:
    if other and other.is_within_sight():
        raise InputError(f"another run is at work in this folder, as process {other.process}; wait for it, or stop it")
    if other:
        raise InputError(
            f"a run on the host {other.host} has locked this folder. If it has ended, use: mrin run --unlock"
        )


def claim() -> None:
    """Become the folder's owner, before Snakemake takes its own locks."""
    refuse(rival())
    write_json(_own_file(), Owner.this())
    for path, owner in _others().items():
        if owner.is_within_sight() and owner.may_be_alive():
            release()
            refuse(owner)
        path.unlink(missing_ok=True)


def release() -> None:
    _own_file().unlink(missing_ok=True)


def clear_dead_locks() -> bool:
    """Remove Snakemake's locks if their owner is known to be dead, and say whether there were any."""
    if not any(_LOCKS.glob("*")) or not _others() or rival():
        return False
    shutil.rmtree(_LOCKS)
    for path in _others():
        path.unlink()
    return True


def _own_file() -> Path:
    return _OWNERS / f"{socket.gethostname()}-{os.getpid()}.json"


def _others() -> dict[Path, Owner]:
    owners = {}
    for path in _OWNERS.glob("[!.]*.json"):
        with suppress(FileNotFoundError, InputError):
            owners[path] = read_json(path, Owner)
    return {path: owner for path, owner in owners.items() if owner != Owner.this()}
