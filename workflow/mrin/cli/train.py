from pathlib import Path

import click

from mrin.agent.checkpoint import Checkpoint, sole_use
from mrin.agent.paper.needs import check_needs
from mrin.agent.training import train, use_threads
from mrin.cli.options import FILE, results_option, settings_option, threads_option
from mrin.data.examples import any_simulated, read_examples
from mrin.layout import Results
from mrin.settings import Settings
from mrin.wiring.fingerprints import code_digest


@click.command()
@click.argument("tensors", nargs=-1, required=True, type=FILE)
@settings_option
@results_option
@threads_option
@click.option(
    "--checkpoint-seconds",
    default=Settings().checkpoint_seconds,
    envvar="MRIN_CHECKPOINT_SECONDS",
    help="The least time between checkpoints.",
)
def command(
    tensors: tuple[Path, ...], settings: Settings, results: Results, threads: int, checkpoint_seconds: float
) -> None:
    """Train the agent on the training instances of some TENSORS files, and track their weight changes."""
    use_threads(threads, settings.training)
    examples = read_examples(tensors, test=False)
    record = settings.record("training", "targets") | {"simulated": any_simulated(tensors)}
    fingerprint = f"{examples.digest()} {code_digest('train')} {record}"
    with sole_use(results.checkpoint):
        check_needs(settings.training, len(examples.outputs()), len(examples), results.checkpoint)
        for path in results.of_the_agent():  # else they would pass for this training's, even if it fails
            path.unlink(missing_ok=True)
        data = " (simulated)" * record["simulated"]
        click.echo(f"Training on {len(examples):,} instances{data}, which target {len(examples.outputs()):,} outputs.")
        checkpoint = Checkpoint(results.checkpoint, fingerprint, checkpoint_seconds)
        agent = train(examples, settings.training, settings.seed, checkpoint, attributes=record, progress=True)
        agent.save(results.agent, **record)
        checkpoint.store.replace(results.store)
        checkpoint.discard()
