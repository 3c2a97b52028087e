"""What has been asked of each run, and what its folder is to hold as a result."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from mrin.errors import InputError
from mrin.faithfulness.schedule import PARTS
from mrin.layout import BY_HAND, NAMES, run_folder
from mrin.settings import OF_A_RUN
from mrin.store.manifest import parts_in, read_manifest
from mrin.store.parts import Part, files_of
from mrin.store.publishing import Publication, is_published
from mrin.wiring.keys import Keys
from mrin.wiring.resources import LOCAL_THREADS, resources_of
from mrin.wiring.runs import Run, Subject

# These steps take whatever results there are, so their inputs depend on what else is asked for.
_PAGES = ("compare", "rankings", "excerpt", "report", "blackbox-page")
_OF_SEVERAL_RUNS = ("compare", "rankings", "excerpt")
_OF_NO_RUN = (BY_HAND, "blackbox-tables", "blackbox-page")  # such results stay while all they were made from does
# They are made only on request. Once made, they are part of the run whenever it has the same settings.
_OPTIONAL = ("rank", "export", "faithfulness", "sprite-importance", "blackbox-page")


class Request:
    def __init__(self, runs: Sequence[Run], keys: Keys, date: str) -> None:
        """The first of the `runs` is the main one."""
        self.runs, self.keys, self.main, self._date = runs, keys, runs[0], date
        self.asked: dict[Run, dict[tuple[str, Subject], None]] = {}  # steps and their subjects
        self.paths: dict[Run, dict[str, None]] = {}  # within the run
        self.is_whole = False  # whether every run was asked for, so that those which have left the config can go
        self.held = cache(lambda run: {part.id: part for part in read_manifest(self.folder(run)).parts})
        self._files = cache(lambda run: files_of(self.held(run).values()))
        self._behind, self.is_evaluated = cache(self._jobs_behind), cache(self._is_evaluated)
        self.publication, self.is_published = cache(self._publication), cache(self._is_published)
        self.trainings = cache(self._trainings)

    def folder(self, run: Run) -> Path:
        return run_folder(self.keys.store.root, run.name)

    def ask(self, step: str, subject: Subject, path: str = "") -> None:
        """Ask for a job's results. With the `path` of one of them, they may not wait in next/."""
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
        """The runs that are evaluated or about to be. Comparing trains none."""
        return [run for run in self.runs if self.is_evaluated(run) or self._is_finished("evaluate", Subject(run))]

    def brings_main_along(self, run: Run) -> bool:
        """Whether a named run is evaluated by itself beside a finished main run, whose comparison is to show it."""
        by_itself = run is not self.main and self.is_evaluated(run) and self.main not in self.asked
        return by_itself and self.was_finished(self.main)

    def was_finished(self, run: Run) -> bool:
        """Whether its folder held its current scores when this execution began."""
        return self._is_among(self.held(run), "evaluate", Subject(run))

    def is_in_place(self, job: str, run: Run, path: str) -> bool:
        """Whether one `path` of a job is published and current, whatever else has been asked."""
        part, published = self.keys.finished(job), self.held(run).get(job)
        if not (part and published and part.digest == published.digest):
            return False
        own = {name: checksum for name, checksum in part.files.items() if f"{name}/".startswith(f"{path}/")}
        return bool(own) and all(checksum.matches(self.folder(run) / name) for name, checksum in own.items())

    def jobs(self, run: Run) -> list[str]:
        """Those that a run's folder is to hold, without the jobs that they read."""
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
        local = [job for job in due if resources_of(self.keys.orders[job], self.keys.store).threads == LOCAL_THREADS]
        return [job for job in due if job not in local], local

    def _jobs_behind(self, run: Run) -> set[str]:
        """All that is needed for what was asked, apart from pages."""
        asked = self.asked.get(run, ())
        jobs = [self.keys.job(step, subject) for step, subject in asked if step not in _PAGES]
        if any(step in _PAGES and step != "blackbox-page" for step, _ in asked):
            jobs.append(self.keys.job("evaluate", Subject(run)))
        return set(self.keys.behind(jobs))

    def _is_evaluated(self, run: Run) -> bool:
        """Whether it is to be finished.

        Besides asking for that, new explanations lead on to it, and so does a new table for its report. So does a
        path, if the folder holds a finished run of other settings, which can only be replaced whole.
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
            current=sorted(part.id for part in others if part.job.step in _OF_NO_RUN or self._is_current(part, run)),
            inputs=self._inputs_in_results,
            expected=list(self.paths.get(run, ())),
            dropped=list(map(str, self._dropped_runs())) if run is self.main and self.is_whole else [],
            date=self._date,
        )

    def _is_published(self, run: Run) -> bool:
        parts = list(map(self.keys.finished, self.publication(run).jobs))
        return all(parts) and is_published(list(filter(None, parts)), self.publication(run))

    def _is_current(self, part: Part, run: Run) -> bool:
        """Whether the run would still make a part that it has published."""
        if (step := self.keys.steps.get(part.job.step)) is None or step.name in _PAGES:
            return False
        values = dict(zip(step.wildcards, part.job.subject.split("/"), strict=False))
        return self._is_among({part.id}, step.name, Subject(run, **values))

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
        """The folders of the runs that were made here and have left the config. One that was brought here stays."""
        store, names = self.keys.store, {run.name for run in self.runs}
        compared = {
            job for part in self.held(self.main).values() if part.job.step == "compare" for job in part.job.inputs
        }
        for folder in sorted(store.root.glob("runs/*/")):
            if folder.name in names or folder.is_symlink() or not (parts := parts_in(folder)):
                continue
            made_here = any(part.id in compared for part in parts) or all(store.part(part.id) for part in parts)
            if made_here and read_manifest(folder).run == folder.name:
                yield folder
