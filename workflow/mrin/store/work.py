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
from mrin.store.jobs import Job, JobRecord, JobSpec
from mrin.store.manifest import Published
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
    spec: JobSpec | None = None  # None by hand
    inputs: Sequence[Path] = ()  # from a rule: the outputs of other jobs, in the order of its command line

    @property
    def details(self) -> dict[str, Any]:
        """What its rule tells it beyond the settings."""
        return self.spec.job.details if self.spec else {}

    @property
    def workspace(self) -> Path:
        """A folder that outlasts a failure, and that only the very same job gets again."""
        return self.made.root / ".checkpoint"


def read_spec(inputs: Sequence[Path], settings: dict[str, Any], output: Path) -> tuple[Work, list[JobRecord]]:
    """The work that a rule's command line asks for, and the records of its inputs. `output` is any output."""
    root, job, _ = in_store(output)
    store = Store(root)
    spec = store.spec(job)
    if any(settings.get(key) != value for key, value in spec.job.settings.items()):
        raise InputError(
            "this output path belongs to a job with other settings. To use yours, leave out --output", output
        )
    records = [store.finished_record(each) for each in spec.job.inputs]
    stored = [path for path in inputs if path.is_relative_to(store.folder)]
    given, made = Gathered(store, records, stored), Results(store.files(job))
    checked = checked_settings(settings)
    return Work(spec.job.subject, checked, given, made, [], checked.local.network, spec, stored), records


def run_job(inputs: Sequence[Path], settings: dict[str, Any], output: Path, step: Callable[[Work], None]) -> None:
    """Run a rule's job. It is recorded as finished if `step` succeeds and its code and input files are unchanged."""
    (root, job, _), (work, records) = in_store(output), read_spec(inputs, settings, output)
    store, spec = Store(root), work.spec
    assert spec
    if store.carries_on(job, records):
        return
    try:
        if text_digest(spec.code_files) != spec.text:
            raise InputError("mrin's code has changed since this run began; run it again")
        store.clear(job)
        with using_game(work.settings.game):
            step(work)
        for path, digest in zip(spec.paths, spec.job.sources, strict=True):
            if source_digest(Path(path)) != digest:
                raise InputError("the file has changed since this run began; run it again", path)
        store.finish(job, spec.job, records)
    except InputError as error:
        raise error if spec.run == MAIN else InputError(f"run {spec.run}: {error}") from None
    finally:
        if not store.record(job):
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
    if given.manifest.records and step not in _FROM_LOGS:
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
        if store.files(identity).exists():  # with a checkpoint, perhaps; by its spec, a later run can clear it away
            store.write_spec(identity, JobSpec(job))
        raise
    read = list(given.used.values())
    record = store.finish(identity, replace(job, inputs=[each.id for each in read]), read)
    try:
        folder = publish_by_hand(given.root, [*given.behind(read), record], store.files(identity), recorded)
    finally:
        store.remove(identity)
    first, *more = [str(folder / name) for name in record.files] or ["nothing"]
    print(f"Wrote {first} and {len(more)} more" if more else f"Wrote {first}")
    if folder != given.root:
        print(f"That does not belong with the run in {given.root}. To go on from it, add: --results {folder}")


def _refuse_others(step: str, changed: Sequence[str], given: Published) -> None:
    """Refuse to change a setting that an earlier step has used, since the result would then misstate it."""
    if others := [key for key in changed if key not in _OWN_SETTINGS.get(step, ())]:
        problem = (
            f"the run was made with another `{others[0]}`, which {step} cannot change; use the config and `mrin run`"
        )
        raise InputError(problem, given.root)
