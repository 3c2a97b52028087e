"""Which logs a study has, and which side of the split each is on."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from mrin.logs.folder import LogFile


class Split(Struct, frozen=True):
    study: str
    logs: list[LogFile]
    test: list[str]  # participants
    scores: dict[str, float] | None = None  # for round 1, if the study has a scores file
    without_levels: list[str] = []  # the ids of those that are excluded from training
    of_levels: bool = False  # then each of `logs` is a finished level's file, and its own participant
    repeats: dict[str, str] = {}  # the ids of levels that are not used, each with that of the same level which is
    variants: dict[str, str] = {}  # the ids of levels that are nearly another, each with that one's
    undoing: list[str] = []  # the ids of test logs whose records have an undo, which is no labelling error

    def training_logs(self) -> list[LogFile]:
        test = set(self.test)
        return [log for log in self.logs if not (log.participant in test or log.empty or log.id in self.repeats)]

    def for_training(self, without_logs: Collection[str], without_levels: Collection[str]) -> "Split":
        """All that training depends on, and no more, so that a change to the test data is none to this."""
        without = {self.repeats.get(name, name) for name in without_logs}
        logs = [log for log in self.training_logs() if log.id not in without]
        participants, ids = {log.participant for log in logs}, {log.id for log in logs}
        scores = {who: score for who, score in (self.scores or {}).items() if who in participants}
        levels = sorted(level for level in without_levels if level.rpartition("_")[0] in ids)
        return Split(self.study, logs, [], scores or None, levels, self.of_levels)

    def without_paths(self) -> "Split":
        """Moving a folder of logs changes no result."""
        return replace(self, logs=[replace(log, path="") for log in self.logs])

    def with_paths(self, paths: Iterator[str]) -> "Split":
        """Takes a path for each finished level, and each log with an undo. Others have been read by their own jobs."""
        logs = [
            replace(log, path=next(paths)) if self.of_levels or log.id in self.undoing else log for log in self.logs
        ]
        return replace(self, logs=logs)
