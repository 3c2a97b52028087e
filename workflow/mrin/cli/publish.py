from pathlib import Path

import click
import msgspec

from mrin.cli.options import NEW_FILE
from mrin.layout import run_folder
from mrin.store.folders import Store
from mrin.store.publishing import Publication, publish
from mrin.store.work import ordered_work


@click.command()
@click.argument("inputs", nargs=-1, type=click.Path(path_type=Path))
@click.option("--output", type=NEW_FILE, required=True)
def command(inputs: tuple[Path, ...], output: Path) -> None:
    """For a rule: put a run's finished results in its folder, in place of those that they succeed."""
    store, _ = Store.holding(output)
    with ordered_work(output, inputs) as work:
        assert work.order
        jobs, wanted = work.order.job.inputs, msgspec.convert(work.order.job.details["publication"], Publication)
        parts = [store.finished_part(job) for job in jobs]
        publish(run_folder(store.root, wanted.run), parts, {job: store.files(job) for job in jobs}, wanted)
