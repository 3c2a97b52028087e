from pathlib import Path

import click

from mrin.cli.options import NEW_FILE
from mrin.evaluation.comparison import write_comparison
from mrin.layout import Results
from mrin.store.folders import Store
from mrin.store.work import ordered_work


@click.command()
@click.argument("inputs", nargs=-1, type=click.Path(path_type=Path))
@click.option("--output", type=NEW_FILE, required=True)
def command(inputs: tuple[Path, ...], output: Path) -> None:
    """For a rule: put every run's scores side by side."""
    store, _ = Store.holding(output)
    with ordered_work(output, inputs) as work:
        assert work.order
        runs = [(about, Results(store.files(job))) for about, job in work.order.job.details["runs"]]
        write_comparison(work.made.comparison(), runs)
