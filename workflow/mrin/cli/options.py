"""Options that several commands share."""

from pathlib import Path

import click
import msgspec

from mrin.layout import Results
from mrin.settings import Settings


def _decode(_context: click.Context, _option: click.Parameter, text: str) -> Settings:
    try:
        return msgspec.json.decode(text, type=Settings)
    except msgspec.MsgspecError as error:
        raise click.BadParameter(str(error)) from None


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)

settings_option = click.option(
    "--settings", default="{}", metavar="JSON", callback=_decode, help="Settings, laid over the defaults."
)
results_option = click.option(
    "--results",
    default="results",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    callback=lambda _context, _option, path: Results(path),
    help="The run's folder of results.",
)
threads_option = click.option("--threads", default=1, show_default=True, type=click.IntRange(1))
