"""Put finished parts where people look for them, and take away those that they succeed.

Nothing here replaces or deletes a file unless the manifest says that mrin wrote it just so.
"""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from mrin.errors import InputError
from mrin.layout import MAIN, NAMES, NEXT, PICTURES
from mrin.store.earlier import EARLIER, KEPT_IN
from mrin.store.folders import Store
from mrin.store.manifest import MANIFEST, Manifest, read_manifest, write_manifest
from mrin.store.parts import Contents, Part, duplicate
from mrin.store.signed import is_signed

_STAGES = (NAMES.agent().as_posix(), NAMES.settings().as_posix())  # trained, and evaluated
_FINISHED = len(_STAGES)
_DRAWN_FROM = ("training/agent.h5", "studies/", "explanations/")  # what a picture shows


class Publication(Struct, frozen=True):
    """What is wanted of one run's folder."""

    run: str = MAIN
    settings: dict[str, Any] = {}
    # The other parts there that may stay, if all that they were made from does. None for any.
    current: list[str] | None = None
    inputs: list[str] = []  # the user's files, resolved
    expected: list[str] = []  # paths within the run that were asked for
    runs: list[str] | None = None  # with a new comparison: all the runs that there are now


def publish(folder: Path, parts: Sequence[Part], places: Mapping[str, Path], wanted: Publication) -> Path:
    """Publish `parts`, each after its inputs, from the folders that `places` has for their ids.

    Returns where: in `folder`, or in its next/ if they would break the run there and take it less far.
    """
    _check_together(parts)
    place, old, new = _arranged(folder, parts, wanted)
    _change(place, old, new, places, wanted.inputs)
    for left in _left_over(folder, parts, wanted):
        withdraw(left, wanted.inputs)
    if missing := [name for name in wanted.expected if not (place / name).exists()]:
        raise InputError("the run is there, but has no such result", folder / missing[0])
    return place


def is_published(folder: Path, parts: Sequence[Part], wanted: Publication) -> bool:
    """Whether `publish` would have nothing to do."""
    place, old, new = _arranged(folder, parts, wanted)
    return (
        (_identities(old.parts), old.settings, old.retiring) == (_identities(new.parts), new.settings, [])
        and all(contents.are_in(place / name) for name, contents in _files(parts).items())
        and all((place / name).exists() for name in wanted.expected)
        and not _left_over(folder, parts, wanted)
    )


def withdraw(folder: Path, inputs: Collection[str]) -> None:
    """Take away all that was published in a folder, and the folder if that leaves it empty."""
    if (folder / MANIFEST).exists():
        withdraw(folder / NEXT, inputs)
        old = read_manifest(folder)
        _change(folder, old, Manifest(old.run), {}, inputs)
        (folder / MANIFEST).unlink()
        with suppress(OSError):
            folder.rmdir()


def refuse_changed(folder: Path, jobs: Collection[str]) -> None:
    """Before any work is done: refuse a changed file that one of the `jobs` would publish again."""
    manifest = read_manifest(folder)
    wanted = _files(part for part in manifest.parts if part.id in jobs)
    taken = {name: contents for name, contents in wanted.items() if os.path.lexists(folder / name)}
    changed = [name for name, contents in taken.items() if not contents.are_in(folder / name)]
    retiring = _files(manifest.retiring)
    _refuse([folder / n for n in changed if not (n in retiring and retiring[n].are_in(folder / n))], "was changed")


def rebuild_manifest(folder: Path, store: Store, run: str) -> None:
    """After its manifest was deleted, know a folder's files again by the store's seals."""
    if folder.is_dir() and not (folder / MANIFEST).exists():
        parts = filter(None, map(store.part, store.jobs()))
        known = [part for part in parts if any(each.are_in(folder / name) for name, each in part.files.items())]
        if known and not read_manifest(folder).parts:
            write_manifest(folder, Manifest(run, retiring=known))


def _arranged(folder: Path, parts: Sequence[Part], wanted: Publication) -> tuple[Path, Manifest, Manifest]:
    """Where some parts go, and that folder's manifests before and after."""
    old, settings, current = read_manifest(folder), wanted.settings, wanted.current
    if _stage(parts) < _stage(old.parts):
        if _stage(_staying(old.parts, parts, None)) == _stage(old.parts):  # they only add to it
            settings, current = old.settings, None
        else:
            folder /= NEXT
            old, current = read_manifest(folder), None if current is None else []
    return folder, old, Manifest(wanted.run, settings, [*parts, *_staying(old.parts, parts, current)])


def _left_over(folder: Path, parts: Sequence[Part], wanted: Publication) -> list[Path]:
    """The folders that a finished run succeeds: its next/, and those of runs that are no longer in the config."""
    folders = [folder / NEXT] if _stage(parts) == _FINISHED and wanted.current is not None else []
    if wanted.runs is not None:
        named = (each for each in folder.glob("runs/*/") if each.name not in wanted.runs)
        folders += [each for each in named if read_manifest(each).run == each.name]  # else it is someone's copy
    return [each for each in folders if (each / MANIFEST).exists()]


def _stage(parts: Iterable[Part]) -> int:
    files = _files(parts)
    return max((stage for stage, name in enumerate(_STAGES, 1) if name in files), default=0)


def _identities(parts: Iterable[Part]) -> set[tuple[str, str]]:
    return {(part.id, part.digest()) for part in parts}


def _files(parts: Iterable[Part]) -> dict[str, Contents]:
    return {name: contents for part in parts for name, contents in part.files.items()}


def _check_together(parts: Sequence[Part]) -> None:
    digests = {part.id: part.digest() for part in parts}
    for part in parts:
        if any(digests.get(job, read) != read for job, read in zip(part.job.inputs, part.read, strict=False)):
            raise InputError(f"what {part.id} was made from has been made again since; run `mrin run` again")


def _staying(old: Sequence[Part], new: Sequence[Part], current: Collection[str] | None) -> list[Part]:
    """The old parts that are not among the new, not in their way, and made from nothing that goes."""
    taken, held = _files(new), {part.id: part.digest() for part in old}
    same = {part.id for part in new if held.get(part.id) == part.digest()}
    allowed = set(held if current is None else current) - {part.id for part in new}
    staying = []
    for part in old:
        if part.id in allowed and taken.keys().isdisjoint(part.files) and same >= held.keys() & part.job.inputs:
            staying.append(part)
            same.add(part.id)
    return staying


def _change(folder: Path, old: Manifest, new: Manifest, places: Mapping[str, Path], inputs: Collection[str]) -> None:
    """Check all first, then change. A manifest is there throughout, so an interrupted change can be taken up."""
    new_ids = _identities(new.parts)
    leaving = [part for part in (*old.retiring, *old.parts) if (part.id, part.digest()) not in new_ids]
    wanted, earlier = _files(new.parts), _files(part for part in leaving if part.job.step == EARLIER)
    sources = {
        name: places[part.id] / name
        for part in new.parts
        if part.id in places
        for name, contents in part.files.items()
        if name in earlier or not contents.are_in(folder / name)
    }
    protected = set(inputs)
    unwanted = [
        (name, part)
        for part in leaving
        for name in part.files
        if (name in sources or name not in wanted) and _is_ours(folder / name, part, name, protected)
    ]
    free = {name for name, _ in unwanted}
    blocked = [path for name in sources if name not in free and (path := _in_the_way(folder, name))]
    _refuse([path for path in blocked if str(path.resolve()) in protected], "is one of this run's inputs")
    _refuse(blocked, "was changed, or is not mrin's")

    write_manifest(folder, replace(new, retiring=leaving))
    for name, part in unwanted:
        if part.job.step == EARLIER:
            _set_aside(folder, name)
        elif name not in sources:
            (folder / name).unlink(missing_ok=True)
    for name, source in sources.items():
        duplicate(source, folder / name)
    if any(name.startswith(_DRAWN_FROM) for name in _files(leaving)):
        for picture in filter(is_signed, folder.glob(f"{PICTURES}/*.svg")):
            picture.unlink()
            free.add(f"{PICTURES}/{picture.name}")
    for parent in sorted({parent for name in free for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # it holds something else
            (folder / parent).rmdir()
    write_manifest(folder, new)


def _is_ours(path: Path, part: Part, name: str, inputs: Collection[str]) -> bool:
    if path.is_symlink() or not path.is_file() or str(path.resolve()) in inputs:
        return False
    return part.job.step == EARLIER or part.files[name].are_in(path, surely=True)


def _in_the_way(folder: Path, name: str) -> Path | None:
    """Whatever is at a result's path, or a file where one of its folders goes."""
    if os.path.lexists(folder / name):
        return folder / name
    return next((path for each in Path(name).parents if (path := folder / each).is_file()), None)


def _set_aside(folder: Path, name: str) -> None:
    places = (folder / (KEPT_IN + f"-{number}" * (number > 1)) / name for number in count(1))
    place = next(each for each in places if not os.path.lexists(each))
    place.parent.mkdir(parents=True, exist_ok=True)
    (folder / name).rename(place)


def _refuse(paths: Sequence[Path], fault: str) -> None:
    if paths:
        first, *others = dict.fromkeys(map(str, paths))
        more = f" So {'does' if len(others) == 1 else 'do'} {', '.join(others[:5])}" * bool(others)
        more += f" and {len(others) - 5} more." if len(others) > 5 else "." * bool(others)
        raise InputError(
            f"{first} {fault}, and stands where a result goes.{more} mrin never replaces such a file: "
            "move or delete it, and run again. No finished work is lost"
        )
