from pathlib import Path

import click

from mrin.agent.training import use_threads
from mrin.cli.options import FILE, results_option, settings_option, threads_option
from mrin.faithfulness.retraining import store_q, trained
from mrin.faithfulness.trials import base_trial, design
from mrin.hdf5 import create_file
from mrin.layout import Results
from mrin.settings import Settings


@click.command()
@click.argument("name")
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@settings_option
@results_option
@threads_option
def command(name: str, tensors: tuple[Path, ...], settings: Settings, results: Results, threads: int) -> None:
    """Train the agent of the trial NAME, such as half-3, on part of some TENSORS files, and store its Q values."""
    use_threads(threads, settings.training)
    trial = design(name, base_trial(tensors, settings), settings, results)
    with trained(trial, settings.training) as (agent, _), create_file(results.trial(name)) as file:
        file.attrs.update(settings.record("training"))
        store_q(file, agent.forward(trial.queries.dense_states()).q)
