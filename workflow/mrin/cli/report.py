from pathlib import Path

import click

from mrin.cli.options import FILE, results_option, settings_option
from mrin.layout import Results
from mrin.report.document import write_report
from mrin.settings import Settings


@click.command()
@click.argument("faithfulness", nargs=-1, type=FILE)
@settings_option
@results_option
def command(faithfulness: tuple[Path, ...], settings: Settings, results: Results) -> None:
    """Write report.html and the figures, with any tables of the FAITHFULNESS target."""
    write_report(results, settings, faithfulness)
