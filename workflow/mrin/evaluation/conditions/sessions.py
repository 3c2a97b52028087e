"""One live session: under which condition it ran, and what became of each of the agent's additions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from pathlib import Path

from msgspec import Struct

from mrin.errors import InputError
from mrin.evaluation.conditions.deciding import seconds_to_decide
from mrin.levels.level import Object
from mrin.logs.events import Event, Kind, read_events
from mrin.logs.folder import LogFile
from mrin.logs.history import Replay, Turn
from mrin.logs.labelling import FALSE_NEGATIVE, FALSE_POSITIVE, labelling_errors
from mrin.logs.recording import Recording, read_recording, records_path
from mrin.logs.records import Asked, Kept, Opened
from mrin.logs.replay import replay_events
from mrin.logs.undoing import Undoing

_FINGERPRINT = 12  # digits that are shown


class Outcome(Struct):
    """Of an addition that its designer could answer."""

    turn: int
    group: int  # in its turn; a group is explained and decided as one
    object: Object
    kept: bool
    false_positives: bool
    false_negatives: bool
    opened: bool
    seconds: float | None  # its group's
    repainted: bool  # deleted, but the designer's own copy is in the final level


class RecordedSession(Struct, kw_only=True):
    log: LogFile
    status: str  # finished, or abandoned
    turns: int
    simulated: bool  # the designer
    condition: str | None = None  # None for a log without records, which counts nowhere
    agent: str = ""
    learning: bool = False
    simulated_training: bool = False
    date: str = ""
    format: int | None = None
    outcomes: list[Outcome] = []
    predicting: bool = False  # whether it was served with --predict
    predictions: list[bool] = []  # for each question that was answered, whether rightly
    unanswered: int = 0  # additions of a last turn, after which the log stops or the level is cleared
    warnings: list[str] = []


def read_session(log: LogFile) -> RecordedSession:
    """From a log and the records beside it, if there are any."""
    path = Path(log.path)
    # A server that is running writes the records first, so those that are read last cover all of the log.
    events, warnings = read_events(path)
    replay = replay_events(events, warnings, path)
    session = RecordedSession(
        log=log,
        status="finished" if replay.status == "closed" else "abandoned",
        turns=replay.turns,
        simulated=log.simulated or replay.simulated,
    )
    if not records_path(path).is_file():
        return session
    recording = read_recording(path)
    session.warnings = recording.warnings + [f"{path.name}, {text}" for text in replay.warnings if text[:5] == "line "]
    if (recorded := max(recording.turns, default=0)) > replay.turns:
        session.warnings.append(f"{path.name} stops before turn {recorded}, which its records have")
    if not (start := recording.start):
        return session
    session.condition, session.agent, session.learning = start.condition, start.run[:_FINGERPRINT], start.learns
    session.simulated_training, session.date, session.format = start.simulated, start.date, start.format_version
    session.predicting = bool(start.predicts)
    choices = {number: turn.choice for number, turn in recording.turns.items() if turn.choice is not None}
    asked = (each for each in recording.records if isinstance(each, Asked) and each.number in choices)
    session.predictions = [choices[each.number] == each.answer for each in asked]
    turns = [turn for level in replay.levels for turn in level.turns]
    for turn in _cleared_away(replay, events, recording):
        turn.end = None
    groups = {(turn.number, placed): at for turn in turns for placed, at in _groups(turn, recording, path).items()}
    session.outcomes = list(_outcomes(replay, events, recording, groups))
    session.unanswered = sum(len(turn.additions) for turn in turns if turn.end is None)
    return session


def _cleared_away(replay: Replay, events: Sequence[Event], recording: Recording) -> Iterator[Turn]:
    """The turns whose level was cleared before anything of theirs was kept or deleted. That is no way to keep all."""
    ends = [event.kind for event in events if event.kind in (Kind.ENDED_TURN, Kind.GRID_CLEARED)]
    following = [later for earlier, later in pairwise([*ends, None]) if earlier is Kind.ENDED_TURN]
    approved = {record.turn for record in recording.records if isinstance(record, Kept)}
    for level in replay.levels:
        turn = level.turns[-1]
        if following[turn.number - 1] is Kind.GRID_CLEARED and not (turn.number in approved or level.deleted(turn)):
            yield turn


def _groups(turn: Turn, recording: Recording, log: Path) -> dict[Object, int]:
    """The group of each addition. In format 1, each is its own."""
    entry = recording.turns.get(turn.number)
    offered = [each.object for each in entry.additions] if entry else []
    if not set(turn.additions) <= set(offered):
        problem = f"these records lack turn {turn.number} as {log.name} has it; restore them, or move the session out"
        raise InputError(problem, records_path(log))
    return {offered[at]: number for number, group in enumerate(entry.groups if entry else []) for at in group}


def _outcomes(
    replay: Replay, events: Sequence[Event], recording: Recording, groups: dict[tuple[int, Object], int]
) -> Iterator[Outcome]:
    seconds = seconds_to_decide(events, recording, groups)
    finished = next((event.time for event in events if event.kind is Kind.STUDY_END), inf)
    opened = {
        (record.turn, groups.get((record.turn, recording.offered(record))))
        for record in recording.records
        if isinstance(record, Opened) and (record.time or 0) <= finished  # a later look changes no decision
    }
    undoing = Undoing(events, recording)
    for logged in replay.levels:
        level = undoing.as_decided(logged)
        repainted = {*logged.objects} - {*level.objects}
        errors = {(error.turn.number, error.object): error.kind for error in labelling_errors(level)}
        for turn in (each for each in level.turns if each.end is not None):
            kept = level.kept(turn)
            for placed in turn.additions:
                group, error = (turn.number, groups[turn.number, placed]), errors.get((turn.number, placed))
                judged = placed in kept, error == FALSE_POSITIVE, error == FALSE_NEGATIVE
                yield Outcome(*group, placed, *judged, group in opened, seconds.get(group), placed in repainted)
