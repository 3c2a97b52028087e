"""A job, its specification before it runs, and the record of its outputs afterwards."""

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
    """Everything that determines a job's outputs. Its digest is the job's key."""

    step: str  # its command
    subject: str = ""  # the values of its rule's wildcards: a study, a log, a method, a trial or a table
    settings: dict[str, Any] = {}
    inputs: list[str] = []  # the ids of other jobs
    details: dict[str, Any] = {}  # what the config and the folders imply, such as the split
    sources: list[str] = []  # the digests of the user's files
    modules: list[str] = []
    code: str = ""  # their digest


class JobSpec(Struct):
    """A job with its rule's values, as they were when the run began. Its command and cluster nodes read this."""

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
        """Whether a file has this checksum. With `surely`, it is always read, as it must be before it is deleted."""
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
        """Encode the digest in a large file's modification time, so that `matches` need not read the file again.

        The time is within the second before `date`, by default now, and its nanoseconds come from the digest. Any write
        changes them, and they are the same for every link to the file.
        """
        if self.size >= LARGE_BYTES and self.digest != UNKNOWN:
            date = time.time_ns() if date is None else date
            date -= (date - self._nanoseconds()) % _SECOND
            with suppress(OSError):  # it is another user's
                os.utime(path, ns=(date, date))

    def _nanoseconds(self) -> int:
        return int(self.digest, 16) % _SECOND


class JobRecord(Struct, frozen=True, dict=True):
    """A finished job, with the checksums of what it read and wrote."""

    id: str  # `step/key`, which is also its folder in the store
    job: Job
    read: list[str]  # the `digest` of each of its inputs
    files: dict[str, Checksum]  # by their paths within a run

    @cached_property
    def digest(self) -> str:
        """The digest of its outputs. If a rerun gives other bits, the jobs that read the old ones are stale."""
        return value_digest({name: checksum.digest for name, checksum in self.files.items()})

    def is_in(self, folder: Path) -> bool:
        return all(checksum.matches(folder / name) for name, checksum in self.files.items())


def files_of(records: Iterable[JobRecord]) -> dict[str, Checksum]:
    return {name: checksum for record in records for name, checksum in record.files.items()}


def identities(records: Iterable[JobRecord]) -> set[tuple[str, str]]:
    return {(record.id, record.digest) for record in records}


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
