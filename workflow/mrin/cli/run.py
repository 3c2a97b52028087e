import sys

import click


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run the workflow in this folder. An interrupted run continues where it stopped.

    Without a target, it makes everything up to the report. The first four targets are made for every run in the
    config, and the others for the main run.

    \b
      tensors       each study's instances, except those that need the agent
      train         the agent and its tracked weight changes
      explain       an explanation of each test instance
      evaluate      the evaluations, and the comparison of the runs
      export        the agent as a standard .keras file
      faithfulness  all tests against retraining, or just one of them:
                    lds, removal, planted, order or shapley
      blackbox      the model-agnostic methods
      bench         the benchmarks (only in a clone)
      results/PATH  that result; if it replaces part of a finished run,
                    the rest of that run is made too

    --run NAME makes the targets for one run or sweep only. Other ARGUMENTS go to Snakemake, for example:

    \b
      -n                  only list what would run
      --cores N           use N cores instead of all
      --config KEY=VALUE  change a setting, such as training.epochs=2
      --force train       train again, even if nothing has changed
      --verbose           show every job instead of the stages
      --profile slurm     run on a cluster
      -d FOLDER           work in that folder, with its config
      --report FILE.html  write Snakemake's own report of the jobs

    Settings come from the defaults, config.yaml (or config.yml), --configfile and --config, and later ones override
    earlier ones. Mappings are merged, and lists such as `studies` are replaced.

    A log that is added during a run is left for the next run. If a log changes before it is read, the run stops.
    """
    from mrin.console.session import run_workflow  # --help has no need of Snakemake

    sys.exit(run_workflow(arguments))
