"""A whole study: its instances, final levels and labelling errors, and what became of each log."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from mrin.files import read_json
from mrin.levels.level import Level, Object
from mrin.logs.folder import LogFile
from mrin.logs.history import LevelHistory, Replay
from mrin.logs.instances import Instance, level_id, level_instances
from mrin.logs.labelling import d_states, labelling_errors
from mrin.logs.scores import round_score
from mrin.settings import Targets


class FinalLevel(Struct):
    id: str
    participant: str
    width: int
    objects: list[Object]


class ErrorExample(Struct):
    """A labelling error. The C-state is the I-state with the D-state's objects toggled."""

    kind: str
    object: Object
    instance: str  # the one that holds the addition
    i_state: list[Object]  # the whole level
    d_state: list[Object]


class Intake(Struct):
    """What was used of one log."""

    log: str
    participant: str
    round: str
    split: str  # training or test
    status: str  # closed, cut or empty
    turns: int
    instances: int
    left_out: str
    warnings: str


class Study(Struct):
    name: str
    simulated: bool
    instances: list[Instance] = []
    levels: dict[str, FinalLevel] = {}
    errors: list[ErrorExample] = []  # of test participants
    intake: list[Intake] = []

    def state(self, instance: Instance) -> Level:
        """The level around an instance's window, as the designer handed it over."""
        return Level(instance.state, self.levels[instance.level].width)

    def is_trained_on(self) -> bool:
        return not all(each.test for each in self.instances)

    def is_test_set(self) -> bool:
        return any(log.split == "test" for log in self.intake)


def read_study(path: Path) -> Study:
    return read_json(path, Study)


def assemble_study(
    name: str,
    replays: Iterable[tuple[LogFile, Replay]],
    *,
    simulated: bool,
    test: Collection[str],
    scores: Mapping[str, float] | None,
    rewards: Targets,
) -> Study:
    """Gather replays. `test` names the held-out participants, and `scores` has their scores for round 1."""
    study = Study(name, simulated)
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
                final = FinalLevel(level_id(log.id, level), log.participant, level.width, level.objects)
                study.levels[final.id] = final
                study.errors += _error_examples(level, instances) if is_test else []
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
            )
        )
    return study


def _error_examples(level: LevelHistory, instances: list[Instance]) -> list[ErrorExample]:
    holder = {(each.turn, addition): each.id for each in instances for addition in each.additions}
    errors = [error for error in labelling_errors(level) if (error.turn.number, error.object) in holder]
    i_states = {turn.number: state for turn, state in level.states()}
    return [
        ErrorExample(error.kind, error.object, holder[error.turn.number, error.object], i_states[error.turn.number], d)
        for error, d in zip(errors, d_states(level, errors), strict=True)
    ]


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
