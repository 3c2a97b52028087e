"""From the targets that were asked for to the jobs that each run's folder is to hold."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from mrin.config.runs import RunSettings
from mrin.errors import InputError
from mrin.faithfulness.schedule import PARTS
from mrin.layout import MAIN, NAMES, ROOT_FOLDER, run_folder
from mrin.store.manifest import BY_HAND, Manifest, read_manifest
from mrin.wiring.orders import Orders
from mrin.wiring.plan import Plan, comparison
from mrin.wiring.studies import Rosters

TARGETS = ("all", "tensors", "train", "explain", "evaluate", "export", "faithfulness", *PARTS, "blackbox")
_NOT_OF_RUNS = ((), ("bench",), (".store",))
_OF_NO_RUN = (BY_HAND, "blackbox-tables", "blackbox-page")  # such results stay while all they were made from does


def result_paths(words: Sequence[str]) -> list[str]:
    """Those of a command line's words that may ask for a run's result by its path."""
    inner = {word: Path(os.path.relpath(word)).parts for word in words if word and word not in TARGETS}
    return [word for word, parts in inner.items() if parts[:1] == ROOT_FOLDER.parts and parts[1:2] not in _NOT_OF_RUNS]


class Request:
    def __init__(self, runs: Sequence[RunSettings], targets: Collection[str]) -> None:
        """`targets` are names from `TARGETS`, and paths of results."""
        self.orders, rosters = Orders(), Rosters()
        self.plans = {run.name: Plan(run, self.orders, rosters) for run in runs}
        self.manifests: dict[str, Manifest] = {name: read_manifest(self.folder(name)) for name in self.plans}
        self.paths: dict[str, list[str]] = {name: [] for name in self.plans}  # asked for, within the run
        self._main = self.plans[MAIN]
        self._jobs: dict[str, list[str]] = {name: [] for name in self.plans}
        self._reports: set[str] = set()
        self._compared = self._blackbox = False
        for target in sorted(targets):
            self._add_named(target) if target in TARGETS else self._add_path(target)
        self._keep_whole()
        # For each run that was asked for: its jobs, each after its inputs.
        self.wanted = {name: self._behind(name) for name, jobs in self._jobs.items() if jobs}

    def folder(self, run: str) -> Path:
        return run_folder(ROOT_FOLDER, run)

    def current(self, run: str) -> list[str]:
        """The published parts of a run that its config would still make, or that are none of its business."""
        wanted = set(self.wanted.get(run, ()))
        others = [part for part in self.manifests[run].parts if part.id not in wanted]
        possible = self.possible(run) if others else set()
        return [part.id for part in others if part.id in possible or part.job.step in _OF_NO_RUN]

    def possible(self, run: str) -> set[str]:
        """Every job of a run but its pages."""
        jobs = set()
        for planner in self.plans[run].makers().values():
            with suppress(InputError):  # a file that only an unasked target needs is missing
                jobs.add(planner())
        return jobs

    def _add_named(self, target: str) -> None:
        for name, plan in self.plans.items():
            jobs = self._jobs[name]
            match target:
                case "tensors":
                    jobs += plan.read_studies()
                case "train":
                    jobs.append(plan.train())
                case "explain":
                    jobs += [plan.train(), *plan.methods(), *map(plan.explanations, plan.test_sets)]
        main = self._jobs[MAIN]
        self._compared |= target in ("all", "evaluate")
        self._blackbox |= target == "blackbox"
        self._reports |= {MAIN} if target == "all" else set()
        main += [self._main.export()] if target == "export" else []
        main += [self._main.faithfulness()] if target == "faithfulness" else []
        main += [self._main.measure(target)] if target in PARTS else []

    def _add_path(self, target: str) -> None:
        path = Path(os.path.relpath(target))
        run = next((name for name in reversed(self.plans) if path.is_relative_to(self.folder(name))), None)
        inner = path.relative_to(self.folder(run)) if run else Path()
        makers = self.plans[run].makers() if run else {}
        planner = next((makers[each] for each in (inner, *inner.parents) if each in makers), None)
        if run and planner:
            self._jobs[run].append(planner())
        elif run and (inner == NAMES.report() or inner.is_relative_to(NAMES.figure("_").parent)):
            self._reports.add(run)
        elif run not in (None, MAIN) and inner == Path():
            self._jobs[run].append(self.plans[run].evaluation())
        elif run == MAIN and inner == NAMES.comparison():
            self._compared = True
        elif run == MAIN and inner.is_relative_to(NAMES.blackbox("_").parent):
            self._blackbox = True
        else:
            raise InputError(f"{target} is neither a result of this config nor one of the targets {', '.join(TARGETS)}")
        self.paths[run].append(inner.as_posix())

    def _keep_whole(self) -> None:
        """A finished run is succeeded by a finished one, if it takes no training that was not asked for anyway."""
        for name, plan in self.plans.items():
            steps = {self.orders[job].job.step for job in self._behind(name)}
            held = {part.id for part in self.manifests[name].parts}
            explains = "explain-study" in steps and not held.issuperset(self._behind(name))
            if name in self._reports or (explains and self._holds(name, NAMES.settings())):
                self._jobs[name].append(plan.evaluation())
            if "measure" in steps and self._holds(name, NAMES.report()):
                self._jobs[name].append(plan.evaluation())
            if plan.evaluation() in self._jobs[name] and (name == MAIN or self._holds(name, NAMES.settings())):
                self._compared |= name in self._reports & {MAIN} or self._holds(MAIN, NAMES.comparison())
        for name, plan in self.plans.items():
            self._jobs[name] += [plan.evaluation()] * self._compared
            if plan.evaluation() in self._jobs[name] and self._holds(name, NAMES.report()):
                self._reports.add(name)
        compared = [comparison(list(self.plans.values()), self.orders)] if self._compared else []
        self._jobs[MAIN] += compared
        for name in self._reports:
            self._jobs[name].append(self.plans[name].report([*compared * (name == MAIN), *self._measures(name)]))
        if self._blackbox:
            self._jobs[MAIN].append(self._main.blackbox_page(with_sprites=self._wants_sprites()))

    def _measures(self, run: str) -> list[str]:
        """The faithfulness tables that were asked for, and those of an earlier run that still hold."""
        known = {*self._behind(run), *(part.id for part in self.manifests[run].parts)}
        if not any(job.startswith("measure/") for job in known):
            return []
        return [job for job in map(self.plans[run].measure, PARTS) if job in known]

    def _wants_sprites(self) -> bool:
        """The page for a user's own tables is no reason to train the agent."""
        known = {*self._behind(MAIN), *(part.id for part in self.manifests[MAIN].parts)}
        return not self._main.settings.blackbox.datasets or self._main.train() in known

    def _holds(self, run: str, result: Path) -> bool:
        return any(result.as_posix() in part.files for part in self.manifests[run].parts)

    def _behind(self, run: str) -> list[str]:
        plan, jobs = self.plans[run], self.orders.behind(self._jobs[run], of_one_run=True)
        trains = any(job.startswith("train/") for job in jobs)
        return self.orders.behind([*jobs, *plan.read_studies()], of_one_run=True) if trains else jobs
