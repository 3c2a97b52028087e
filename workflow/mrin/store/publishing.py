"""Publishing: copying finished jobs' outputs from the store to a run's folder, where users see them.

This module decides which folder the outputs go to, and which of the results that are already there can stay. changes.py
then changes the files.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from msgspec import Struct

from mrin.errors import InputError
from mrin.layout import BY_HAND, NAMES, NEXT, run_folder
from mrin.settings import flattened
from mrin.store.changes import change, withdraw
from mrin.store.earlier import save_earlier
from mrin.store.folders import Store
from mrin.store.jobs import JobRecord, files_of, identities
from mrin.store.manifest import MANIFEST, Manifest, read_manifest

_STAGES = (NAMES.agent().as_posix(), NAMES.settings().as_posix())  # trained, and evaluated
_FINISHED = len(_STAGES)
_OF_A_STUDY = ("simulate", "replay", "tensors")


class Publication(Struct, frozen=True):
    """A request to bring one run's folder up to date."""

    root: str  # of the results
    run: str
    settings: dict[str, Any]
    jobs: list[str]  # each after its inputs
    current: list[str]  # other published jobs that may stay, provided that their inputs stay
    inputs: list[str]  # the user's files, resolved
    expected: list[str]  # paths within the run that were asked for
    dropped: list[str]  # the folders of runs that have left the config
    date: str  # names the folder in which the replaced results are saved

    @property
    def folder(self) -> Path:
        return run_folder(Path(self.root), self.run)


def publish(wanted: Publication) -> None:
    """Put finished jobs' files in a run's folder, and save the files that they replace as earlier results.

    If the new outputs conflict with a run that is further along, they go to its next/ folder instead.
    """
    store = Store(Path(wanted.root))
    records = list(map(store.finished_record, wanted.jobs))
    digests = {record.id: record.digest for record in records}
    for record in records:
        if any(digests.get(job, read) != read for job, read in zip(record.job.inputs, record.read, strict=True)):
            raise InputError(f"an input of {record.id} has been recomputed since that job ran; run `mrin run` again")
    place, old, new = _arranged(records, wanted)
    if missing := _missing(place, records, wanted):
        raise InputError("the run has no such result", wanted.folder / missing[0])
    save = partial(save_earlier, store, wanted.date)
    change(place, old, new, {job: store.files(job) for job in wanted.jobs}, set(wanted.inputs), save)
    for left in _left_over(records, wanted):
        withdraw(left, set(wanted.inputs), save)


def is_published(records: Sequence[JobRecord], wanted: Publication) -> bool:
    """Whether `publish` would have nothing to do. `records` are those of the requested jobs."""
    place, old, new = _arranged(records, wanted)
    return (
        (identities(old.records), old.settings, old.retiring) == (identities(new.records), new.settings, [])
        and all(record.is_in(place) for record in records)
        and (place / MANIFEST).exists()
        and not _missing(place, records, wanted)
        and not _left_over(records, wanted)
    )


def publish_by_hand(folder: Path, records: Sequence[JobRecord], made_in: Path, settings: dict[str, Any]) -> Path:
    """Publish the outputs of a step that was run by hand, and return the folder that they are in.

    The last of `records` is that step's, and its files are in `made_in`. The others are its inputs, which are already
    published. The outputs may replace a result only if no other result depends on it. Otherwise they go, with their
    inputs, to a new folder that the workflow never touches.
    """
    old, made = read_manifest(folder), records[-1]
    if all(checksum.matches(folder / name, surely=True) for name, checksum in made.files.items()):
        held = files_of(old.records)
        if all(name in held for name in made.files) and settings == old.settings:
            return folder
    staying = _staying(old.records, records)
    displaced = [record for record in old.records if record not in records and record not in staying]
    is_leaf = not _stage(displaced) and all(made.files.keys() & record.files for record in displaced)
    place, places = folder, {record.id: folder for record in records} | {made.id: made_in}
    if not is_leaf or (staying and old.settings and settings != old.settings):
        names = (BY_HAND if number == 1 else f"{BY_HAND}-{number}" for number in count(1))
        place = next(folder / name for name in names if not (folder / name).exists())
        old, staying = Manifest(old.run), []
    change(place, old, Manifest(old.run, settings, [*records, *staying]), places, ())
    return place


def _arranged(records: Sequence[JobRecord], wanted: Publication) -> tuple[Path, Manifest, Manifest]:
    """Choose the folder for these jobs' outputs, and return it with its old and its new manifest."""
    folder, may_stay = wanted.folder, {*wanted.current, *wanted.jobs}
    old = read_manifest(folder)
    if _stage(records) >= _stage(old.records):
        current = [record for record in old.records if record.id in may_stay]
        return folder, old, Manifest(wanted.run, wanted.settings, [*records, *_staying(old.records, records, current)])
    staying = _staying(old.records, records)
    report = NAMES.report().as_posix()
    is_whole = _stage(staying) == _stage(old.records) and (report in files_of(staying)) == (
        report in files_of(old.records)
    )
    if is_whole and all(_agrees(record, old.settings) for record in records):
        return folder, old, Manifest(wanted.run, old.settings, [*records, *staying])
    old = read_manifest(folder / NEXT)
    staying = _staying(old.records, records) if old.settings == wanted.settings else []
    return folder / NEXT, old, Manifest(wanted.run, wanted.settings, [*records, *staying])


def _staying(
    old: Sequence[JobRecord], new: Sequence[JobRecord], among: Sequence[JobRecord] | None = None
) -> list[JobRecord]:
    """The old records that remain valid: no new job overwrites their files, and all their inputs remain too."""
    taken, new_ids = files_of(new), {record.id for record in new}
    gone = {record.id for record in old} - {job for job, _ in identities(old) & identities(new)}
    staying = []
    for record in old if among is None else among:
        if record.id not in new_ids and taken.keys().isdisjoint(record.files) and gone.isdisjoint(record.job.inputs):
            staying.append(record)
            gone.remove(record.id)
    return staying


def _agrees(record: JobRecord, settings: dict[str, Any]) -> bool:
    """Whether a job used the same settings as a run, and belongs to one of its studies."""
    run = flattened(settings)
    studies = [study["name"] for study in run.pop("studies", [])]
    if record.job.step in _OF_A_STUDY and record.job.subject.partition("/")[0] not in studies:
        return False
    return all(run.get(key, value) == value for key, value in flattened(record.job.settings).items())


def _missing(place: Path, records: Sequence[JobRecord], wanted: Publication) -> list[str]:
    """The requested paths that would not exist if these jobs' outputs were published in `place`."""
    names = {MANIFEST, *files_of(records)} if place == wanted.folder else set()
    return [each for each in wanted.expected if each not in names and not any(n.startswith(f"{each}/") for n in names)]


def _left_over(records: Sequence[JobRecord], wanted: Publication) -> list[Path]:
    """The folders that a finished run makes obsolete: its next/, and those of runs that have left the config."""
    folders = [place for run in map(Path, wanted.dropped) for place in (run / NEXT, run)]
    folders += [wanted.folder / NEXT] if _stage(records) == _FINISHED else []
    return [each for each in folders if not each.is_symlink() and read_manifest(each).records]


def _stage(records: Iterable[JobRecord]) -> int:
    """How far a run has come: 0 before training, 1 once it is trained, and 2 once it is evaluated."""
    files = files_of(records)
    return max((stage for stage, name in enumerate(_STAGES, 1) if name in files), default=0)
