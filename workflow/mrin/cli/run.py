import sys

import click


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run the workflow in this folder, with its config.yaml laid over the defaults.

    ARGUMENTS go to Snakemake: targets (tensors, train, explain, evaluate, faithfulness, blackbox), -n for a dry
    run, --config training.epochs=2, --cores N, --profile slurm, and so on. An interrupted run carries on where it
    stopped. --run NAME makes the targets for that run alone, by default up to its own report. It shows the
    stages and their progress; --verbose shows every job.
    """
    from mrin.console.session import run_workflow  # --help has no need of Snakemake

    sys.exit(run_workflow(arguments))
