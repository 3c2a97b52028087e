from pathlib import Path

import click

from mrin.files import write_json
from mrin.logs.replay import replay_log


@click.command()
@click.argument("log", type=click.Path(path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
def command(log: Path, out: Path) -> None:
    """Replay LOG, and write its levels and turns to OUT as JSON."""
    write_json(out, replay_log(log))
