"""The answers that the rules ask for: which files a job needs, and which settings it depends on."""

import hashlib
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec

from mrin.errors import InputError
from mrin.faithfulness.schedule import EXPLAINED, PARTS, PLAIN
from mrin.files import read_table
from mrin.layout import Results
from mrin.levels.files import level_files
from mrin.paths import PACKAGE
from mrin.settings import Settings
from mrin.wiring.fingerprints import code_digest, files_digest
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
        self.scores = {each.name: files_digest(_optional(each.scores)) for each in settings.studies}
        self.levels = {name: files_digest(self.level_files(name)) for name in self.rosters}

    def section(self, *keys: str, studies: Iterable[str] = ()) -> str:
        """The JSON of some settings, which is all that a job learns of the config."""
        chosen = {key: getattr(self.settings, key) for key in keys}
        if listed := [self.rosters[name].settings for name in studies]:
            chosen["studies"] = listed
        return msgspec.json.encode(chosen).decode()

    def simulation(self, study: str, *keys: str) -> str:
        """As `section`, but without the study's split, which the simulator does not depend on."""
        chosen = msgspec.json.decode(self.section("seed", *keys, studies=[study]))
        chosen["studies"] = [{key: chosen["studies"][0][key] for key in ("name", "simulate")}]
        return msgspec.json.encode(chosen).decode()

    def trial(self, name: str) -> str:
        """As `section`, for one retraining of the faithfulness target."""
        keys = (EXPLAINED | PLAIN)[name.partition("-")[0]]
        sizes = {key: getattr(self.settings.faithfulness, key) for key in keys}
        return msgspec.json.encode(
            msgspec.json.decode(self.section("seed", "targets", "training")) | {"faithfulness": sizes}
        ).decode()

    def basis(self) -> str:
        """A digest of all that the faithfulness tables rest on, but for their own sizes."""
        names = self.before_training
        logs = [
            self.log_digest(name, log) + self.scores[name] + self.levels[name]
            for name in names
            for log in self.rosters[name].logs
        ]
        text = self.section("seed", "targets", "training", studies=names) + code_digest(
            "simulate", "replay", "tensors", "attribute"
        )
        return hashlib.sha256((text + "".join(logs)).encode()).hexdigest()[:20]

    def current_faithfulness(self) -> list[Path]:
        """The tables that still hold. Their paths are absolute, so that no rule sets out to remake them."""
        tables = list(filter(Path.exists, map(self.results.faithfulness_table, PARTS)))
        basis = self.basis() if tables else ""
        return [path.resolve() for path in tables if all(row["basis"] == basis for row in read_table(path))]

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

    def training_scores(self) -> list[str]:
        return [self.scores[name] for name in self.training]


def _optional(path: str | None) -> list[Path]:
    return [Path(path)] if path else []
