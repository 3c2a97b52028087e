from pathlib import Path

import click

from mrin.cli.options import NEW_FILE, settings_option
from mrin.cli.steps import StepCommand
from mrin.explain.explanation import write_explanation
from mrin.explain.stored import explain_instances
from mrin.store.work import read_order


@click.command(cls=StepCommand)
@click.argument("inputs", nargs=-1, type=click.Path(path_type=Path))
@settings_option
@click.option("--output", type=NEW_FILE, required=True)
def command(inputs: tuple[Path, ...], settings: dict, output: Path) -> None:
    """For a rule: explain the one test instance that the output is named for. By hand, there is `mrin explain`."""
    work, _ = read_order(inputs, settings, output)
    write_explanation(output, *explain_instances(work.given, work.subject, [output.stem], work.settings))
