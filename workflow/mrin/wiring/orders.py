"""Every job that has been planned, once however many runs need it."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from mrin.store.digests import code_digest, source_digest
from mrin.store.parts import Job, Order


class Orders(dict[str, Order]):
    """By id, each after its inputs."""

    def __init__(self) -> None:
        super().__init__()
        self._source_digest = cache(source_digest)

    def add(
        self,
        step: str,
        subject: str = "",
        *,
        run: str,
        settings: dict[str, Any] | None = None,
        inputs: Iterable[str] = (),
        details: dict[str, Any] | None = None,
        paths: Sequence[Path] = (),
        modules: Iterable[str] = (),
        after: Iterable[str] = (),
        more_settings: dict[str, Any] | None = None,
        **hints: object,
    ) -> str:
        """Plan a job of the command `step`, and return its id.

        `paths` are the user's files that it reads. `modules` are those that it runs but does not import by name.
        """
        code = [f"cli.{step.replace('-', '_')}", *modules]
        sources = [self._source_digest(path) for path in paths]
        job = Job(step, subject, settings or {}, list(inputs), details or {}, sources, code, code_digest(*code))
        identity = job.id()
        self.setdefault(identity, Order(job, run, list(map(str, paths)), list(after), more_settings or {}, hints))
        return identity

    def behind(self, jobs: Iterable[str], *, of_one_run: bool = False) -> list[str]:
        """Some jobs and all that they need, each after its inputs.

        `of_one_run` leaves out what they only wait for, and the runs that a comparison reads.
        """
        found, waiting = set(), list(jobs)
        while waiting:
            if (job := waiting.pop()) not in found:
                found.add(job)
                order = self[job]
                waiting += [] if of_one_run and order.job.step == "compare" else order.job.inputs
                waiting += [] if of_one_run else order.after
        return [job for job in self if job in found]
