"""What a step's command is given: by a rule, or by hand."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from mrin.errors import InputError
from mrin.layout import BY_HAND, MAIN, Results
from mrin.settings import OF_A_RUN, Settings, checked_settings, merged
from mrin.store.digests import code_digest, source_digest
from mrin.store.folders import SEAL, Gathered, Store
from mrin.store.manifest import Published
from mrin.store.parts import Job, Order, Part
from mrin.store.publishing import publish_by_hand

# By hand, a step may change the settings that it is the first to use. The others are those of what it reads.
_OWN_SETTINGS = {
    "tensors": ("targets",),
    "training-set": ("targets", "exclude"),
    "train": ("training_seed", "training", "local"),
    "retrain": ("training_seed", "training", "local"),
    "attribute": ("training_seed", "training", "local"),
    "cocreate": ("suggestions",),
    "activations": ("suggestions", "mrin"),
    "sprite-importance": ("suggestions",),
    "explain-study": ("influence",),
    "evaluate": ("evaluation",),
}
_FROM_LOGS = ("simulate", "tensors", "training-set")  # these may read nothing of the run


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
    recorded = settings.some(*OF_A_RUN)
    changed = [key for key, value in base.some(*OF_A_RUN).items() if recorded[key] != value]
    if given.manifest.parts and step not in _FROM_LOGS:
        _refuse_others(step, changed, given)
    for path in files:
        if given.has(name := Path(os.path.relpath(path.resolve(), given.root.resolve()))):
            given.path(name.as_posix())
    details = {"step": step, "files": [path.name for path in files]}
    job = Job(BY_HAND, subject, recorded, details=details, code=code_digest(f"cli.{step.replace('-', '_')}"))
    store, identity = Store(given.root), job.id()
    store.clear(identity)
    try:
        yield Work(subject, settings, given, Results(store.files(identity)), files)
        if given.used:
            _refuse_others(step, changed, given)
    except BaseException:
        store.clear(identity)
        if store.files(identity).exists():  # with a checkpoint, perhaps; by its order, a later run can clear it away
            store.place_order(identity, Order(job))
        raise
    read = list(given.used.values())
    part = store.finish(identity, replace(job, inputs=[each.id for each in read]), read)
    try:
        folder = publish_by_hand(given.root, [*given.behind(read), part], store.files(identity), recorded)
    finally:
        store.remove(identity)
    first, *more = [str(folder / name) for name in part.files] or ["nothing"]
    print(f"Wrote {first} and {len(more)} more" if more else f"Wrote {first}")
    if folder != given.root:
        print(f"That does not belong with the run in {given.root}. To go on from it, add: --results {folder}")


def _refuse_others(step: str, changed: Sequence[str], given: Published) -> None:
    """A result must not name settings that what it was made from does not have."""
    if others := [key for key in changed if key not in _OWN_SETTINGS.get(step, ())]:
        problem = (
            f"the run was made with another `{others[0]}`, which {step} cannot change; use the config and `mrin run`"
        )
        raise InputError(problem, given.root)
