import click
import msgspec

from mrin.cli.options import results_option, settings_option
from mrin.data.examples import write_tensors
from mrin.files import read_json, write_json
from mrin.layout import Results
from mrin.logs.history import Replay
from mrin.logs.study import Intake, assemble_study
from mrin.settings import Settings
from mrin.tables import write_table
from mrin.wiring.studies import Roster


@click.command()
@click.argument("study")
@settings_option
@results_option
def command(study: str, settings: Settings, results: Results) -> None:
    """Turn a STUDY's replays into its instances, its tensors and its intake table."""
    chosen = settings.study(study)
    roster = Roster.of(chosen, results, settings.seed)
    assembled = assemble_study(
        study,
        ((log, read_json(results.replay(study, log.id), Replay)) for log in roster.logs.values()),
        test=roster.test,
        scores=roster.scores(),
        rewards=settings.targets,
    )
    write_tensors(results.tensors(study), assembled, settings.record("targets", studies=[chosen]))
    write_json(results.study(study), assembled)
    write_table(results.intake(study), Intake.__struct_fields__, map(msgspec.structs.asdict, assembled.intake))
