"""A whole study: its instances, final levels and labelling errors, and what became of each log."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct, ValidationError, convert

from mrin.errors import InputError
from mrin.files import format_version, read_json
from mrin.levels.level import Level, Object
from mrin.logs.final_level import FinalLevel, final_level
from mrin.logs.folder import LogFile
from mrin.logs.format_1 import StoredStudy, migrate
from mrin.logs.history import LevelHistory, Replay
from mrin.logs.instances import Instance, level_id, level_instances
from mrin.logs.labelling import labelling_errors
from mrin.logs.scores import round_score
from mrin.settings import Targets


class ErrorExample(Struct):
    """A labelling error. `Study.i_state`, `c_state` and `d_state` give its states."""

    kind: str
    object: Object
    instance: str  # the one that holds the addition
    level: str
    i_moment: int  # the hand-over, in that level's history
    c_moment: int  # the contradiction


class Intake(Struct):
    """What was used of one log, or of one finished level's file."""

    log: str
    participant: str
    round: str
    split: str  # training or test
    status: str  # closed, cut or empty; of a level's file, finished or empty
    turns: int
    instances: int
    left_out: str
    warnings: str
    simulated: bool


class Study(Struct):
    name: str
    simulated: bool  # if any of its logs is
    instances: list[Instance] = []
    levels: dict[str, FinalLevel] = {}
    errors: list[ErrorExample] = []  # of test participants
    intake: list[Intake] = []
    of_levels: bool = False  # cut from finished levels, so that it has no logs, no designers and no AI

    def state(self, instance: Instance) -> Level:
        """The level around an instance's window, as the designer handed it over."""
        final = self.levels[instance.level]
        return Level(self.state_objects(instance), final.width, final.height)

    def state_objects(self, instance: Instance) -> list[Object]:
        """All that is anchored in the window, or covers a cell that an addition could. Quicker than `state`."""
        return self.levels[instance.level].objects_at(instance.moment, instance.start)

    def i_state(self, error: ErrorExample) -> list[Object]:
        """The whole level when the mislabelled addition was introduced."""
        return self.levels[error.level].objects_at(error.i_moment)

    def c_state(self, error: ErrorExample) -> list[Object]:
        """The whole level when the designer contradicted their label."""
        return self.levels[error.level].objects_at(error.c_moment)

    def d_state(self, error: ErrorExample) -> list[Object]:
        """Every object that is in the I-state or in the C-state, but not in both."""
        return self.levels[error.level].difference(error.i_moment, error.c_moment)

    def is_partly_simulated(self) -> bool:
        """Whether simulated logs stand beside real ones that hold something."""
        return self.simulated and any(not log.simulated and log.status != "empty" for log in self.intake)

    def is_trained_on(self) -> bool:
        return not all(each.test for each in self.instances)

    def is_test_set(self) -> bool:
        return any(log.split == "test" for log in self.intake)


def read_study(path: Path) -> Study:
    """A stored study, of this format or an earlier one."""
    if format_version(path) > 1:
        return read_json(path, Study)
    stored = read_json(path, StoredStudy)
    try:
        return convert(migrate(stored), Study)
    except (KeyError, TypeError, ValidationError) as error:
        raise InputError(f"the file is damaged ({error}); delete it and run again", path) from None


def assemble_study(
    name: str,
    replays: Iterable[tuple[LogFile, Replay]],
    *,
    test: Collection[str],
    scores: Mapping[str, float] | None,
    rewards: Targets,
    as_meant: Mapping[str, Callable[[LevelHistory], LevelHistory]] | None = None,
) -> Study:
    """Gather replays. `test` names the held-out participants, and `scores` has their scores for round 1.

    `as_meant` has, by a log's id, what takes the undone edits out of a level before its labelling errors are found.
    """
    study = Study(name, simulated=False)
    for log, replay in replays:
        is_test = log.participant in test
        score = round_score((scores or {}).get(log.participant, 0.0), log.round)
        used: list[Instance] = []
        for level in replay.levels:
            instances = list(
                level_instances(
                    level, log=log.id, participant=log.participant, test=is_test, score=score, rewards=rewards
                )
            )
            if instances:
                final = final_level(level_id(log.id, level), log.participant, level)
                study.levels[final.id] = final
                judged = as_meant[log.id](level) if as_meant and log.id in as_meant else level
                study.errors += _error_examples(judged, instances) if is_test else []
            used += instances
        study.instances += used
        unscored = ["it has no score, so it counts as 0"] if scores is not None and used and not score else []
        study.intake.append(
            Intake(
                log=log.id,
                participant=log.participant,
                round=log.round,
                split="test" if is_test else "training",
                status=replay.status,
                turns=replay.turns,
                instances=len(used),
                left_out=_left_out(replay),
                warnings="; ".join(replay.warnings + unscored),
                simulated=log.simulated or replay.simulated,
            )
        )
    study.simulated = any(log.simulated for log in study.intake)
    return study


def _error_examples(level: LevelHistory, instances: list[Instance]) -> Iterator[ErrorExample]:
    holders = {(each.turn, addition): each for each in instances for addition in each.additions}
    for kind, placed, turn, contradiction in labelling_errors(level):
        if holder := holders.get((turn.number, placed)):
            yield ErrorExample(kind, placed, holder.id, holder.level, turn.begin, contradiction)


def _left_out(replay: Replay) -> str:
    if not replay.turns:
        return "all: the log is empty" if replay.status == "empty" else "all: it has no AI turn"
    turns = [turn for level in replay.levels for turn in level.turns]
    counts = {
        "on a loaded level": replay.turns - len(turns),
        "without additions": sum(not turn.additions for turn in turns),
        "that the designer never got to answer": sum(bool(t.additions) and t.end is None for t in turns),
    }
    return "; ".join(f"{n} turn{'s' * (n > 1)} {why}" for why, n in counts.items() if n)
