"""The answers that the rules ask for: which files a job needs, and which settings it depends on."""

import hashlib
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from mrin.errors import InputError
from mrin.layout import Results
from mrin.levels.files import level_files
from mrin.logs.leaks import SplitLog, refuse_leaks
from mrin.paths import PACKAGE
from mrin.settings import Settings
from mrin.wiring.fingerprints import files_digest
from mrin.wiring.studies import Roster

_SIMULATED_LOG_MB = 0.04


def shell_prefix(settings: Settings, *, conda: bool) -> str:
    """Make `mrin` in a rule's shell this very copy of the package. Nothing here is a cause to rerun a job."""
    mrin = shlex.join(["python" if conda else sys.executable, "-P", str(PACKAGE / "__main__.py")])
    seconds = f"MRIN_CHECKPOINT_SECONDS={settings.checkpoint_seconds}"
    return f'set -euo pipefail; mrin() {{ {seconds} {mrin} "$@"; }}; '


class Plan:
    def __init__(self, settings: Settings, results: Results) -> None:
        self.settings = settings
        self.results = results
        self.rosters = {study.name: Roster.of(study, results, settings.seed) for study in settings.studies}
        self.training = [name for name, roster in self.rosters.items() if roster.training_logs]
        self.test = [name for name, roster in self.rosters.items() if roster.test]
        self.after_training = [study.name for study in settings.studies if study.needs_agent]
        self.before_training = [name for name in self.rosters if name not in self.after_training]
        if not self.training:
            raise InputError("the training set is empty: every participant is held out, or has only empty logs")
        _refuse_leaks(self.rosters.values())
        self.scores = {name: roster.scores() for name, roster in self.rosters.items()}
        self.levels = {name: files_digest(self.level_files(name)) for name in self.rosters}

    def section(self, *keys: str, studies: Iterable[str] = ()) -> str:
        """The JSON of some settings, which is all that a job learns of the config."""
        listed = [self.settings.study(name) for name in studies]
        return self.settings.json(*keys, studies=listed) if listed else self.settings.json(*keys)

    def simulation(self, study: str, *keys: str) -> str:
        """As `section`, but without the study's split, which the simulator does not depend on."""
        unsplit = {"name": study, "simulate": self.settings.study(study).simulate}
        return self.settings.json("seed", *keys, studies=[unsplit])

    def level_files(self, study: str) -> list[Path]:
        simulate = self.rosters[study].settings.simulate
        return level_files(Path(simulate.levels)) if simulate and simulate.levels else []

    def log_path(self, study: str, log: str) -> str:
        return self.rosters[study].logs[log].path

    def log_source(self, study: str) -> list[Path]:
        """What must be made before a study's logs can be read."""
        return [self.results.simulated(study)] if self.rosters[study].settings.simulate else []

    def log_digest(self, study: str, log: str) -> str:
        """A real log is known by its contents, since a copy may be older or newer than what it replaces."""
        return "" if self.log_source(study) else files_digest([Path(self.log_path(study, log))])

    def log_mb(self, study: str, log: str) -> float:
        return _SIMULATED_LOG_MB if self.log_source(study) else Path(self.log_path(study, log)).stat().st_size / 1e6

    def studies_mb(self) -> float:
        return sum(self.log_mb(name, log) for name, roster in self.rosters.items() for log in roster.logs)

    def replays(self, study: str) -> list[Path]:
        return [self.results.replay(study, log) for log in self.rosters[study].logs]

    def training_replays(self) -> list[Path]:
        return [self.results.replay(name, log) for name in self.training for log in self.rosters[name].training_logs]

    def scores_text(self, study: str) -> str:
        return repr(sorted((self.scores[study] or {}).items()))

    def training_digest(self) -> str:
        """Of which logs are trained on, and their scores."""
        logs = [
            (name, log, (self.scores[name] or {}).get(self.rosters[name].logs[log].participant))
            for name in self.training
            for log in self.rosters[name].training_logs
        ]
        return hashlib.sha256(repr(logs).encode()).hexdigest()[:20]


def _refuse_leaks(rosters: Iterable[Roster]) -> None:
    """Two studies may share a folder, but no log may be both trained on and tested."""
    refuse_leaks(
        SplitLog(roster.settings.name, log, log.participant in roster.test)
        for roster in rosters
        if roster.settings.logs
        for log in roster.logs.values()
    )
