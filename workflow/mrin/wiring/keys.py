"""Each job's key, worked out from its rule: a run's name, and a digest of the rule's inputs and params for that run.

Runs whose digests agree share the job. The rules alone say what depends on what.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from mrin.layout import MAIN, run_folders
from mrin.store.digests import Code, source_digest, value_digest
from mrin.store.folders import Store
from mrin.store.format_2 import may_be_taken_over, taken_over
from mrin.store.jobs import Job, JobRecord, JobSpec
from mrin.store.manifest import records_in
from mrin.wiring.resources import hints_for
from mrin.wiring.runs import Subject

_DIGITS = 12  # of a key's digest


class Term(NamedTuple):
    """An input or a param of a rule. It notes in a job's spec what the job depends on, and returns its own value."""

    number: int
    fill: Callable[[JobSpec, Subject], Any]


class Step(NamedTuple):
    """What a rule says about its jobs."""

    name: str  # its command, and its folder in the store
    outputs: dict[str, str]  # patterns, by name
    folders: list[str]  # those of the patterns that are directories
    terms: list[Term]

    @property
    def wildcards(self) -> list[str]:
        return [name for name in Subject._fields if any(f"{{{name}}}" in each for each in self.outputs.values())]


class Keys:
    """Jobs are known by their ids, `step/key`."""

    def __init__(
        self,
        steps: dict[str, Step],
        store: Store,
        code: Code,
        date: str,
        *,
        forces: Callable[[str], bool],
        tidies: bool,
    ) -> None:
        """`forces` says whether a job is to run regardless. Unless it `tidies`, this changes nothing in the store."""
        self.steps, self.store, self.code = steps, store, code
        self.specs: dict[str, JobSpec] = {}
        self.ids: dict[str, str] = {}  # by key
        self.checksum = cache(source_digest)
        self._date, self._forces, self._tidies = date, forces, tidies
        self._wildcards = {name: step.wildcards for name, step in steps.items()}
        self._known: dict[str, dict[Subject, str]] = defaultdict(dict)
        self._subjects: dict[str, Subject] = {}
        self._finished: dict[str, JobRecord | None] = {}
        self._named = cache(self._names_in_use)

    def job(self, step: str, subject: Subject) -> str:
        """The id of a step's job for a subject."""
        values = {name: getattr(subject, name) for name in self._wildcards[step]}
        if (subject := Subject(subject.run, **values)) in self._known[step]:
            return self._known[step][subject]
        spec = JobSpec(Job(step, "/".join(values.values())), subject.run.name, date=self._date)
        spec.values = {term.number: term.fill(spec, subject) for term in self.steps[step].terms}
        spec.job.inputs = list(dict.fromkeys(spec.job.inputs))
        digest = value_digest(replace(spec.job, inputs=[each[-_DIGITS:] for each in spec.job.inputs]))[:_DIGITS]
        job = self._known[step][subject] = self._named(step).setdefault(digest, f"{step}/{spec.run}-{digest}")
        if job not in self.specs or spec.run == MAIN:
            spec.hints = hints_for(job, subject, [self.specs[each] for each in spec.job.inputs])
            self.specs[job], self._subjects[job], self.ids[job.partition("/")[2]] = spec, subject, job
        return job

    def forget(self, steps: Iterable[str]) -> None:
        """Work out these steps' keys again when they are next needed."""
        for step in steps:
            self._known[step].clear()

    def outputs(self, job: str, names: Sequence[str] = ()) -> list[str]:
        """The paths of those with some `names`, or else of all."""
        patterns = self.steps[self.specs[job].job.step].outputs
        return self._filled(job, [patterns[name] for name in names] if names else patterns.values())

    def behind(self, jobs: Iterable[str], *, not_behind: Sequence[str] = ()) -> list[str]:
        """Some jobs and all that they read, each after its inputs. It stops at the steps in `not_behind`."""
        found: dict[str, None] = {}

        def visit(job: str) -> None:
            if job not in found:
                for each in [] if self.specs[job].job.step in not_behind else self.specs[job].job.inputs:
                    visit(each)
                found[job] = None

        for job in jobs:
            visit(job)
        return list(found)

    def finished(self, job: str) -> JobRecord | None:
        """What a job made, if that is whole and current. If it is not, Snakemake finds none of its outputs."""
        if job not in self._finished:
            self._finished[job] = self._validated(job)
        return self._finished[job]

    def has_run(self, step: str) -> bool:
        """Whether any job of a step is stored or published. If not, there is no need to work out its keys."""
        return (self.store.folder / step).is_dir() or any(
            record.job.step == step for record, _ in self._published.values()
        )

    def _validated(self, job: str) -> JobRecord | None:
        step, inputs = self.steps[self.specs[job].job.step], list(map(self.finished, self.specs[job].job.inputs))
        if self._forces(job):
            return None
        if not self._tidies:
            return self.store.record(job)
        record = self.store.validate(job, inputs, self._spares(job, inputs))
        for folder in self._filled(job, step.folders) if record else ():
            Path(folder).mkdir(parents=True, exist_ok=True)  # it may be empty
        return record

    def _spares(self, job: str, inputs: Sequence[JobRecord | None]) -> Iterator[tuple[JobRecord, Path]]:
        if job in self._published:
            yield self._published[job]
        if all(inputs):
            own = self.specs[job].job
            yield from taken_over(job, own, list(filter(None, inputs)), self._of_format_2[own.step, own.subject])

    @cached_property
    def _published(self) -> dict[str, tuple[JobRecord, Path]]:
        return {record.id: (record, folder) for folder in run_folders(self.store.root) for record in records_in(folder)}

    @cached_property
    def _of_format_2(self) -> dict[tuple[str, str], list[tuple[JobRecord, Path]]]:
        """By step and subject."""
        stored = [(self.store.record(job), self.store.files(job)) for job in self.store.jobs(f"*/*{'[0-9a-f]' * 20}")]
        found = defaultdict(list)
        for record, folder in (*self._published.values(), *stored):
            if record and may_be_taken_over(record.id):
                found[record.job.step, record.job.subject].append((record, folder))
        return found

    def _names_in_use(self, step: str) -> dict[str, str]:
        """The ids of a step's jobs by their digests. A job keeps the name of the run that it was first made for."""
        stored = (f"{step}/{path.name}" for path in (self.store.folder / step).glob("*"))
        published = (job for job in self._published if job.startswith(f"{step}/"))
        return {job.rpartition("-")[2]: job for job in (*published, *stored)}

    def _filled(self, job: str, patterns: Iterable[str]) -> list[str]:
        values = self._subjects[job]._asdict() | {"key": job.partition("/")[2]}
        return [re.sub(r"\{(\w+)}", lambda found: values[found[1]], pattern) for pattern in patterns]
