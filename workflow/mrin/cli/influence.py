from pathlib import Path

import click

from mrin.agent.examples import read_examples
from mrin.agent.influence import fit_influence, save_influence
from mrin.agent.model import Agent
from mrin.agent.network import limit_threads
from mrin.cli.options import FILE, results_option, threads_option
from mrin.layout import Results


@click.command()
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@results_option
@threads_option
def command(tensors: tuple[Path, ...], results: Results, threads: int) -> None:
    """Prepare the influence method, from the TENSORS files that the agent was trained on."""
    limit_threads(threads)
    save_influence(results.influence, fit_influence(Agent.load(results.agent), read_examples(tensors, test=False)))
