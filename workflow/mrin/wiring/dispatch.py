"""What the Snakefile asks: which jobs there are, what each needs, and what to do before and after them."""

import atexit
import shlex
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from uuid import uuid4

import msgspec

from mrin.config.runs import RunSettings
from mrin.layout import MAIN, NEXT, Results, run_folder
from mrin.paths import PACKAGE
from mrin.settings import OF_A_RUN
from mrin.store import upkeep
from mrin.store.folders import Store
from mrin.store.manifest import read_manifest
from mrin.store.parts import Order, Part
from mrin.store.publishing import Publication, is_published, rebuild_manifest, refuse_changed
from mrin.wiring import locks
from mrin.wiring.request import Request

INSTANCES = ".instances"  # in a study's job of explanations, the folder for those of its jobs for single instances


def shell_prefix(*, conda: bool) -> str:
    """Make `mrin` in a rule's shell this very copy of the package."""
    mrin = shlex.join(["python" if conda else sys.executable, "-P", str(PACKAGE / "__main__.py")])
    return f'set -euo pipefail; mrin() {{ {mrin} "$@"; }}; '


class Dispatch:
    """On a cluster's node. It reads the orders that were placed, so that nothing that changes meanwhile matters."""

    def __init__(self) -> None:
        self.store = Store()
        self.finished: dict[str, Part] = {}

    def order(self, job: str) -> Order:
        return self.store.order(job)

    def inputs(self, job: str) -> list[Path]:
        order = self.order(job)
        return [self.store.seal(each) for each in (*order.job.inputs, *order.after * (job not in self.finished))]

    def explains_each(self, job: str) -> bool:
        """Whether a study's job of explanations has jobs for single instances to wait for."""
        return self.order(job).hints["each"] and job not in self.finished

    def instance_files(self, job: str) -> list[Path]:
        """Those jobs' files. Which there are is known once the agent has run on the study."""
        order = self.order(job)
        instances = Results(self.store.files(order.job.inputs[0])).instances_of(order.job.subject)
        return [self.store.files(job) / INSTANCES / f"{instance}.json" for instance in instances]

    def goals(self) -> list[Path]:
        return []

    def trainings(self) -> int:
        """How many there are to do."""
        return 1


class PlanningDispatch(Dispatch):
    """Where the workflow was started."""

    def __init__(self, runs: Sequence[RunSettings], targets: Collection[str], *, forced: bool) -> None:
        """If some rules are `forced`, which jobs that takes is Snakemake's to work out."""
        super().__init__()
        self._keep = runs[0].settings.keep_earlier
        self._rival = locks.rival()
        for each in [] if self._rival else runs:
            rebuild_manifest(run_folder(self.store.root, each.name), self.store, each.name)
        self.request = request = Request(runs, targets)
        self._orders = request.orders
        for run, jobs in request.wanted.items():
            refuse_changed(request.folder(run), set(jobs))
        self._jobs = self._orders.behind(job for jobs in request.wanted.values() for job in jobs)
        whole = self._settle()
        self.finished = {} if forced else whole
        self._publications: list[str] = []
        for run in reversed(request.wanted):  # the main run last, since it speaks of the others
            self._order_publication(run)

    def order(self, job: str) -> Order:
        return self._orders[job]

    def goals(self) -> list[Path]:
        return [self.store.seal(job) for job in self._publications or self._jobs]

    def trainings(self) -> int:
        return sum(job.startswith("train/") and job not in self.finished for job in self._jobs)

    def begin(self) -> None:
        """Once it is clear that there is work to do, and that this is no dry run."""
        locks.claim(self._rival)
        atexit.register(locks.release)
        upkeep.remember(self.store, [*self._published(), *self._jobs])
        self.collect()
        for job in (*self._jobs, *self._publications):
            if job not in self.finished:
                self.store.place_order(job, self._orders[job])

    def collect(self) -> None:
        """Clear the store of all that is not published, planned or recent. A checkpoint may be among the planned."""
        planned = [plan.train() for plan in self.request.plans.values()]
        needed = {*self._published(), *self._orders.behind(planned), *self._jobs, *self._publications}
        upkeep.collect(self.store, needed, self._keep)

    def _published(self) -> list[str]:
        folders = [self.store.root, *self.store.root.glob("runs/*/")]
        folders += [folder / NEXT for folder in folders]
        return [part.id for folder in folders for part in read_manifest(folder).parts]

    def _settle(self) -> dict[str, Part]:
        if self._rival:  # its files are not ours to touch. This can be no more than a dry run.
            return {job: part for job in self._jobs if (part := self.store.part(job))}
        published = {
            part.id: (part, folder)
            for run in self.request.plans
            for folder in (self.request.folder(run) / NEXT, self.request.folder(run))
            for part in read_manifest(folder).parts
        }
        return upkeep.settle(self.store, {job: self._orders[job].job for job in self._jobs}, published)

    def _order_publication(self, run: str) -> None:
        request, jobs = self.request, self.request.wanted[run]
        inside = [path.resolve() for plan in request.plans.values() for path in plan.own_files()]
        wanted = Publication(
            run=run,
            settings=request.plans[run].settings.some(*OF_A_RUN),
            current=request.current(run),
            inputs=sorted({str(path) for path in inside if path.is_relative_to(self.store.root.resolve())}),
            expected=request.paths[run],
            runs=list(request.plans) if any(job.startswith("compare/") for job in jobs) else None,
        )
        parts = [self.finished[job] for job in jobs if job in self.finished]
        if len(parts) < len(jobs) or not is_published(request.folder(run), parts, wanted):
            details = {"publication": msgspec.to_builtins(wanted), "once": uuid4().hex}
            after = self._publications * (run == MAIN)
            self._publications.append(
                self._orders.add("publish", run, run=run, inputs=jobs, details=details, after=after)
            )
