from pathlib import Path

import click

from mrin.agent.paper.model import Agent
from mrin.agent.paper.network import limit_threads
from mrin.cli.options import FILE, results_option, settings_option, threads_option
from mrin.data.examples import read_examples
from mrin.explain.activations import write_activations
from mrin.explain.influence import load_influence
from mrin.files import atomic
from mrin.layout import Results
from mrin.logs.study import read_study
from mrin.settings import Settings


@click.command()
@click.argument("study")
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@settings_option
@results_option
@threads_option
def command(study: str, tensors: tuple[Path, ...], settings: Settings, results: Results, threads: int) -> None:
    """Run the agent on a STUDY's test instances. TENSORS are the files that it was trained on."""
    limit_threads(threads)
    examples = read_examples([results.tensors(study)], test=True)
    write_activations(
        results.activations(study),
        read_study(results.study(study)),
        examples,
        agent=Agent.load(results.agent),
        influence=load_influence(results.influence),
        mean_target=read_examples(tensors, test=False).targets.mean(axis=0),
        settings=settings,
    )
    with atomic(results.test_ids(study)) as scratch:
        scratch.write_text("".join(f"{instance}\n" for instance in examples.ids), encoding="utf-8")
