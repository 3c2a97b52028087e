"""Each study's logs and split, and who is left out of training. These follow from the config and the folders."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from mrin.data.level_studies import LevelStudies
from mrin.data.split import Split
from mrin.errors import InputError
from mrin.layout import NAMES, Results
from mrin.logs.folder import LogFile, find_logs, held_out, name_log
from mrin.logs.leaks import SplitLog, refuse_leaks
from mrin.logs.recording import records_path
from mrin.logs.scores import read_scores
from mrin.logs.undoing import may_have_undone
from mrin.settings import Settings, StudySettings
from mrin.text import fold

_LEVEL = re.compile(r"(.+)_level(\d+)")


class Splits:
    """Computes each study's split. It reads each folder once, however many runs use it."""

    def __init__(self) -> None:
        self._find_logs = cache(find_logs)
        self._levels = LevelStudies()
        self._of = cache(self._read)
        self._checked: set[tuple] = set()

    def of(self, settings: Settings) -> dict[str, Split]:
        """By study. A simulated log's path is its name within a run."""
        return {study.name: self._of(study, settings.seed) for study in settings.studies}

    def training(self, settings: Settings) -> list[Split]:
        """Those of the training set. Two studies may share a folder, but no log may be both trained on and tested."""
        splits = self.of(settings)
        training = _for_training(list(splits.values()), settings.exclude)
        if (key := (settings.studies, settings.seed, settings.exclude)) not in self._checked:
            sides = [SplitLog(each.study, log, False) for each in training for log in each.logs]
            sides += [
                SplitLog(e.study, log, True) for e in splits.values() for log in e.logs if log.participant in e.test
            ]
            _refuse_simulated_twice(sides)
            refuse_leaks(side for side in sides if settings.study(side.study).logs)
            self._levels.refuse_leaks(settings, list(splits.values()), training)
            self._checked.add(key)
        return training

    def _read(self, study: StudySettings, seed: int) -> Split:
        try:
            if study.levels:
                return self._levels.split(study, seed)
            logs = self._find_logs(Path(study.logs)) if study.logs else _simulated_logs(study)
            test = sorted(held_out(logs, study.test, seed))
        except InputError as error:
            raise InputError(f"study {study.name}: {error}") from None
        scores = read_scores(Path(study.scores), {log.participant for log in logs}) if study.scores else None
        undoing = [log.id for log in logs if study.logs and log.participant in test and may_have_undone(Path(log.path))]
        return Split(study.name, logs, test, scores, undoing=undoing)


def _for_training(splits: Sequence[Split], exclude: Iterable[str]) -> list[Split]:
    """Those with logs to train on, without the participants, logs and levels that `exclude` names."""
    logs: dict[str, set[str]] = {split.study: set() for split in splits}
    levels: dict[str, set[str]] = {split.study: set() for split in splits}
    for text in exclude:
        split, name = _holder(text, splits)
        if named := _logs_named(name, split):
            logs[split.study].update(log.id for log in named)
        else:
            levels[split.study].update(_levels_named(name, split))
    training = [split.for_training(logs[split.study], levels[split.study]) for split in splits]
    if not any(split.logs for split in training):
        raise InputError("the training set is empty: every participant or level is held out, excluded or empty")
    return [split for split in training if split.logs]


def located(split: Split, results: Results) -> Split:
    """A simulated study's split, with the paths that its logs have in a run."""
    return replace(split, logs=[replace(log, path=str(results.path(log.path))) for log in split.logs])


def session_files(logs: Iterable[LogFile]) -> tuple[list[Path], list[bool]]:
    """The logs and then the records that are there, and whether each log has them."""
    paths = [Path(log.path) for log in logs]
    present = [records_path(path).is_file() for path in paths]
    return paths + [records_path(path) for path, there in zip(paths, present, strict=True) if there], present


def _refuse_simulated_twice(sides: Sequence[SplitLog]) -> None:
    """A log that is yet to be simulated cannot be compared with another. But an earlier copy of it has its id."""
    simulated = {(each.log.id, each.test): each for each in sides if each.log.simulated}
    for each in sides:
        if (twin := simulated.get((each.log.id, not each.test))) and twin.study != each.study:
            problem = (
                f"of the studies {twin.study} and {each.study}, one trains on this simulated log and one tests on it"
            )
            raise InputError(problem, each.log.path)


def _holder(text: str, splits: Sequence[Split]) -> tuple[Split, str]:
    """The one study that has an id given as `ID` or `STUDY/ID`, and that id."""
    study, _, name = text.rpartition("/")
    among = [split for split in splits if not study or fold(split.study) == fold(study)]
    found = [split for split in among if _logs_named(name, split) or _levels_named(name, split)]
    if len(found) > 1:
        raise InputError(
            f"exclude: several studies have {name}; write {' or '.join(f'{r.study}/{name}' for r in found)}"
        )
    if not found:
        known = sorted({log.participant for split in among or splits for log in split.logs})
        like = ", ".join(get_close_matches(name[:100], known) or known[:3])
        raise InputError(
            f"exclude: {text} is not a participant, log or level of the studies; the participants include {like}"
        )
    return found[0], name


def _logs_named(name: str, split: Split) -> list[LogFile]:
    return [log for log in split.logs if fold(name) in (fold(log.participant), fold(log.id))]


def _levels_named(name: str, split: Split) -> list[str]:
    level = None if split.of_levels else _LEVEL.fullmatch(fold(name))
    return [f"{log.id}_level{int(level[2])}" for log in split.logs if level and fold(log.id) == level[1]]


def _simulated_logs(study: StudySettings) -> list[LogFile]:
    folder = NAMES.simulated(study.name)
    return [name_log(folder / who / f"{who}-{name}.txt") for who, name in study.simulated_rounds()]
