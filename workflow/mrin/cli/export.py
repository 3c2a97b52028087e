from pathlib import Path

import click

from mrin.agent.keras_file import write_keras
from mrin.cli.jobs import StepCommand, by_hand, do_job, output_option
from mrin.cli.options import check_free, decode_settings, network_option, overwrite_option, results_option, run_option
from mrin.finished import FinishedRun
from mrin.game.definition import using_game
from mrin.layout import NAMES, existing_run_folder
from mrin.store.work import Work


@click.command(cls=StepCommand)
@click.argument("paths", nargs=-1, type=click.Path(dir_okay=False, path_type=Path), metavar="[OUT]")
@results_option
@run_option
@network_option
@overwrite_option
@click.option("--settings", hidden=True, default="{}", callback=decode_settings)
@output_option
def command(
    paths: tuple[Path, ...],
    results: Path,
    run: str,
    network: str | None,
    overwrite: bool,
    settings: dict,
    outputs: tuple[Path, ...],
) -> None:
    """Write the trained agent to OUT as a standard .keras file, by default beside the agent. The paper's is 1.5 GB."""
    if outputs:
        do_job(paths, settings, outputs, _beside_the_agent)
    elif not paths and (finished := FinishedRun.open(results, run)).results.has(NAMES.keras()):
        click.echo(f"It is in {finished.results.keras()}")
    elif not paths:
        with by_hand(existing_run_folder(results, run), {}, network=network) as work:
            _beside_the_agent(work)
    elif len(paths) > 1 or paths[0].suffix != ".keras":
        raise click.BadParameter("give one file name, which must end in .keras", param_hint="OUT")
    else:
        check_free(paths[0], overwrite=overwrite)
        finished = FinishedRun.open(results, run, network=network)
        with using_game(finished.settings.game):
            write_keras(paths[0], finished.agent.to_keras())
        click.echo(f"Wrote {paths[0]}")


def _beside_the_agent(work: Work) -> None:
    write_keras(work.made.keras(), FinishedRun(work.given, work.settings, network=work.network).agent.to_keras())
