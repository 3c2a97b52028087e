"""A job, and the part of a run that it makes."""

import os
import shutil
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from mrin.files import atomic
from mrin.store.digests import file_digest, value_digest

LARGE_BYTES = 2**20  # from this size on, a file is not read again just to see that it is unchanged
UNKNOWN = "unknown"  # in place of a digest, for a file of format 1
_ARRAYS = (".h5", ".keras")  # nobody retouches these in an editor, so their copies may be hard links
_SECOND = 10**9  # in nanoseconds


class Job(Struct, omit_defaults=True):
    """All that some results are made from."""

    step: str  # its command
    subject: str = ""  # the values of its rule's wildcards: a study, a log, a method, a trial or a table
    settings: dict[str, Any] = {}
    inputs: list[str] = []  # the ids of other jobs
    details: dict[str, Any] = {}  # what the config and the folders imply, such as the split
    sources: list[str] = []  # the digests of the user's files
    modules: list[str] = []
    code: str = ""  # their digest


class Order(Struct):
    """A job, and what its rule came to when the run began. Its command and a cluster's node both go by this."""

    job: Job
    run: str = ""
    paths: list[str] = []  # of the job's sources
    after: list[str] = []  # jobs to wait for, though it reads nothing of theirs
    values: dict[int, Any] = {}  # of the rule's inputs and params
    hints: dict[str, Any] = {}  # for its resources
    code_files: list[str] = []
    text: str = ""  # the digest of their bytes
    date: str = ""  # of the run


class Checksum(Struct, frozen=True, array_like=True):
    """What a file held when mrin wrote it."""

    digest: str
    size: int

    @classmethod
    def of(cls, path: Path) -> "Checksum":
        return cls(file_digest(path), path.stat().st_size)

    def matches(self, path: Path, *, surely: bool = False) -> bool:
        """Whether a file holds just that. Ask `surely` before it is deleted or replaced."""
        try:
            status = path.stat()
            if status.st_size != self.size or self.digest == UNKNOWN:
                return status.st_size == self.size
            if self.size >= LARGE_BYTES and not surely and status.st_mtime_ns % _SECOND == self._nanoseconds():
                return True
            if file_digest(path) != self.digest:
                return False
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return False
        self.mark(path, status.st_mtime_ns)
        return True

    def mark(self, path: Path, date: int | None = None) -> None:
        """Date a large file that holds this within the second before `date`, by default now.

        The nanoseconds come from the digest. Any write changes them, and they hold for every link to the file.
        """
        if self.size >= LARGE_BYTES and self.digest != UNKNOWN:
            date = time.time_ns() if date is None else date
            date -= (date - self._nanoseconds()) % _SECOND
            with suppress(OSError):  # it is another user's
                os.utime(path, ns=(date, date))

    def _nanoseconds(self) -> int:
        return int(self.digest, 16) % _SECOND


class Part(Struct, frozen=True, dict=True):
    """What a job made."""

    id: str  # `step/key`, which is also its folder in the store
    job: Job
    read: list[str]  # the `digest` of each of its inputs
    files: dict[str, Checksum]  # by their paths within a run

    @cached_property
    def digest(self) -> str:
        """The same job can give other bits on another machine, and what was made from the first is then stale."""
        return value_digest({name: checksum.digest for name, checksum in self.files.items()})

    def is_in(self, folder: Path) -> bool:
        return all(checksum.matches(folder / name) for name, checksum in self.files.items())


def files_of(parts: Iterable[Part]) -> dict[str, Checksum]:
    return {name: checksum for part in parts for name, checksum in part.files.items()}


def identities(parts: Iterable[Part]) -> set[tuple[str, str]]:
    return {(part.id, part.digest) for part in parts}


def duplicate(source: Path, target: Path) -> None:
    """Put a file at a second path, whole or not at all. Large arrays take no more space, where that can be done."""
    with atomic(target) as scratch:
        scratch.unlink(missing_ok=True)
        if source.suffix in _ARRAYS and (status := source.stat()).st_size >= LARGE_BYTES:
            with suppress(OSError):  # another disk, or a file system without links
                os.link(source, scratch)
                scratch.chmod(status.st_mode | stat.S_IWUSR)  # Snakemake refuses the read-only files of format 2
        if not scratch.exists():
            shutil.copyfile(source, scratch)
