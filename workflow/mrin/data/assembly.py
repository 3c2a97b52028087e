"""From a study's replays to its files."""

from pathlib import Path

from msgspec.structs import asdict

from mrin.data.roster import Roster
from mrin.data.tensors import write_tensors
from mrin.files import read_json, write_json
from mrin.layout import Results
from mrin.logs.folder import LogFile
from mrin.logs.history import Replay
from mrin.logs.replay import replay_log
from mrin.logs.study import Intake, Study, assemble_study
from mrin.settings import Settings, Targets
from mrin.tables import write_table


def study_of(roster: Roster, given: Results, targets: Targets) -> Study:
    replays = ((log, _replay(roster.study, log, given)) for log in roster.logs)
    return assemble_study(roster.study, replays, test=set(roster.test), scores=roster.scores, rewards=targets)


def write_study(roster: Roster, given: Results, made: Results, settings: Settings) -> None:
    """Its instances and levels, its tensors, and its intake table."""
    study = study_of(roster, given, settings.targets)
    write_tensors(made.tensors(study.name), study, settings.record("targets"))
    write_json(made.study(study.name), study)
    write_table(made.intake(study.name), Intake.__struct_fields__, map(asdict, study.intake))


def _replay(study: str, log: LogFile, given: Results) -> Replay:
    """A log that comes without its path has been replayed by a job of its own."""
    return replay_log(Path(log.path)) if log.path else read_json(given.replay(study, log.id), Replay)
