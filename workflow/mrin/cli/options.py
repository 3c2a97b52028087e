"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from mrin.errors import InputError
from mrin.layout import MAIN, ROOT_FOLDER


def _decode(_context: click.Context, _option: click.Parameter, text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.MsgspecError as error:
        raise click.BadParameter(str(error)) from None


NEW_FILE = click.Path(dir_okay=False, path_type=Path)

settings_option = click.option(
    "--settings", default="{}", metavar="JSON", callback=_decode, help="Settings, laid over the run's own."
)
results_option = click.option(
    "--results",
    default=ROOT_FOLDER,
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of results.",
)
run_option = click.option("--run", default=MAIN, show_default=True, metavar="NAME", help="Which of its runs.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the file, whatever it holds.")


def check_free(path: Path, *, overwrite: bool, is_ours: Callable[[Path], bool] = lambda _: False) -> None:
    """Refuse to replace a file, unless the user says so or mrin can tell that it wrote it just so."""
    if os.path.lexists(path) and not overwrite and not is_ours(path):
        raise InputError("this is not a file as mrin left it; move it, name another, or add --overwrite", path)
