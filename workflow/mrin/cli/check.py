from pathlib import Path

import click

from mrin.cli.options import FILE, results_option
from mrin.data.examples import read_examples
from mrin.errors import InputError
from mrin.files import write_json
from mrin.layout import Results
from mrin.wiring.resources import TrainingSize


@click.command()
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@results_option
def command(tensors: tuple[Path, ...], results: Results) -> None:
    """Check that some TENSORS files have something to train on, and note how much."""
    examples = read_examples(tensors, test=False)
    if not len(examples):
        raise InputError(
            "the training set is empty: no training log has an AI turn that added something and that the "
            f"designer answered. The tables in {results.intake('_').parent} say what was left out"
        )
    write_json(results.checked, TrainingSize(len(examples), len(examples.outputs())))
