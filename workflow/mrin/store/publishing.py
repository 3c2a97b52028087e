"""Where finished parts are published, and which of those that are there already stay beside them."""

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
from mrin.store.manifest import MANIFEST, Manifest, read_manifest
from mrin.store.parts import Part, files_of, identities

_STAGES = (NAMES.agent().as_posix(), NAMES.settings().as_posix())  # trained, and evaluated
_FINISHED = len(_STAGES)
_OF_A_STUDY = ("simulate", "replay", "tensors")


class Publication(Struct, frozen=True):
    """What the workflow wants of one run's folder."""

    root: str  # of the results
    run: str
    settings: dict[str, Any]
    jobs: list[str]  # each after its inputs
    current: list[str]  # the other parts there that may stay, if all that they were made from does
    inputs: list[str]  # the user's files, resolved
    expected: list[str]  # paths within the run that were asked for
    dropped: list[str]  # the folders of runs that have left the config
    date: str  # which names the folder for the results that it replaces

    @property
    def folder(self) -> Path:
        return run_folder(Path(self.root), self.run)


def publish(wanted: Publication) -> None:
    """Put finished jobs' files in a run's folder, and keep what they replace among the earlier results.

    They go to the folder's next/ if they do not belong with the run that is there, and take theirs less far.
    """
    store = Store(Path(wanted.root))
    parts = list(map(store.finished_part, wanted.jobs))
    digests = {part.id: part.digest for part in parts}
    for part in parts:
        if any(digests.get(job, read) != read for job, read in zip(part.job.inputs, part.read, strict=True)):
            raise InputError(f"what {part.id} was made from has been made again since; run `mrin run` again")
    place, old, new = _arranged(parts, wanted)
    if missing := _missing(place, parts, wanted):
        raise InputError("the run has no such result", wanted.folder / missing[0])
    save = partial(save_earlier, store, wanted.date)
    change(place, old, new, {job: store.files(job) for job in wanted.jobs}, set(wanted.inputs), save)
    for left in _left_over(parts, wanted):
        withdraw(left, set(wanted.inputs), save)


def is_published(parts: Sequence[Part], wanted: Publication) -> bool:
    """Whether `publish` would have nothing to do. `parts` are those of its jobs."""
    place, old, new = _arranged(parts, wanted)
    return (
        (identities(old.parts), old.settings, old.retiring) == (identities(new.parts), new.settings, [])
        and all(part.is_in(place) for part in parts)
        and (place / MANIFEST).exists()
        and not _missing(place, parts, wanted)
        and not _left_over(parts, wanted)
    )


def publish_by_hand(folder: Path, parts: Sequence[Part], made_in: Path, settings: dict[str, Any]) -> Path:
    """Publish the last of `parts`, whose files are `made_in` a folder. The others, its inputs, are published already.

    It takes the place of no more than a result that nothing was made from. Else it goes with its inputs to a new folder
    beside the run, which the workflow never touches. Returns where it is.
    """
    old, made = read_manifest(folder), parts[-1]
    if all(checksum.matches(folder / name, surely=True) for name, checksum in made.files.items()):
        held = files_of(old.parts)
        if all(name in held for name in made.files) and settings == old.settings:
            return folder
    staying = _staying(old.parts, parts)
    displaced = [part for part in old.parts if part not in parts and part not in staying]
    is_leaf = not _stage(displaced) and all(made.files.keys() & part.files for part in displaced)
    place, places = folder, {part.id: folder for part in parts} | {made.id: made_in}
    if not is_leaf or (staying and old.settings and settings != old.settings):
        names = (BY_HAND if number == 1 else f"{BY_HAND}-{number}" for number in count(1))
        place = next(folder / name for name in names if not (folder / name).exists())
        old, staying = Manifest(old.run), []
    change(place, old, Manifest(old.run, settings, [*parts, *staying]), places, ())
    return place


def _arranged(parts: Sequence[Part], wanted: Publication) -> tuple[Path, Manifest, Manifest]:
    """Where some parts go, and that folder's manifests before and after."""
    folder, may_stay = wanted.folder, {*wanted.current, *wanted.jobs}
    old = read_manifest(folder)
    if _stage(parts) >= _stage(old.parts):
        current = [part for part in old.parts if part.id in may_stay]
        return folder, old, Manifest(wanted.run, wanted.settings, [*parts, *_staying(old.parts, parts, current)])
    staying = _staying(old.parts, parts)
    report = NAMES.report().as_posix()
    is_whole = _stage(staying) == _stage(old.parts) and (report in files_of(staying)) == (report in files_of(old.parts))
    if is_whole and all(_agrees(part, old.settings) for part in parts):
        return folder, old, Manifest(wanted.run, old.settings, [*parts, *staying])
    old = read_manifest(folder / NEXT)
    staying = _staying(old.parts, parts) if old.settings == wanted.settings else []
    return folder / NEXT, old, Manifest(wanted.run, wanted.settings, [*parts, *staying])


def _staying(old: Sequence[Part], new: Sequence[Part], among: Sequence[Part] | None = None) -> list[Part]:
    """The old parts that are not among the new, not in their way, and made from nothing that goes."""
    taken, new_ids = files_of(new), {part.id for part in new}
    gone = {part.id for part in old} - {job for job, _ in identities(old) & identities(new)}
    staying = []
    for part in old if among is None else among:
        if part.id not in new_ids and taken.keys().isdisjoint(part.files) and gone.isdisjoint(part.job.inputs):
            staying.append(part)
            gone.remove(part.id)
    return staying


def _agrees(part: Part, settings: dict[str, Any]) -> bool:
    """Whether a part is of a run's settings, and of one of its studies."""
    run = flattened(settings)
    studies = [study["name"] for study in run.pop("studies", [])]
    if part.job.step in _OF_A_STUDY and part.job.subject.partition("/")[0] not in studies:
        return False
    return all(run.get(key, value) == value for key, value in flattened(part.job.settings).items())


def _missing(place: Path, parts: Sequence[Part], wanted: Publication) -> list[str]:
    """The paths that were asked for, and that some parts in that `place` do not provide."""
    names = {MANIFEST, *files_of(parts)} if place == wanted.folder else set()
    return [each for each in wanted.expected if each not in names and not any(n.startswith(f"{each}/") for n in names)]


def _left_over(parts: Sequence[Part], wanted: Publication) -> list[Path]:
    """The folders that a finished run succeeds: its next/, and those of runs that have left the config."""
    folders = [place for run in map(Path, wanted.dropped) for place in (run / NEXT, run)]
    folders += [wanted.folder / NEXT] if _stage(parts) == _FINISHED else []
    return [each for each in folders if not each.is_symlink() and read_manifest(each).parts]


def _stage(parts: Iterable[Part]) -> int:
    files = files_of(parts)
    return max((stage for stage, name in enumerate(_STAGES, 1) if name in files), default=0)
