"""A run's manifest, which lists the jobs whose outputs are published in its folder."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from mrin.errors import InputError
from mrin.files import read_json, write_json
from mrin.layout import MAIN, Results
from mrin.settings import Settings, checked_settings
from mrin.store.format_1 import format_1_records
from mrin.store.jobs import JobRecord, files_of

MANIFEST = "provenance.json"
_SPARE = f".{MANIFEST}"  # so that deleting the manifest disowns no file


class Manifest(Struct, frozen=True):
    run: str = MAIN
    settings: dict[str, Any] = {}
    records: list[JobRecord] = field(default_factory=list, name="parts")  # each after its inputs; the key is stored
    retiring: list[JobRecord] = []  # replaced jobs, whose files may remain until publishing has finished


def read_manifest(folder: Path) -> Manifest:
    """An empty one where nothing has been published."""
    if (folder / MANIFEST).exists():
        return read_json(folder / MANIFEST, Manifest)
    if (folder / _SPARE).exists():
        spare = read_json(folder / _SPARE, Manifest)
        if any((folder / name).exists() for name in files_of([*spare.records, *spare.retiring])):
            return spare
    records = format_1_records(folder)
    return Manifest(settings=records[0].job.settings if records else {}, records=records)


def records_in(folder: Path) -> list[JobRecord]:
    """The records of the jobs that are published in a folder. A folder of the user's own has none."""
    with suppress(InputError):
        return read_manifest(folder).records
    return []


def write_manifest(folder: Path, manifest: Manifest) -> None:
    for name in _SPARE, MANIFEST:
        write_json(folder / name, manifest)


def remove_manifest(folder: Path) -> None:
    for name in MANIFEST, _SPARE:
        (folder / name).unlink(missing_ok=True)


class Published(Results):
    """A run's folder. It hands out only files that its manifest lists, and only as they were written."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.manifest = read_manifest(root)
        self.used: dict[str, JobRecord] = {}  # the records whose files have been asked for
        self._records = {name: record for record in self.manifest.records for name in record.files}
        self._checked: set[str] = set()

    def path(self, name: str) -> Path:
        path, record = self.root / name, self._records.get(name)
        if record is None:
            raise InputError(f"there is no finished run with {path}. Run `mrin run` (or `make`) first")
        if name not in self._checked and not record.files[name].matches(path):
            fault = "is not as mrin wrote it. Move or delete it, and" if path.exists() else "is missing. To restore it,"
            raise InputError(f"the file {fault} run `mrin run` (or `make`) again", path)
        self._checked.add(name)
        self.used[record.id] = record
        return path

    def has(self, name: Path) -> bool:
        return name.as_posix() in self._records

    def behind(self, records: Iterable[JobRecord]) -> list[JobRecord]:
        """These records and those of all their inputs, each after its own inputs."""
        found = {record.id for record in records}
        for record in reversed(self.manifest.records):
            found.update(record.job.inputs if record.id in found else ())
        return [record for record in self.manifest.records if record.id in found]


def published_settings(results: Published) -> Settings:
    """Those that a run was made with. Where it has no record of them, they are this folder's config's."""
    if results.manifest.settings:
        return checked_settings(results.manifest.settings)
    from mrin.config.runs import load_runs  # slow to import, and seldom needed

    return load_runs()[0].settings
