from pathlib import Path

import click

from mrin.agent.training import use_threads
from mrin.cli.options import FILE, results_option, settings_option, threads_option
from mrin.faithfulness.attributions import attribute
from mrin.faithfulness.trials import base_trial, design
from mrin.hdf5 import create_file
from mrin.layout import Results
from mrin.logs.study import read_study
from mrin.settings import Settings


@click.command()
@click.argument("name")
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@settings_option
@results_option
@threads_option
def command(name: str, tensors: tuple[Path, ...], settings: Settings, results: Results, threads: int) -> None:
    """As `retrain`, for a trial such as seed-0, and also store every method's scores."""
    use_threads(threads, settings.training)
    trial = design(name, base_trial(tensors, settings), settings, results)
    with create_file(results.trial(name)) as file:
        file.attrs.update(settings.record("training"))
        attribute(file, trial, [read_study(results.study(path.stem)) for path in tensors], settings)
