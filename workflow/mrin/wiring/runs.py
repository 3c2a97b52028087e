"""What the config and the folders of logs say about each run, and what one job of a run is about."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mrin.agent.kinds import AGENTS
from mrin.config.runs import RunSettings
from mrin.data.split import Split
from mrin.data.splitting import Splits, session_files
from mrin.errors import InputError
from mrin.game.definition import using_game
from mrin.layout import MAIN
from mrin.levels.files import level_files
from mrin.logs.folder import LogFile
from mrin.settings import Settings, StudySettings

CHOSEN_RUN = "MRIN_RUN"  # in the environment: the one run or sweep that the target rules are for


class Run:
    def __init__(self, config: RunSettings, splits: Splits) -> None:
        self.config, self.name, self.settings = config, config.name, config.settings
        self.agent, studies = AGENTS[config.settings.agent], config.settings.studies
        try:
            with using_game(self.settings.game):
                self.splits = splits.of(self.settings)
                # The studies of live sessions. They are analysed even where nothing is left to train on.
                self.recorded = [s.name for s in studies if s.logs and any(session_files(self.splits[s.name].logs)[1])]
                self.trains = not self.recorded or any(split.training_logs() for split in self.splits.values())
                self._training = splits.training(self.settings) if self.trains else []
        except InputError as error:
            raise error if self.name == MAIN else InputError(f"run {self.name}: {error}") from None
        self.before_training = [study.name for study in studies if not study.needs_agent]
        self.test_sets = [name for name, split in self.splits.items() if split.test]

    @property
    def training(self) -> list[Split]:
        """The logs and levels that it trains on."""
        if not self.trains:
            raise InputError("the training set is empty: every participant is held out, so there can be no agent")
        return self._training

    @property
    def is_ranked(self) -> bool:
        """Whether a ranking of its training data comes unasked. In a sweep it would double the cost."""
        return self.settings.hindsight and self.name == self.config.group

    @cached_property
    def logs(self) -> dict[tuple[str, str], LogFile]:
        """By study and id. A finished level counts as a log."""
        return {(name, log.id): log for name, split in self.splits.items() for log in split.logs}

    def network_files(self) -> list[Path]:
        path = self.settings.local.network_place()[0]
        return [path] if path and self.settings.agent == "local" else []

    def tables(self) -> list[Path]:
        """The user's own, for the model-agnostic methods."""
        return [Path(own.path).expanduser() for own in self.settings.blackbox.datasets]

    def user_files(self) -> list[Path]:
        """All that it reads."""
        paths = self.tables() + self.network_files()
        for study in self.settings.studies:
            paths += [Path(log.path) for log in self.splits[study.name].logs if not study.simulate]
            paths += session_files(self.splits[study.name].logs)[0] if study.name in self.recorded else []
            paths += [Path(study.scores)] if study.scores else []
            paths += model_levels(study)
        return paths


class Subject(NamedTuple):
    """A run, and the values of a rule's wildcards other than its key."""

    run: Run
    study: str = ""
    log: str = ""
    method: str = ""
    trial: str = ""
    part: str = ""

    @property
    def settings(self) -> Settings:
        return self.run.settings

    @property
    def study_settings(self) -> StudySettings:
        return self.run.settings.study(self.study)

    @property
    def log_file(self) -> LogFile:
        if (self.study, self.log) not in self.run.logs:
            raise InputError(f"study {self.study} has no log {self.log}")
        return self.run.logs[self.study, self.log]


def model_levels(study: StudySettings) -> list[Path]:
    """The finished levels that a simulated study's designers build toward."""
    return level_files(Path(study.simulate.levels)) if study.simulate and study.simulate.levels else []
