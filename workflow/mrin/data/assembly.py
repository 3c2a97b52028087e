"""From a study's replays, or its finished levels, to its files."""

from pathlib import Path

from msgspec.structs import asdict

from mrin.data.cutting import cut_level
from mrin.data.split import Split
from mrin.data.tensors import write_tensors
from mrin.files import read_json, write_json
from mrin.layout import Results
from mrin.levels.files import read_level
from mrin.levels.level import Level
from mrin.logs.folder import LogFile
from mrin.logs.history import Replay
from mrin.logs.replay import replay_log
from mrin.logs.study import Intake, Study, assemble_study
from mrin.logs.undoing import Undoing
from mrin.settings import Settings
from mrin.tables import write_table


def study_of(split: Split, given: Results, settings: Settings) -> Study:
    if split.of_levels:
        return _study_of_levels(split, settings)
    replays = ((log, _replay(split.study, log, given)) for log in split.logs)
    meant = {log.id: Undoing.read(Path(log.path)).as_meant for log in split.logs if log.id in split.undoing}
    return assemble_study(
        split.study, replays, test=set(split.test), scores=split.scores, rewards=settings.targets, as_meant=meant
    )


def write_study(split: Split, given: Results, made: Results, settings: Settings) -> None:
    """Its instances and levels, its tensors, and its intake table."""
    study = study_of(split, given, settings)
    write_tensors(made.tensors(study.name), study, settings.record("agent", "targets"), hindsight=settings.hindsight)
    write_json(made.study(study.name), study)
    write_table(made.intake(study.name), Intake.__struct_fields__, map(asdict, study.intake))


def _study_of_levels(split: Split, settings: Settings) -> Study:
    """The local agent builds whole levels, so it also has to learn how they begin."""
    study, test = Study(split.study, simulated=False, of_levels=True), set(split.test)
    for file in split.logs:
        original, like = split.repeats.get(file.id), split.variants.get(file.id)
        level = Level() if original else read_level(Path(file.path))
        final, instances = cut_level(
            level, file.id, test=file.id in test, target=settings.targets.kept, from_empty=settings.hindsight
        )
        why = f"it is the same level as {original}" if original else "it has nothing that the agent could add"
        if instances:
            study.levels[final.id] = final
            study.instances += instances
        study.intake.append(
            Intake(
                log=file.id,
                participant=file.id,
                round="",
                split="test" if file.id in test else "training",
                status="empty" if file.empty else "finished",
                turns=0,
                instances=len(instances),
                left_out="" if instances else f"all: {why}",
                warnings=f"it is nearly the same level as {like}, so they share a side of the split" if like else "",
                simulated=False,
            )
        )
    return study


def _replay(study: str, log: LogFile, given: Results) -> Replay:
    """A log that comes without its path has been replayed by a job of its own."""
    return replay_log(Path(log.path)) if log.path else read_json(given.replay(study, log.id), Replay)
