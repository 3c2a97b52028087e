"""What a step's command is given: by a rule, or by hand."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from mrin.errors import InputError
from mrin.layout import MAIN, Results
from mrin.settings import OF_A_RUN, Settings, checked_settings, flattened, merged
from mrin.store.digests import code_digest, source_digest
from mrin.store.folders import SEAL, Gathered, Store
from mrin.store.manifest import BY_HAND, Published
from mrin.store.parts import Job, Order, Part
from mrin.store.publishing import Publication, publish


@dataclass(frozen=True)
class Work:
    subject: str  # a study, a log, a trial or a table
    settings: Settings
    given: Results  # to read
    made: Results  # to write, in a folder of its own
    files: Sequence[Path]  # further inputs
    order: Order | None = None  # None by hand

    @property
    def workspace(self) -> Path:
        """A folder that outlasts a failure, and that only the very same job gets again."""
        return self.made.root / ".checkpoint"


def read_order(seal: Path, inputs: Sequence[Path]) -> tuple[Work, list[Part]]:
    """The work of the job that is to write `seal`, and its inputs. `inputs` are their seals, and any other files."""
    store, job = Store.holding(seal)
    order = store.order(job)
    passed = {Store.holding(path)[1] for path in inputs if path.name == SEAL}
    if missing := set(order.job.inputs) - passed:
        raise InputError("this job needs an input that it was not given", store.seal(min(missing)))
    parts = [store.finished_part(each) for each in order.job.inputs]
    settings = checked_settings(order.settings())
    files = [path for path in inputs if path.name != SEAL]
    return Work(order.job.subject, settings, Gathered(store, parts), Results(store.files(job)), files, order), parts


@contextmanager
def ordered_work(seal: Path, inputs: Sequence[Path]) -> Iterator[Work]:
    """The seal is written if the block succeeds, and all that the job was planned for still holds."""
    (store, job), (work, parts) = Store.holding(seal), read_order(seal, inputs)
    assert work.order
    try:
        if code_digest(*work.order.job.modules) != work.order.job.code:
            raise InputError("mrin's code has changed since this run began; run it again")
        store.clear(job)
        yield work
        for path, digest in zip(work.order.paths, work.order.job.sources, strict=True):
            if source_digest(Path(path)) != digest:
                raise InputError("the file has changed since this run began; run it again", path)
        store.finish(job, work.order.job, parts)
    except InputError as error:
        raise error if work.order.run == MAIN else InputError(f"run {work.order.run}: {error}") from None
    finally:
        if not seal.exists():
            store.clear(job)  # on a full disk, this leaves room to say so


@contextmanager
def work_by_hand(
    step: str, subject: str, given: Published, base: Settings, changes: dict[str, Any], files: Sequence[Path]
) -> Iterator[Work]:
    """Work on a published run with `changes` to its `base` settings, and publish what comes of it like any result."""
    settings = checked_settings(merged(msgspec.json.decode(msgspec.json.encode(base)), changes))
    for path in files:
        if path.resolve().is_relative_to(root := given.root.resolve()) and given.has(
            name := path.resolve().relative_to(root)
        ):
            given.path(name.as_posix())
    _check_settings(given, settings)
    details = {"step": step, "files": [path.name for path in files]}
    job = Job(
        BY_HAND, subject, settings.some(*OF_A_RUN), details=details, code=code_digest(f"cli.{step.replace('-', '_')}")
    )
    store, identity = Store(given.root), job.id()
    store.clear(identity)
    try:
        yield Work(subject, settings, given, Results(store.files(identity)), files)
        _check_settings(given, settings)
    except BaseException:
        store.clear(identity)
        if store.files(identity).exists():  # with a checkpoint, perhaps; by its order, a later run can clear it away
            store.place_order(identity, Order(job))
        raise
    read = list(given.used.values())
    part = store.finish(identity, msgspec.structs.replace(job, inputs=[each.id for each in read], settings={}), read)
    behind = given.behind(read)
    places = {each.id: given.root for each in behind} | {identity: store.files(identity)}
    wanted = Publication(given.manifest.run, settings.some(*OF_A_RUN))
    try:
        folder = publish(given.root, [*behind, part], places, wanted)
    finally:
        store.remove(identity)
    names = list(part.files)
    print(
        f"Wrote {folder / names[0]}" + f" and {len(names) - 1} more" * (len(names) > 1) if names else "Wrote nothing."
    )
    if folder != given.root:
        print(f"That does not belong with the run in {given.root}. To go on from it, add: --results {folder}")


def _check_settings(given: Published, settings: Settings) -> None:
    """A result must not name settings that what it was made from does not have."""
    own = flattened(settings.some(*OF_A_RUN))
    for part in given.behind(given.used.values()):
        for key, value in flattened(part.job.settings).items():
            if key != "studies" and own.get(key, value) != value:
                raise InputError(
                    f"it was made with {key} = {value}, not {own[key]}. Change the config, and use `mrin run`",
                    given.root / next(iter(part.files), ""),
                )
