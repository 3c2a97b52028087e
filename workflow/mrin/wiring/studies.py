"""Each study's logs and split, which follow from the config and the folders alone."""

from dataclasses import dataclass
from pathlib import Path

from mrin.errors import InputError
from mrin.layout import Results
from mrin.logs.folder import LogFile, find_logs, held_out, name_log
from mrin.logs.scores import read_scores
from mrin.settings import StudySettings


@dataclass(frozen=True)
class Roster:
    settings: StudySettings
    logs: dict[str, LogFile]  # by id
    test: set[str]  # participants

    @classmethod
    def of(cls, study: StudySettings, results: Results, seed: int) -> "Roster":
        try:
            logs = find_logs(Path(study.logs)) if study.logs else _simulated_logs(study, results)
            return cls(study, {log.id: log for log in logs}, held_out(logs, study.test, seed))
        except InputError as error:
            raise InputError(f"study {study.name}: {error}") from None

    def scores(self) -> dict[str, float] | None:
        """Each participant's score for round 1, if the study has a scores file."""
        participants = {log.participant for log in self.logs.values()}
        return read_scores(Path(self.settings.scores), participants) if self.settings.scores else None

    @property
    def training_logs(self) -> list[str]:
        return [log.id for log in self.logs.values() if log.participant not in self.test and not log.empty]


def simulated_rounds(study: StudySettings) -> list[tuple[str, str]]:
    """The (participant, round) of each log that the simulator will write."""
    count = study.simulate.participants if study.simulate else 0
    return [(f"{study.name}_{number:02d}", name) for number in range(1, count + 1) for name in "12"]


def _simulated_logs(study: StudySettings, results: Results) -> list[LogFile]:
    folder = results.simulated(study.name)
    return [name_log(folder / who / f"{who}-{name}.txt") for who, name in simulated_rounds(study)]
