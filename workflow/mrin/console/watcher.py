"""Follows Snakemake's events, and shows a run as stages with their progress."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mrin.console import failures
from mrin.console.job_output import Listener
from mrin.console.screen import Screen, clock
from mrin.layout import MAIN
from mrin.report.wording import count

_MOST_NOTES = 30  # lines of the jobs' own
_FEW = 4  # jobs of one stage, whose progress and last loss are worth telling one by one


@dataclass
class Stage:
    title: str
    jobs: int = 0
    done: int = 0


@dataclass
class _Running:
    stage: Stage
    run: str
    log: Path | None
    listener: Listener | None
    epoch: str = ""  # its latest line about one
    status: int | None = None  # of its exit, if it failed
    remark: str = ""  # the scheduler's, likewise


class Watcher:
    """Jobs are known by Snakemake's numbers for them."""

    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self._began = time.monotonic()
        self._stages: dict[str, Stage] = {}
        self._running: dict[int, _Running] = {}
        self._failed: dict[int, _Running] = {}
        self._notes: set[str] = set()
        self._planned, self._several_runs = 0, False

    def begin(self, stages: Mapping[str, int], planned: int, runs: Sequence[str]) -> None:
        """With each stage's number of jobs. `planned` also counts the targets, which do no work."""
        self._stages = {title: Stage(title, total) for title, total in stages.items()}
        self._planned, self._several_runs = planned, len(runs) > 1
        named = ", ".join(runs) if len(runs) <= _FEW else f"{', '.join(runs[:2])} and {len(runs) - 2} more"
        of_runs = f" for the run{'s' * (len(runs) > 1)} {named}" if list(runs) not in ([], [MAIN]) else ""
        self.screen.say(f"{count(len(stages), 'stage')} to go{of_runs}. To see every job, add --verbose.")

    def started(self, number: int, title: str, run: str, log: Path | None, folder: Path | None) -> None:
        """A job with a `folder` is listened to."""
        stage = self._stages.setdefault(title, Stage(title, 1))
        self._running[number] = _Running(stage, run, log, Listener(folder) if folder else None)
        self._failed.pop(number, None)  # this is another try

    def finished(self, number: int) -> None:
        if job := self._running.pop(number, None):
            self._listen(job)
            job.stage.done += 1
            if job.epoch and job.stage.jobs <= _FEW:
                self._note(job, job.epoch)

    def progressed(self, planned: int, growing: str) -> None:
        """Snakemake now has `planned` jobs. Any that it has added belong to the stage that is `growing`."""
        if growing in self._stages:
            self._stages[growing].jobs += planned - self._planned
        self._planned = planned
        for stage in [each for each in self._stages.values() if each.done >= each.jobs]:
            self._say(f"{stage.title}: done" + f" ({stage.done:,} jobs)" * (stage.done > 1))
            del self._stages[stage.title]

    def failed(self, number: int, status: int | None, remark: str) -> None:
        """With its exit `status` and the scheduler's `remark`, where they are known."""
        if job := self._running.pop(number, None):
            self._listen(job)
            if not self._failed and self._running:
                self._say(f"{job.stage.title}: a job failed. The cause follows once the jobs under way have ended.")
            job.status, job.remark = status, remark
            self._failed[number] = job

    def tick(self) -> None:
        """Pass on what the jobs have printed, and update the status line."""
        for job in self._running.values():
            self._listen(job)
        active = {job.stage.title: job.stage for job in self._running.values()}  # the longest at work first
        if active:
            self.screen.status("; ".join(map(self._status, active.values())), self._now())

    def causes(self) -> list[str]:
        """Why the jobs failed that did."""
        jobs = list(self._failed.values())
        found = failures.causes(job.log for job in jobs if job.log)
        return found or [failures.wordless(job.stage.title, job.log, job.status, job.remark) for job in jobs[:1]]

    def _status(self, stage: Stage) -> str:
        own = [(job.run, job.listener) for job in self._running.values() if job.stage is stage]
        bars = [self._of(run, listener.progress, " ") for run, listener in own if listener and listener.progress]
        counted = [f"{stage.done:,} of {stage.jobs:,} done"] if stage.jobs > 1 and len(bars) < stage.jobs else []
        details = " | ".join([*counted, *bars[:_FEW]])
        return f"{stage.title}: {details}" if details else stage.title

    def _listen(self, job: _Running) -> None:
        for line in job.listener.new_lines() if job.listener else []:
            if line.startswith("Epoch "):
                job.epoch = line
            elif job.stage.jobs <= _FEW or not line.startswith("Training on "):
                self._note(job, line)

    def _note(self, job: _Running, line: str) -> None:
        if (text := self._of(job.run, line, ": ")) not in self._notes:
            self._notes.add(text)
            if len(self._notes) <= _MOST_NOTES:
                self._say(f"  {text}")
            elif len(self._notes) == _MOST_NOTES + 1:
                self._say("  The jobs' further messages are in results/logs.")

    def _of(self, run: str, text: str, between: str) -> str:
        """With the run's name, if there are several."""
        return f"{run}{between}{text}" if self._several_runs else text

    def _say(self, text: str) -> None:
        self.screen.say(f"{clock(self._now()):>7}  {text}")

    def _now(self) -> float:
        return time.monotonic() - self._began
