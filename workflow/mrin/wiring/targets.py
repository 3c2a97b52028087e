"""What the target rules and the paths under results/ ask for, and when a run's folder has to be published for that."""

import logging
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake.io import ancient, local
from snakemake.ioflags import before_update

from mrin.attribution.methods import FITTED
from mrin.errors import InputError, user_message
from mrin.faithfulness.schedule import PARTS, is_explained
from mrin.files import write_json
from mrin.layout import MAIN, NAMES, run_folder
from mrin.store.changes import refuse_changed
from mrin.store.folders import in_store
from mrin.store.manifest import MANIFEST
from mrin.store.publishing import Publication
from mrin.wiring import locks
from mrin.wiring.runs import CHOSEN_RUN, Run, Subject

if TYPE_CHECKING:
    from mrin.wiring.execution import Execution

_LONG_AGO = (10**9, 10**9)  # seconds after 1970


@contextmanager
def plain_errors() -> Iterator[None]:
    """Snakemake shows any other exception with a traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"Error: {user_message(error)}")


def as_it_is(path: Path | str) -> Any:
    """An input for which Snakemake neither looks for a job, nor goes by the date."""
    return before_update(ancient(local(str(path))))


def is_worth_logging(record: logging.LogRecord) -> bool:
    """Snakemake warns that the outputs of the rules `result` and `result_folder` are there early, as they should be."""
    return not re.match(r"Warning: the following output files of rule \w*result\w* were not present", str(record.msg))


class Targets:
    """Snakemake calls these as it builds its graph, from the targets down.

    So what is asked of a run adds up until Snakemake comes to the job that publishes it. Anything that is asked for
    after that gets a further such job, which follows the first.
    """

    def __init__(self, execution: "Execution") -> None:
        self._execution = execution
        self._is_for_all = False  # whether a target rule was given without a chosen run
        self._publications: dict[Run, list[tuple[Publication, dict[str, Any]]]] = defaultdict(list)  # and their inputs
        self._leading: Run | None = None  # a named run whose publication brings the main run's along

    def published(self, rule: str, *, each: Callable = lambda job: [job], every_run: bool = False) -> Callable:
        """For a target rule: publish a rule's results for `each` of some subjects, in the main run or `every_run`."""

        def receipts(wildcards: Any) -> list[Any]:
            if not self._execution.workflow.is_main_process:
                return []
            with plain_errors():
                runs, step = self._chosen(every_run=every_run), self._execution.step_of(rule)
                if step == "blackbox-page" and runs != self._execution.runs[:1]:
                    raise InputError("the blackbox target belongs to the main run, so give it without --run")
                for run in runs:
                    for subject in each(Subject(run)):
                        is_the_agent = step == "export" and run.settings.agent == "local"
                        self._ask("train" if is_the_agent else step, subject)
                return [self._receipt(run) for run in runs if self._is_shown(run)]

        return receipts

    def finished_runs(self, *, with_report: bool) -> Callable:
        """For a target rule: the paths of every run's scores, of their comparison, and perhaps of the report."""

        def paths(wildcards: Any) -> list[Any]:
            with plain_errors():
                runs, found = self._chosen(every_run=True), []
                for run in runs:
                    is_main = run.name == MAIN
                    names = [NAMES.report()] * (with_report and (is_main or bool(os.environ.get(CHOSEN_RUN))))
                    names += [NAMES.evaluation("summary"), *[NAMES.comparison()] * is_main, Path(MANIFEST)]
                    found += [self._folder(run) / name for name in names if run.trains]
                receipts = self.published("conditions", each=lambda job: [job] * (not job.run.trains), every_run=True)
                if self._execution.workflow.is_main_process:
                    self._execution.request.is_whole |= len(runs) == len(self._execution.runs) and runs[0].trains
                    for path in found:
                        self._ask_for(path.relative_to(self._execution.store.root).as_posix())
                return [*map(local, found), *(receipts(wildcards) if not all(run.trains for run in runs) else ())]

        return paths

    def pattern(self, within: Mapping[str, str], *, folders: bool = False) -> str:
        """A regular expression for the paths under results/ that the rules make, or for their `folders` of studies.

        `within` has one for the files in each output that is a directory.
        """
        self._within = within
        with plain_errors():
            names = [each.name for each in self._configs if each.name != MAIN]
        runs = "|".join(map(re.escape, names)) if self._configs else "[^/]+"
        found = "|".join(dict.fromkeys(regex for regex, _, is_folder in self._results if is_folder == folders))
        return re.sub(r"\(\?P<\w+>", "(?:", f"(?:runs/(?:{runs})/)?(?:{found})")

    def receipt_of_path(self, wildcards: Any) -> list[Any]:
        """For the rules that stand for a path: what shows that its run has been published."""
        if not self._execution.workflow.is_main_process:
            return []
        with plain_errors():
            request = self._execution.request
            job, run, name = self._ask_for(wildcards.path)
            is_there = request.is_published(run) if name == MANIFEST else request.is_in_place(job, run, name)
            if is_there and self._execution.is_executing and not self._execution.is_forced:
                return [as_it_is(self._files(run.name)[1])]
            return [self._receipt(run, job)]

    def to_publish(self, wildcards: Any) -> dict[str, Any]:
        """For the rule that publishes: its request, the results, and the publications that it follows."""
        name, _, number = wildcards.run.partition("+")
        run, index = self._runs[name], int(number or 0)
        if len(self._publications[run]) <= index:
            with plain_errors():
                self._publications[run].append((self._execution.request.publication(run), self._inputs(run, index)))
        return self._publications[run][index][1]

    def in_focus(self) -> list[Run]:
        """The runs that the summary is about."""
        request = self._execution.request
        came_along = request.main if self._leading and not request.paths[request.main] else None
        return (
            [request.main]
            if self._is_for_all and request.main in request.asked
            else [run for run in request.asked if run is not came_along]
        )

    def _inputs(self, run: Run, index: int) -> dict[str, Any]:
        execution, request = self._execution, self._execution.request
        refuse_changed(request.folder(run), set(request.publication(run).jobs))
        wanted, receipt = self._files(_name(run, index))
        is_due = not request.is_published(run)
        if not locks.rival():
            write_json(wanted, request.publication(run))
            os.utime(receipt, _LONG_AGO if is_due else None)  # a newer request is what makes Snakemake run the job
        earlier = [local(self._files(_name(run, index - 1))[1])] if index else []
        return {
            "request": local(wanted),
            "results": [execution.stored(path) for job in request.jobs(run) for path in execution.keys.outputs(job)],
            "after": earlier + ([self._receipt(request.main)] if run is self._leading and not index else []),
        }

    def _ask_for(self, path: str) -> tuple[str, Run, str]:
        """The job that makes a path under results/, its run, and its name there."""
        run = self._runs[path.split("/")[1] if path.startswith("runs/") else MAIN]
        name = path.split("/", 2)[2] if path.startswith("runs/") else path
        for regex, step, _ in self._results:
            if found := re.fullmatch(regex, name):
                subject = Subject(run, **found.groupdict())
                if _makes(step, subject):
                    self._ask(step, subject, name)
                    return self._execution.keys.job(step, subject), run, name
        raise InputError(f"run {run.name} has no result {name}")

    def _ask(self, step: str, subject: Subject, path: str = "") -> None:
        request = self._execution.request
        request.ask(step, subject, path)
        if request.brings_main_along(subject.run):
            self._leading = subject.run
            request.ask("evaluate", Subject(request.main))

    def _is_shown(self, run: Run) -> bool:
        execution = self._execution
        is_asked = run in execution.request.asked
        return is_asked and (
            not execution.is_executing or execution.is_forced or not execution.request.is_published(run)
        )

    def _receipt(self, run: Run, job: str = "") -> Any:
        """That of the first publication that does all that is asked, or that puts one `job` in place."""
        done = [each for each, _ in self._publications[run]]
        index = next((at for at, each in enumerate(done) if each.expected and job in each.jobs), None)
        if index is None:
            jobs = set(self._execution.request.publication(run).jobs) if done else set()
            index = next((at for at, each in enumerate(done) if jobs.issubset(each.jobs)), len(done))
        return local(self._files(_name(run, index))[1])

    def _files(self, name: str) -> tuple[Path, Path]:
        """A publication's request and receipt. They are always there, since only their dates and contents matter."""
        receipt = Path(self._execution.rules.publish.output.receipt.replace("{run}", name))
        for path in (files := (receipt.with_name("request.json"), receipt)):
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch()
        return files

    def _chosen(self, *, every_run: bool) -> list[Run]:
        runs = self._execution.runs
        if name := os.environ.get(CHOSEN_RUN):
            if chosen := [run for run in runs if name in (run.name, run.config.group)]:
                return chosen
            raise InputError(
                f"the config has no run {name}; it has {', '.join(dict.fromkeys(r.config.group for r in runs))}"
            )
        self._is_for_all = True
        return runs if every_run else runs[:1]

    def _folder(self, run: Run) -> Path:
        return run_folder(self._execution.store.root, run.name)

    @cached_property
    def _runs(self) -> dict[str, Run]:
        return {run.name: run for run in self._execution.runs}

    @property
    def _configs(self) -> list[Any]:
        """A cluster's node does without."""
        return self._execution.configs if self._execution.workflow.is_main_process else []

    @cached_property
    def _results(self) -> list[tuple[str, str, bool]]:
        """A regular expression for each kind of result, with its step and whether it is a study's folder."""
        studies = {study.name for each in self._configs for study in each.settings.studies}
        values: dict[str, Iterable[str]] = {"study": sorted(studies), "method": FITTED, "part": PARTS}
        found = [(re.escape(MANIFEST), "evaluate", False)]
        for step in self._execution.steps.values():
            for pattern in step.outputs.values():
                name = in_store(pattern)[2]
                regex = re.sub(
                    r"\\{(\w+)\\}",
                    lambda each: f"(?P<{each[1]}>{'|'.join(map(re.escape, values.get(each[1], ()))) or '[^/]+'})",
                    re.escape(name),
                )
                if pattern in step.folders:
                    found += [(regex, step.name, True)] if "{study}" in name else []
                    regex += f"/(?:{self._within[name]})"
                found.append((regex, step.name, False))
        return [*found, (re.escape(NAMES.keras().as_posix()), "train", False)]


def _name(run: Run, index: int) -> str:
    return f"{run.name}+{index}" if index else run.name


def _makes(step: str, subject: Subject) -> bool:
    """For a result that more than one rule can make, or that not every run has."""
    match step:
        case "simulate" | "cocreate":
            study = subject.study_settings
            return bool(study.simulate) and study.needs_agent == (step == "cocreate")
        case "retrain" | "attribute":
            return is_explained(subject.trial) == (step == "attribute")
        case "export":
            return subject.settings.agent != "local"
        case "activations" | "explain-study":
            return subject.study in subject.run.test_sets
        case "excerpt":  # the report asks for those of the other runs
            return False
        case "conditions":
            return bool(subject.run.recorded)
        case "compare" | "rankings" | "blackbox-tables" | "blackbox-page":
            return subject.run.name == MAIN
    return True
