"""Change a run's folder from one manifest to another.

Nothing here replaces or deletes a file unless the manifest says that mrin wrote it just so.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from mrin.errors import InputError
from mrin.layout import NAMES, PICTURES
from mrin.store.format_1 import KEPT_IN
from mrin.store.jobs import UNKNOWN, JobRecord, duplicate, files_of, identities
from mrin.store.manifest import Manifest, read_manifest, remove_manifest, write_manifest
from mrin.store.signed import is_of_the_run

# What a picture shows.
_DRAWN_FROM = tuple(map(str, (NAMES.agent(), NAMES.study("_").parent, NAMES.explanation("_", "_").parents[1])))


def change(
    folder: Path,
    old: Manifest,
    new: Manifest,
    places: Mapping[str, Path],
    inputs: Collection[str],
    save: Callable[[Path, Manifest, Manifest], None] | None = None,
) -> None:
    """Check all first, then change. A manifest is there throughout, so an interrupted change can be taken up.

    `places` has the folder that each new record's files come from. `inputs` are the user's files, resolved. `save` is
    called with the first three arguments once the checks have passed.
    """
    staying = identities(new.records)
    leaving = [record for record in (*old.retiring, *old.records) if (record.id, record.digest) not in staying]
    wanted = files_of(new.records)
    unrecorded = {name for name, checksum in files_of(leaving).items() if checksum.digest == UNKNOWN}
    sources = {
        name: places[record.id] / name
        for record in new.records
        if record.id in places
        for name, checksum in record.files.items()
        if name in unrecorded or not checksum.matches(folder / name)
    }
    unwanted = {
        name
        for record in leaving
        for name in record.files
        if (name in sources or name not in wanted) and _is_ours(folder, name, record, inputs)
    }
    blocked = [path for name in sources if name not in unwanted and (path := _in_the_way(folder, name))]
    _refuse([path for path in blocked if str(path.resolve()) in inputs], "is one of this run's inputs")
    _refuse(blocked, "was changed, or is not mrin's")

    if save:
        save(folder, old, new)
    write_manifest(folder, replace(new, retiring=leaving))
    if any(name.startswith(_DRAWN_FROM) for name in lost_files(leaving, new.records)):
        unwanted.update(pictures_of_the_run(folder))
    for name in unwanted:
        if name in unrecorded:
            _set_aside(folder, name)
        elif name not in sources:
            (folder / name).unlink(missing_ok=True)
    for name, source in sources.items():
        duplicate(source, folder / name)
        wanted[name].mark(folder / name)  # as new, for the rules that read it
    remove_empty_folders(folder, [*unwanted, *sources])
    write_manifest(folder, new)


def lost_files(old: Iterable[JobRecord], new: Iterable[JobRecord]) -> list[str]:
    """The old files whose contents are not among the new."""
    kept = files_of(new)
    return [name for name, checksum in files_of(old).items() if kept.get(name) != checksum]


def pictures_of_the_run(folder: Path) -> list[str]:
    return [f"{PICTURES}/{path.name}" for path in folder.glob(f"{PICTURES}/*.svg") if is_of_the_run(path)]


def remove_empty_folders(folder: Path, changed: Iterable[str]) -> None:
    """Those of the files that have `changed`. In the others, a date that Snakemake has noted is no longer true."""
    for parent in sorted({parent for name in changed for parent in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # it holds something else
            (folder / parent / ".snakemake_timestamp").unlink(missing_ok=True)
            (folder / parent).rmdir()


def withdraw(folder: Path, inputs: Collection[str], save: Callable[[Path, Manifest, Manifest], None]) -> None:
    """Take away all that was published in a folder, and the folder if that leaves it empty."""
    old = read_manifest(folder)
    change(folder, old, Manifest(old.run), {}, inputs, save)
    remove_manifest(folder)
    with suppress(OSError):
        folder.rmdir()


def refuse_changed(folder: Path, jobs: Collection[str]) -> None:
    """Before any work is done: refuse a changed file that one of the `jobs` would publish again."""
    manifest = read_manifest(folder)
    retiring = files_of(manifest.retiring)
    changed = [
        path
        for name, checksum in files_of(record for record in manifest.records if record.id in jobs).items()
        if os.path.lexists(path := folder / name)
        and not checksum.matches(path)
        and not (name in retiring and retiring[name].matches(path))
    ]
    _refuse(changed, "was changed")


def _is_ours(folder: Path, name: str, record: JobRecord, inputs: Collection[str]) -> bool:
    path = folder / name
    if path.is_symlink() or not path.is_file() or str(path.resolve()) in inputs:
        return False
    return record.files[name].digest == UNKNOWN or record.files[name].matches(path, surely=True)


def _in_the_way(folder: Path, name: str) -> Path | None:
    """Whatever is at a result's path, or a file where one of its folders goes."""
    if os.path.lexists(folder / name):
        return folder / name
    return next((path for each in Path(name).parents if (path := folder / each).is_file()), None)


def _set_aside(folder: Path, name: str) -> None:
    places = (folder / (KEPT_IN if number == 1 else f"{KEPT_IN}-{number}") / name for number in count(1))
    place = next(each for each in places if not os.path.lexists(each))
    place.parent.mkdir(parents=True, exist_ok=True)
    (folder / name).rename(place)


def _refuse(paths: Sequence[Path], fault: str) -> None:
    if not paths:
        return
    first, *others = dict.fromkeys(map(str, paths))
    message = f"{first} {fault}, and is at the path of a result. mrin never replaces such a file: "
    message += "move or delete it, and run again."
    if others:
        message += f" The same goes for {', '.join(others[:5])}"
        message += f" and {len(others) - 5} more." if len(others) > 5 else "."
    raise InputError(message)
