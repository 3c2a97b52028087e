"""Results that a run has replaced are kept in the store as a whole run, until the user has them deleted."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mrin.errors import InputError
from mrin.layout import BY_HAND, EARLIER, earlier_results, run_folders
from mrin.store.changes import lost_files, pictures_of_the_run, remove_empty_folders
from mrin.store.folders import Store
from mrin.store.format_1 import FORMAT_1
from mrin.store.jobs import UNKNOWN, Checksum, JobRecord, duplicate, files_of
from mrin.store.manifest import MANIFEST, Manifest, records_in, remove_manifest, write_manifest

# These only show other results, so replacing them alone makes no earlier results. They stay in the store.
_VIEWS = ("compare", "rankings", "excerpt", "report", "blackbox-page")


class Unused(NamedTuple):
    """Something that can be deleted."""

    folder: Path | None  # of earlier results. Without one, the jobs are those that no results hold.
    jobs: list[str]
    size: int  # the bytes that deleting it frees


def save_earlier(store: Store, date: str, folder: Path, old: Manifest, new: Manifest) -> None:
    """Before a run's `folder` changes: keep all that it holds, if the change takes any of that away."""
    staying = {record.id for record in new.records}
    for record in old.records:  # so that going back computes nothing, even if the store had been deleted
        if record.id not in staying and record.job.step not in (BY_HAND, FORMAT_1):
            store.restore(record, folder)
    place = store.root / EARLIER / date / folder.relative_to(store.root)
    if (place / MANIFEST).exists() or not lost_files(
        (each for each in old.records if each.job.step not in _VIEWS), new.records
    ):
        return
    for name in (
        *(name for name, each in files_of(old.records).items() if each.matches(folder / name)),
        *pictures_of_the_run(folder),
    ):
        duplicate(folder / name, place / name)
    write_manifest(place, Manifest(old.run, old.settings, [_with_checksums(record, place) for record in old.records]))


def unused(store: Store, *, keep: int | None = None, needed: Collection[Path] = ()) -> list[Unused]:
    """All earlier results and all jobs that are not in use, or else what goes with all but the last `keep` results.

    `needed` are runs' folders that must stay.
    """
    earlier, spared = earlier_results(store.root), {path.resolve() for path in needed}
    going = [each for each in earlier[keep:] if spared.isdisjoint(map(Path.resolve, run_folders(each)))]
    going = [each for each in going if _jobs_of([each])]  # else only files of the user's are left in it
    if keep is not None and not going:
        return []
    staying = [store.root, *(each for each in earlier if each not in going)]
    jobs = set(store.jobs())
    in_use = _jobs_of(staying) | _under_way(store, jobs)
    left = jobs - in_use
    seen = _inodes([*(store.files(job) for job in jobs & in_use), *staying[1:]]).keys() | {
        path.stat().st_ino for path in _published_files(store.root)
    }
    found = []
    for folder in going if keep is not None else [*going, None]:
        own = sorted(left & _jobs_of([folder]) if folder else left)
        sizes = _inodes([*map(store.files, own), *filter(None, [folder])])
        if folder or own:
            found.append(Unused(folder, own, sum(size for inode, size in sizes.items() if inode not in seen)))
        left, seen = left.difference(own), seen | sizes.keys()
    return found


def delete(store: Store, items: Iterable[Unused]) -> None:
    """With their jobs' logs. Among earlier results, a file stays if mrin did not write it just so."""
    keys = set()
    for item in items:
        for job in item.jobs:
            store.remove(job)
            keys.add(job.partition("/")[2])
        for folder in reversed(run_folders(item.folder)) if item.folder else ():
            _delete_run(folder, store.folder)
    logs = store.root / "logs"
    names = [path.relative_to(logs) for path in logs.glob("*/**/*.log")]
    ours = [name for name in names if keys.intersection(name.with_suffix("").parts[1:])]
    for name in ours:
        (logs / name).unlink()
    remove_empty_folders(logs, map(str, ours))


def size_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def _delete_run(folder: Path, above: Path) -> None:
    if not (records := records_in(folder)):
        return
    names = [name for name, checksum in files_of(records).items() if checksum.matches(folder / name, surely=True)]
    names += pictures_of_the_run(folder)
    for name in names:
        (folder / name).unlink()
    remove_manifest(folder)
    remove_empty_folders(above, (str((folder / name).relative_to(above)) for name in (*names, MANIFEST)))


def _with_checksums(record: JobRecord, folder: Path) -> JobRecord:
    """Format 1 has none, but these files are mrin's own copies."""
    return replace(
        record, files={n: Checksum.of(folder / n) if c.digest == UNKNOWN else c for n, c in record.files.items()}
    )


def _jobs_of(roots: Iterable[Path]) -> set[str]:
    return {record.id for root in roots for folder in run_folders(root) for record in records_in(folder)}


def _under_way(store: Store, jobs: Iterable[str]) -> set[str]:
    """The work of the latest run that did not finish its jobs, so that the same command can still carry on."""
    dates: dict[str, str] = {}
    for job in jobs:
        with suppress(InputError):
            dates |= {job: store.spec(job).date}
    latest = max(dates.values(), default="")
    waiting = [job for job, date in dates.items() if date and date == latest]
    if all(map(store.record, waiting)):
        return set()
    found = set()
    while waiting:
        found.add(job := waiting.pop())
        made = store.record(job) or (job in dates and store.spec(job))
        waiting += [each for each in made.job.inputs if each not in found] if made else []
    return found


def _published_files(root: Path) -> list[Path]:
    paths = (folder / name for folder in run_folders(root) for name in files_of(records_in(folder)))
    return list(filter(Path.exists, paths))


def _inodes(folders: Iterable[Path]) -> dict[int, int]:
    """The size of each file in them, once however many links it has."""
    files = (path.stat() for folder in folders for path in folder.rglob("*") if path.is_file())
    return {status.st_ino: status.st_size for status in files}
