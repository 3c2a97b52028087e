import click
import msgspec

from mrin.cli.options import results_option, settings_option
from mrin.evaluation.tables import evaluate, write_tables
from mrin.files import write_json
from mrin.layout import Results
from mrin.settings import Settings


@click.command()
@settings_option
@results_option
def command(settings: Settings, results: Results) -> None:
    """Score the explanations of every test set."""
    write_tables(results.evaluation, evaluate(results, settings))
    used = {key: value for key, value in msgspec.to_builtins(settings).items() if key not in _UNUSED}
    write_json(results.settings, used, indent=2)


_UNUSED = {"checkpoint_seconds", "faithfulness", "blackbox"}
