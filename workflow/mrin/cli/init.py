from pathlib import Path

import click

from mrin.config.runs import find_config
from mrin.errors import InputError
from mrin.paths import ROOT


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write a commented config.yaml in FOLDER, by default this one."""
    path = folder / "config.yaml"
    folder.mkdir(parents=True, exist_ok=True)
    if found := find_config(folder):
        raise InputError("the file is there already, and was left as it is", found)
    path.write_bytes((ROOT / "config.yaml").read_bytes())
    click.echo(f"Wrote {path}. Point its studies at your logs, then start with `mrin run`.")
