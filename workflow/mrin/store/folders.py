"""The store: a hidden folder for each job. A job is finished once its record is there, which is written last."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mrin.errors import InputError
from mrin.files import read_json, write_json
from mrin.layout import ROOT_FOLDER, STORE, Results
from mrin.store.parts import Checksum, Job, Order, Part, duplicate

INSTANCES = ".instances"  # in a study's job of explanations, the outputs of its jobs for single instances
PRINTED = ".printed.txt"  # what a job has said while `mrin run` was watching
_RECORD = ".made.json"
_ORDER = ".order.json"
_HELD = ".held"  # a job's results, while one of its inputs is made again


def in_store(path: Path | str) -> tuple[Path, str, str]:
    """For a job's output: the folder of results, the job's id, and the output's name within a run."""
    root, found, inner = Path(path).as_posix().rpartition(f"/{STORE}/")
    if not found or inner.count("/") < 2:
        raise InputError(f"this is no output of a job, since those are in {ROOT_FOLDER / STORE}", path)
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
        paths = (path for name in (_RECORD, _HELD, _ORDER) for path in self.folder.glob(f"{pattern}/{name}"))
        return sorted({in_store(path)[1] for path in paths})

    def place_order(self, job: str, order: Order) -> None:
        write_json(self.files(job) / _ORDER, order)
        (self.files(job) / PRINTED).unlink(missing_ok=True)

    def order(self, job: str) -> Order:
        path = self.files(job) / _ORDER
        if not path.is_file():
            raise InputError("no run has asked for this job. Run `mrin run` again", path.parent)
        return read_json(path, Order)

    def part(self, job: str) -> Part | None:
        """What a job made, if it has a record."""
        with suppress(FileNotFoundError, InputError):
            return read_json(self.files(job) / _RECORD, Part)
        return None

    def finished_part(self, job: str) -> Part:
        if part := self.part(job):
            return part
        raise InputError("this job is not finished; run `mrin run` again", self.files(job))

    def finish(self, identity: str, job: Job, inputs: Iterable[Part]) -> Part:
        """Record all that a job has written."""
        folder = self.files(identity)
        files = {path.relative_to(folder).as_posix(): Checksum.of(path) for path in sorted(_visible_files(folder))}
        part = Part(identity, job, [each.digest for each in inputs], files)
        write_json(folder / _RECORD, part)
        return part

    def restore(self, part: Part, folder: Path) -> Part | None:
        """Make a part whole in the store, from a `folder` that has its files, if that can be done."""
        own = self.files(part.id)
        lacking = [name for name, checksum in part.files.items() if not checksum.matches(own / name)]
        if not all(part.files[name].matches(folder / name) for name in lacking):
            return None
        for name in lacking:
            duplicate(folder / name, own / name)
        write_json(own / _RECORD, part)
        return part

    def validate(
        self, job: str, inputs: Sequence[Part | None], spares: Iterable[tuple[Part, Path]] = ()
    ) -> Part | None:
        """What a job made, if that is whole and made from these `inputs`, of which the unfinished are None.

        Otherwise none of its outputs is left in place, so that Snakemake runs it. The `spares` are tried for files
        that the store lacks.
        """
        part, folder = self._current(job, inputs, spares), self.files(job)
        if not part and ((folder / _HELD).exists() or not all(inputs)):
            shutil.rmtree(folder / INSTANCES, ignore_errors=True)
        return part

    def _current(
        self, job: str, inputs: Sequence[Part | None], spares: Iterable[tuple[Part, Path]] = ()
    ) -> Part | None:
        folder = self.files(job)
        if (folder / _HELD).exists():
            if (folder / _HELD / _RECORD).exists() and not (folder / _RECORD).exists():
                self.clear(job)
                _move_results(folder / _HELD, folder)
            shutil.rmtree(folder / _HELD)
        part = self.part(job)
        if not (part and part.is_in(folder)):
            part = next(filter(None, (self.restore(*spare) for spare in spares)), None)
        if part and part.read == [each and each.digest for each in inputs]:
            return part
        if part:  # if its inputs come out the same again, it need not be computed again
            _move_results(folder, folder / _HELD)
        self.clear(job)
        return None

    def carries_on(self, job: str, inputs: Sequence[Part]) -> bool:
        """Whether a job's earlier results were held back for it, and are good after all. They are then in place."""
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

    def __init__(self, store: Store, parts: Iterable[Part], outputs: Iterable[Path]) -> None:
        """`outputs` are files, or folders of them."""
        super().__init__(store.root)
        given: dict[str, list[str]] = {}
        for _, job, name in map(in_store, outputs):
            given.setdefault(job, []).append(f"{name}/")
        self._folders: dict[str, Path] = {}
        for part in parts:
            folder, names = store.files(part.id), tuple(given.get(part.id, ()))
            self._folders |= {name: folder for name in part.files if f"{name}/".startswith(names)}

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
