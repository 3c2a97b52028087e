"""The logger plugin that `mrin run` gives Snakemake. Snakemake's own log file still gets every line."""

import logging
import os
import re
import sys
import threading
from pathlib import Path
from typing import Any, ClassVar

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent, logger_plugin_module_prefix
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry

from mrin.console import stages
from mrin.console.job_output import WATCHED
from mrin.console.screen import Screen
from mrin.console.watcher import Watcher

_TICK = 0.25  # seconds
# Of Snakemake's many notes during a run, those that explain a wait or name a result.
_WORTH_SAYING = re.compile(
    "Creating conda|Downloading and installing|Pulling|Waiting at most|Trying to restart|Will exit after|"
    "SLURM run ID|Report created"
)
_EXIT = re.compile(r"non-zero exit status (\d+)|died with <Signals\.\w+: (\d+)>")
_NO_RULE = re.compile(r"No rule to produce (.+) \(if you use input functions")
_SUMMING_UP = re.compile("Exiting because a job execution failed|At least one job did not complete")


def register() -> str:
    """Make the plugin known in this process alone, and return its name."""
    LoggerPluginRegistry().register_plugin(f"{logger_plugin_module_prefix}mrin", sys.modules[__name__])
    return "mrin"


class LogHandler(LogHandlerBase):
    """Until jobs are about to run it passes everything on, so that `--lint`, `--report` and the like say their all."""

    current: ClassVar["LogHandler | None"] = None
    writes_to_stream, writes_to_file, needs_rulegraph = True, False, False
    has_filter, has_formatter = True, False  # Snakemake 9.20's own filter would hide that the run has started

    def __post_init__(self) -> None:
        self.watcher = Watcher(Screen(sys.stdout if self.common_settings.stdout else sys.stderr))
        self.executing = self.has_jobs = self.interrupted = False
        self._status: int | None = None  # of the exit of the job that failed last
        self._tables: dict[int, Path] = {}  # by the number of the job that is writing each
        self._ended = threading.Event()
        LogHandler.current = self
        os.environ[WATCHED] = "1"
        threading.Thread(target=self._keep_ticking, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._take(record, vars(record))
        except Exception:
            self.handleError(record)

    def end(self) -> None:
        """Leave the screen to the run's last words."""
        self._ended.set()
        with self.lock:  # type: ignore[union-attr]
            self.watcher.screen.status("", 0)

    def _take(self, record: logging.LogRecord, fields: dict[str, Any]) -> None:
        watcher, dry = self.watcher, self.common_settings.dryrun
        match fields.get("event"):
            case LogEvent.WORKFLOW_STARTED:
                self.executing = True
            case LogEvent.RUN_INFO:
                if dry and not self.has_jobs:
                    watcher.screen.say(self.format(record).strip())
                elif not dry:
                    watcher.begin(
                        stages.planned_stages(fields["stats"]), fields["stats"]["total"], stages.runs_asked_for()
                    )
                self.has_jobs = True
            case LogEvent.JOB_INFO if not dry and (job := stages.watched(fields["rule_name"], fields["wildcards"])):
                log = Path(fields["log"][0]).resolve() if fields["log"] else None
                grouped = fields["indent"]  # with hundreds of others on a cluster
                watcher.started(fields["jobid"], job.stage, job.run, log, None if grouped else job.folder)
                if job.stage == "Benchmarks":  # of which the run's summary knows nothing
                    self._tables[fields["jobid"]] = Path(fields["output"][0]).resolve()
            case LogEvent.JOB_FINISHED:
                watcher.finished(fields["job_id"])
                if table := self._tables.pop(fields["job_id"], None):
                    watcher.screen.say(f"Wrote {table}")
            case LogEvent.PROGRESS:
                watcher.progressed(fields["total"], stages.EXPLAINING)
            case LogEvent.JOB_ERROR if not self.interrupted:
                watcher.failed(fields["jobid"], self._status, fields["rule_msg"] or "")
                self._status = None
            case None | LogEvent.ERROR:
                self._message(record.getMessage(), is_note=record.levelno < logging.WARNING)

    def _message(self, text: str, *, is_note: bool) -> None:
        if text.startswith("Terminating processes on user request") or "KeyboardInterrupt" in text:
            self.interrupted = True
        elif ended := _EXIT.search(text) if self.has_jobs else None:
            self._status = int(ended[1] or f"-{ended[2]}")
        elif unknown := _NO_RULE.search(text):
            self.watcher.screen.say(
                f"Error: {unknown[1]} is no result's path, nor a target. `mrin run --help` has those."
            )
        elif not self.executing:
            if not text.startswith("Assuming unrestricted shared filesystem"):
                self.watcher.screen.say(text)
        elif _WORTH_SAYING.match(text) if is_note else not _SUMMING_UP.search(text):
            self.watcher.screen.say(text)

    def _keep_ticking(self) -> None:
        while not self._ended.wait(_TICK):
            with self.lock:  # type: ignore[union-attr]
                if not self._ended.is_set():
                    self.watcher.tick()
