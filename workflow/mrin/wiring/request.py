"""Works out, from the targets that the user asked for, which jobs' outputs each run's folder should contain.

That can be more than was asked for. A finished run must stay consistent, so replacing one of its results can also
require new scores, a new comparison and a new report.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from mrin.errors import InputError
from mrin.faithfulness.schedule import PARTS
from mrin.layout import BY_HAND, NAMES, run_folder
from mrin.settings import OF_A_RUN
from mrin.store.jobs import JobRecord, files_of
from mrin.store.manifest import read_manifest, records_in
from mrin.store.publishing import Publication, is_published
from mrin.wiring.keys import Keys
from mrin.wiring.resources import LOCAL_THREADS, resources_of
from mrin.wiring.runs import Run, Subject

# These steps take whatever results there are, so their inputs depend on what else is asked for.
_PAGES = ("compare", "rankings", "excerpt", "report", "blackbox-page")
_OF_SEVERAL_RUNS = ("compare", "rankings", "excerpt")
_OF_NO_RUN = (BY_HAND, "blackbox-tables", "blackbox-page")  # these results stay as long as their inputs do
# These steps run only on request. Their results are then published whenever the run has the same settings.
_OPTIONAL = ("rank", "export", "faithfulness", "sprite-importance", "blackbox-page")


class Request:
    def __init__(self, runs: Sequence[Run], keys: Keys, date: str) -> None:
        """The first of the `runs` is the main one."""
        self.runs, self.keys, self.main, self._date = runs, keys, runs[0], date
        self.asked: dict[Run, dict[tuple[str, Subject], None]] = {}  # steps and their subjects
        self.paths: dict[Run, dict[str, None]] = {}  # within the run
        self.is_whole = False  # whether every run was asked for, so that those which have left the config can go
        self.held = cache(lambda run: {record.id: record for record in read_manifest(self.folder(run)).records})
        self._files = cache(lambda run: files_of(self.held(run).values()))
        self._behind, self.is_evaluated = cache(self._jobs_behind), cache(self._is_evaluated)
        self.publication, self.is_published = cache(self._publication), cache(self._is_published)
        self.trainings = cache(self._trainings)

    def folder(self, run: Run) -> Path:
        return run_folder(self.keys.store.root, run.name)

    def ask(self, step: str, subject: Subject, path: str = "") -> None:
        """Request a job's outputs. With the `path` of one, they must end up in the run's folder, not in next/."""
        asked, paths = self.asked.setdefault(subject.run, {}), self.paths.setdefault(subject.run, {})
        if (step, subject) not in asked or (path and path not in paths):
            asked[step, subject] = None
            paths.update({path: None} if path else {})
            self.keys.forget(_PAGES)
            for known in self._behind, self.is_evaluated, self.publication, self.is_published, self.trainings:
                known.cache_clear()

    def has(self, step: str, subject: Subject) -> bool:
        """Whether a job is finished, or has been asked for."""
        return self._is_finished(step, subject) or self._is_among(self._behind(subject.run), step, subject)

    def compared(self) -> list[Run]:
        """The runs that are evaluated or about to be. A comparison never causes a run to be trained."""
        return [run for run in self.runs if self.is_evaluated(run) or self._is_finished("evaluate", Subject(run))]

    def brings_main_along(self, run: Run) -> bool:
        """Whether evaluating only this named run must also update the finished main run's comparison."""
        by_itself = run is not self.main and self.is_evaluated(run) and self.main not in self.asked
        return by_itself and self.was_finished(self.main)

    def was_finished(self, run: Run) -> bool:
        """Whether its folder held its current scores when this execution began."""
        return self._is_among(self.held(run), "evaluate", Subject(run))

    def is_in_place(self, job: str, run: Run, path: str) -> bool:
        """Whether one `path` of a job is published and current, whatever else has been asked."""
        record, published = self.keys.finished(job), self.held(run).get(job)
        if not (record and published and record.digest == published.digest):
            return False
        own = {name: checksum for name, checksum in record.files.items() if f"{name}/".startswith(f"{path}/")}
        return bool(own) and all(checksum.matches(self.folder(run) / name) for name, checksum in own.items())

    def jobs(self, run: Run) -> list[str]:
        """The jobs whose outputs a run's folder should contain, not counting their inputs."""
        whole, job = Subject(run), self.keys.job
        jobs = [job(*each) for each in self.asked.get(run, ())]
        if self.is_evaluated(run):
            optional = [*((step, whole) for step in _OPTIONAL), *(("measure", Subject(run, part=p)) for p in PARTS)]
            jobs += [job("evaluate", whole), job("train", whole)]  # without a test set, the scores need no agent
            jobs += [job(*each) for each in optional if self._is_finished(*each)]
            also = {
                "rank": run.is_ranked,
                "conditions": run.recorded,
                "compare": run is self.main,
                "rankings": run is self.main and any(each.is_ranked for each in self.compared()),
                "report": self._holds(run, NAMES.report()),
            }
            jobs += [job(step, whole) for step, wanted in also.items() if wanted]
        elif self.paths.get(run) and run.trains and self._holds(run, NAMES.agent()):
            jobs.append(job("train", whole))
        if any(each.startswith("train/") for each in self.keys.behind(jobs, not_behind=_OF_SEVERAL_RUNS)):
            jobs += [job("tensors", Subject(run, study)) for study in run.before_training]
        return list(dict.fromkeys(jobs))

    def _trainings(self) -> tuple[list[str], list[str]]:
        """Those that are to run: first those of the paper's agent, which can use many threads, then local ones."""
        jobs = self.keys.behind(job for run in self.asked for job in self.publication(run).jobs)
        due = [job for job in jobs if job.startswith("train/") and not self.keys.finished(job)]
        local = [job for job in due if resources_of(self.keys.specs[job], self.keys.store).threads == LOCAL_THREADS]
        return [job for job in due if job not in local], local

    def _jobs_behind(self, run: Run) -> set[str]:
        """All the jobs that a run's targets need, except those that make pages."""
        asked = self.asked.get(run, ())
        jobs = [self.keys.job(step, subject) for step, subject in asked if step not in _PAGES]
        if any(step in _PAGES and step != "blackbox-page" for step, _ in asked):
            jobs.append(self.keys.job("evaluate", Subject(run)))
        return set(self.keys.behind(jobs))

    def _is_evaluated(self, run: Run) -> bool:
        """Whether the run has to be completed, up to its scores.

        This is so if the scores were requested, or if new explanations or a new table would make the published scores
        or report stale. It is also so if a path was requested and the folder holds a finished run with other settings,
        since that run can only be replaced as a whole.
        """
        if not run.trains:
            return False
        steps = {job.partition("/")[0] for job in self._behind(run)}
        new = {job.partition("/")[0] for job in self._behind(run) if job not in self.held(run)}
        if "evaluate" in steps or (self._holds(run, NAMES.report()) and new & {"measure", "conditions"}):
            return True
        if "measure" in new and self._holds(self.main, NAMES.excerpt(run.name)) and self.was_finished(run):
            return True  # for the main run's report, which shows that table too
        if run is self.main and any(map(self.is_evaluated, self.asked.keys() - {run})) and self.was_finished(run):
            return True  # for its comparison
        return self._holds(run, NAMES.settings()) and (
            "explain-study" in new or bool(self.paths.get(run) and not self.was_finished(run))
        )

    def _publication(self, run: Run) -> Publication:
        root, jobs = self.keys.store.root, self.keys.behind(self.jobs(run), not_behind=_OF_SEVERAL_RUNS)
        others = [self.held(run)[job] for job in self.held(run).keys() - set(jobs)]
        return Publication(
            root=str(root),
            run=run.name,
            settings=run.settings.some(*OF_A_RUN),
            jobs=jobs,
            current=sorted(
                record.id for record in others if record.job.step in _OF_NO_RUN or self._is_current(record, run)
            ),
            inputs=self._inputs_in_results,
            expected=list(self.paths.get(run, ())),
            dropped=list(map(str, self._dropped_runs())) if run is self.main and self.is_whole else [],
            date=self._date,
        )

    def _is_published(self, run: Run) -> bool:
        records = list(map(self.keys.finished, self.publication(run).jobs))
        return all(records) and is_published(list(filter(None, records)), self.publication(run))

    def _is_current(self, record: JobRecord, run: Run) -> bool:
        """Whether a published job is one that the run's present settings would also produce."""
        if (step := self.keys.steps.get(record.job.step)) is None or step.name in _PAGES:
            return False
        values = dict(zip(step.wildcards, record.job.subject.split("/"), strict=False))
        return self._is_among({record.id}, step.name, Subject(run, **values))

    def _is_finished(self, step: str, subject: Subject) -> bool:
        with suppress(InputError, KeyError):  # this run can have no such job
            return self.keys.has_run(step) and bool(self.keys.finished(self.keys.job(step, subject)))
        return False

    def _is_among(self, jobs: Iterable[str], step: str, subject: Subject) -> bool:
        of_the_step = {job for job in jobs if job.startswith(f"{step}/")}
        with suppress(InputError, KeyError):
            return bool(of_the_step) and self.keys.job(step, subject) in of_the_step
        return False

    def _holds(self, run: Run, result: Path) -> bool:
        return result.as_posix() in self._files(run)

    @cached_property
    def _inputs_in_results(self) -> list[str]:
        root, paths = self.keys.store.root.resolve(), {path for run in self.runs for path in run.user_files()}
        return sorted(str(path) for path in map(Path.resolve, paths) if path.is_relative_to(root))

    def _dropped_runs(self) -> Iterator[Path]:
        """The folders of runs that were computed here and have left the config. Runs that were copied here stay."""
        store, names = self.keys.store, {run.name for run in self.runs}
        compared = {
            job for record in self.held(self.main).values() if record.job.step == "compare" for job in record.job.inputs
        }
        for folder in sorted(store.root.glob("runs/*/")):
            if folder.name in names or folder.is_symlink() or not (records := records_in(folder)):
                continue
            made_here = any(record.id in compared for record in records) or all(
                store.record(record.id) for record in records
            )
            if made_here and read_manifest(folder).run == folder.name:
                yield folder
