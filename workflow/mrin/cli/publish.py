from pathlib import Path

import click

from mrin.files import read_json
from mrin.store.publishing import Publication, publish


@click.command()
@click.argument("request", type=click.Path(dir_okay=False, path_type=Path))
def command(request: Path) -> None:
    """For a rule: put the finished results that a REQUEST lists in their run's folder."""
    publish(read_json(request, Publication))
