"""What a step's command is given: by a rule, or by hand."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from mrin.errors import InputError
from mrin.game.definition import using_game
from mrin.layout import BY_HAND, MAIN, Results
from mrin.paths import command_place
from mrin.settings import OF_A_RUN, Settings, checked_settings, merged
from mrin.store.digests import Code, source_digest, text_digest, value_digest
from mrin.store.folders import Gathered, Store, in_store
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
    files: Sequence[Path]  # further inputs, by hand
    network: str | None  # a user's network that may be run, since they have named it
    order: Order | None = None  # None by hand
    inputs: Sequence[Path] = ()  # from a rule: the outputs of other jobs, in the order of its command line

    @property
    def details(self) -> dict[str, Any]:
        """What its rule tells it beyond the settings."""
        return self.order.job.details if self.order else {}

    @property
    def workspace(self) -> Path:
        """A folder that outlasts a failure, and that only the very same job gets again."""
        return self.made.root / ".checkpoint"


def read_order(inputs: Sequence[Path], settings: dict[str, Any], output: Path) -> tuple[Work, list[Part]]:
    """The work that a rule's command line asks for, and the parts that it reads. `output` is any of its outputs."""
    root, job, _ = in_store(output)
    store = Store(root)
    order = store.order(job)
    if any(settings.get(key) != value for key, value in order.job.settings.items()):
        raise InputError("this output is named for other settings. To use yours, leave out --output", output)
    parts = [store.finished_part(each) for each in order.job.inputs]
    stored = [path for path in inputs if path.is_relative_to(store.folder)]
    given, made = Gathered(store, parts, stored), Results(store.files(job))
    checked = checked_settings(settings)
    return Work(order.job.subject, checked, given, made, [], checked.local.network, order, stored), parts


def do_ordered(inputs: Sequence[Path], settings: dict[str, Any], output: Path, step: Callable[[Work], None]) -> None:
    """Do a rule's job. It is recorded as finished if `step` succeeds, and all that it was named for still holds."""
    (root, job, _), (work, parts) = in_store(output), read_order(inputs, settings, output)
    store, order = Store(root), work.order
    assert order
    if store.carries_on(job, parts):
        return
    try:
        if text_digest(order.code_files) != order.text:
            raise InputError("mrin's code has changed since this run began; run it again")
        store.clear(job)
        with using_game(work.settings.game):
            step(work)
        for path, digest in zip(order.paths, order.job.sources, strict=True):
            if source_digest(Path(path)) != digest:
                raise InputError("the file has changed since this run began; run it again", path)
        store.finish(job, order.job, parts)
    except InputError as error:
        raise error if order.run == MAIN else InputError(f"run {order.run}: {error}") from None
    finally:
        if not store.part(job):
            store.clear(job)  # on a full disk, this leaves room to say so


@contextmanager
def work_by_hand(
    step: str,
    subject: str,
    given: Published,
    base: Settings,
    changes: dict[str, Any],
    files: Sequence[Path],
    network: str | None = None,
) -> Iterator[Work]:
    """Work on a published run with `changes` to its `base` settings, and publish what comes of it like any result."""
    settings = checked_settings(merged(msgspec.json.decode(msgspec.json.encode(base)), changes))
    recorded = settings.some(*OF_A_RUN)
    if not network and (not given.manifest.settings or settings.local.network != base.local.network):
        network = settings.local.network  # which then comes from the user, and not from a folder of results
    changed = [key for key, value in base.some(*OF_A_RUN).items() if recorded[key] != value]
    if given.manifest.parts and step not in _FROM_LOGS:
        _refuse_others(step, changed, given)
    for path in files:
        if given.has(name := Path(os.path.relpath(path.resolve(), given.root.resolve()))):
            given.path(name.as_posix())
    details = {"step": step, "files": [path.name for path in files]}
    job = Job(BY_HAND, subject, recorded, details=details, code=Code().digest(command_place(step)))
    store, identity = Store(given.root), f"{BY_HAND}/{step}-{value_digest(job)}"
    store.clear(identity)
    try:
        with using_game(settings.game):
            yield Work(subject, settings, given, Results(store.files(identity)), files, network)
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
