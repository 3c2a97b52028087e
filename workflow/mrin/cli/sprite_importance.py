from pathlib import Path

import click
import numpy as np

from mrin.agent.paper.model import Agent
from mrin.agent.paper.network import limit_threads
from mrin.cli.options import FILE, results_option, settings_option, threads_option
from mrin.data.examples import any_simulated, read_examples
from mrin.errors import InputError
from mrin.explain.importance import MAX_STATES, sprite_importance
from mrin.layout import Results
from mrin.settings import Settings
from mrin.tables import write_table

COLUMNS = "sprite", "importance", "spread", "simulated"


@click.command()
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@settings_option
@results_option
@threads_option
def command(tensors: tuple[Path, ...], settings: Settings, results: Results, threads: int) -> None:
    """Say which sprites matter to the agent, on the test states of the TENSORS, or else the training ones."""
    limit_threads(threads)
    examples = read_examples(tensors, test=True) or read_examples(tensors, test=False)
    if not examples:
        raise InputError("these tensors hold no states")
    chosen = np.random.default_rng(settings.seed).permutation(len(examples))[:MAX_STATES]
    found = sprite_importance(
        Agent.load(results.agent), examples[chosen].dense_states(), settings.suggestions, seed=settings.seed
    )
    simulated = bool(any_simulated(tensors))
    rows = sorted(zip(found.features, found.mean, found.spread, strict=True), key=lambda row: -row[1])
    table = (dict(zip(COLUMNS, (*row, simulated), strict=True)) for row in rows)
    write_table(results.blackbox / "sprites.tsv", COLUMNS, table)
