from pathlib import Path

import click

from mrin.agent.paper.model import Agent
from mrin.agent.paper.network import limit_threads
from mrin.attribution.ridge import RidgeInfluence
from mrin.cli.options import FILE, results_option, threads_option
from mrin.data.examples import read_examples
from mrin.explain.influence import save_influence
from mrin.hdf5 import open_file
from mrin.layout import Results


@click.command()
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@results_option
@threads_option
def command(tensors: tuple[Path, ...], results: Results, threads: int) -> None:
    """Prepare the influence method, from the TENSORS files that the agent was trained on."""
    limit_threads(threads)
    examples = read_examples(tensors, test=False)
    features = Agent.load(results.agent).features(examples)  # the agent's own memory is free again after this
    with open_file(results.agent) as agent:
        record = {key: agent.attrs[key] for key in ("seed", "settings", "simulated")}
    save_influence(results.influence, RidgeInfluence.fit(features, examples.targets), **record)
