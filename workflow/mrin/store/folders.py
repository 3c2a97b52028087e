"""The store: a hidden folder for each job. A job is finished once its record is there, which is written last."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mrin.errors import InputError
from mrin.files import read_json, write_json
from mrin.layout import ROOT_FOLDER, STORE, Results
from mrin.store.jobs import Checksum, Job, JobRecord, JobSpec, duplicate

INSTANCES = ".instances"  # in a study's job of explanations, the outputs of its jobs for single instances
PRINTED = ".printed.txt"  # what a job has printed while `mrin run` was watching
_RECORD = ".made.json"
_SPEC = ".order.json"
_HELD = ".held"  # a job's results, while one of its inputs is made again


def in_store(path: Path | str) -> tuple[Path, str, str]:
    """For a job's output: the folder of results, the job's id, and the output's name within a run."""
    root, found, inner = Path(path).as_posix().rpartition(f"/{STORE}/")
    if not found or inner.count("/") < 2:
        raise InputError(f"this is not the output of a job; those are in {ROOT_FOLDER / STORE}", path)
    step, key, name = inner.split("/", 2)
    return Path(root), f"{step}/{key}", name


class Store:
    def __init__(self, root: Path = ROOT_FOLDER) -> None:
        self.root = root  # of the results
        self.folder = root / STORE

    def files(self, job: str) -> Path:
        """The folder in which a job lays out its results as in a run. Hidden names there are its own."""
        return self.folder / job

    def jobs(self, pattern: str = "*/*") -> list[str]:
        """The ids of all that are finished or begun."""
        paths = (path for name in (_RECORD, _HELD, _SPEC) for path in self.folder.glob(f"{pattern}/{name}"))
        return sorted({in_store(path)[1] for path in paths})

    def write_spec(self, job: str, spec: JobSpec) -> None:
        write_json(self.files(job) / _SPEC, spec)
        (self.files(job) / PRINTED).unlink(missing_ok=True)

    def spec(self, job: str) -> JobSpec:
        path = self.files(job) / _SPEC
        if not path.is_file():
            raise InputError("no run has asked for this job. Run `mrin run` again", path.parent)
        return read_json(path, JobSpec)

    def record(self, job: str) -> JobRecord | None:
        """What a job made, if it has a record."""
        with suppress(FileNotFoundError, InputError):
            return read_json(self.files(job) / _RECORD, JobRecord)
        return None

    def finished_record(self, job: str) -> JobRecord:
        if record := self.record(job):
            return record
        raise InputError("this job is not finished; run `mrin run` again", self.files(job))

    def finish(self, identity: str, job: Job, inputs: Iterable[JobRecord]) -> JobRecord:
        """Record all that a job has written."""
        folder = self.files(identity)
        files = {path.relative_to(folder).as_posix(): Checksum.of(path) for path in sorted(_visible_files(folder))}
        record = JobRecord(identity, job, [each.digest for each in inputs], files)
        write_json(folder / _RECORD, record)
        return record

    def restore(self, record: JobRecord, folder: Path) -> JobRecord | None:
        """Copy a job's missing outputs back into the store from `folder`. Returns None if it lacks any of them."""
        own = self.files(record.id)
        lacking = [name for name, checksum in record.files.items() if not checksum.matches(own / name)]
        if not all(record.files[name].matches(folder / name) for name in lacking):
            return None
        for name in lacking:
            duplicate(folder / name, own / name)
        write_json(own / _RECORD, record)
        return record

    def validate(
        self, job: str, inputs: Sequence[JobRecord | None], spares: Iterable[tuple[JobRecord, Path]] = ()
    ) -> JobRecord | None:
        """What a job made, if that is whole and made from these `inputs`, of which the unfinished are None.

        Otherwise none of its outputs is left in place, so that Snakemake runs it. The `spares` are tried for files
        that the store lacks.
        """
        record, folder = self._current(job, inputs, spares), self.files(job)
        if not record and ((folder / _HELD).exists() or not all(inputs)):
            shutil.rmtree(folder / INSTANCES, ignore_errors=True)
        return record

    def _current(
        self, job: str, inputs: Sequence[JobRecord | None], spares: Iterable[tuple[JobRecord, Path]] = ()
    ) -> JobRecord | None:
        folder = self.files(job)
        if (folder / _HELD).exists():
            if (folder / _HELD / _RECORD).exists() and not (folder / _RECORD).exists():
                self.clear(job)
                _move_results(folder / _HELD, folder)
            shutil.rmtree(folder / _HELD)
        record = self.record(job)
        if not (record and record.is_in(folder)):
            record = next(filter(None, (self.restore(*spare) for spare in spares)), None)
        if record and record.read == [each and each.digest for each in inputs]:
            return record
        if record:  # if its inputs come out the same again, it need not be computed again
            _move_results(folder, folder / _HELD)
        self.clear(job)
        return None

    def carries_on(self, job: str, inputs: Sequence[JobRecord]) -> bool:
        """Restore the outputs that were set aside for a job, and return True, if its inputs came out the same."""
        return (self.files(job) / _HELD).exists() and bool(self._current(job, inputs))

    def clear(self, job: str) -> None:
        """Remove a job's record and results, but not what it keeps to resume from."""
        (self.files(job) / _RECORD).unlink(missing_ok=True)
        for path in self.files(job).glob("[!.]*"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def remove(self, job: str) -> None:
        self.clear(job)
        if self.files(job).is_dir():
            shutil.rmtree(self.files(job))


class Gathered(Results):
    """Some outputs of finished jobs, read as one run. No other result is within reach."""

    def __init__(self, store: Store, records: Iterable[JobRecord], outputs: Iterable[Path]) -> None:
        """`outputs` are files, or folders of them."""
        super().__init__(store.root)
        given: dict[str, list[str]] = {}
        for _, job, name in map(in_store, outputs):
            given.setdefault(job, []).append(f"{name}/")
        self._folders: dict[str, Path] = {}
        for record in records:
            folder, names = store.files(record.id), tuple(given.get(record.id, ()))
            self._folders |= {name: folder for name in record.files if f"{name}/".startswith(names)}

    def path(self, name: str) -> Path:
        if name not in self._folders:
            raise InputError(f"this job reads {name}, which is not among the inputs of its rule")
        return self._folders[name] / name

    def has(self, name: Path) -> bool:
        return name.as_posix() in self._folders


def _move_results(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for path in (*source.glob("[!.]*"), source / _RECORD):
        path.rename(target / path.name)


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in folder.glob("[!.]*"):
        yield from _visible_files(path) if path.is_dir() else [path]
