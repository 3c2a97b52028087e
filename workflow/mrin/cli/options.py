"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from mrin.errors import InputError
from mrin.layout import MAIN, ROOT_FOLDER
from mrin.settings import Local, Settings


def decode_settings(_context: click.Context, _option: click.Parameter, text: str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(text, type=dict[str, Any])
    except msgspec.MsgspecError as error:
        raise click.BadParameter(str(error)) from None


def _network(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    network = f"{text}:build" if text.endswith(".py") else text
    try:
        path, _ = msgspec.convert({"network": network}, Local).network_place()
    except msgspec.ValidationError:
        raise click.BadParameter("give a Python file and its function, as in my_net.py:build") from None
    if not (path and path.is_file()):
        raise click.BadParameter(f"there is no file {path}")
    return network


NEW_FILE = click.Path(dir_okay=False, path_type=Path)

settings_option = click.option(
    "--settings", default="{}", metavar="JSON", callback=decode_settings, help="Overrides the run's settings."
)
results_option = click.option(
    "--results",
    default=ROOT_FOLDER,
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of results.",
)
run_option = click.option("--run", default=MAIN, show_default=True, metavar="NAME", help="Which of its runs.")
network_option = click.option(
    "--network",
    metavar="FILE[:FUNCTION]",
    callback=_network,
    help="The Python file that defines a local agent's custom layers. It is run. The function is `build` by default.",
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace the file, whatever it holds.")


def with_named_network(recorded: Settings, network: str | None) -> Settings:
    """A published run's settings, made safe to train with: the only file that they run is the user's `--network`."""
    if recorded.agent == "local" and recorded.local.network and not network:
        raise InputError(
            f"the run's network is built by {recorded.local.network}, and training runs that Python file. "
            "If you trust it, name it with --network"
        )
    return replace(recorded, local=replace(recorded.local, network=network)) if network else recorded


def check_free(path: Path, *, overwrite: bool, is_ours: Callable[[Path], bool] = lambda _: False) -> None:
    """Refuse to replace a file, unless the user says so or mrin can tell that it wrote it just so."""
    if os.path.lexists(path) and not overwrite and not is_ours(path):
        raise InputError(
            "this file exists, and mrin cannot tell that it wrote it; move it, name another, or add --overwrite", path
        )
