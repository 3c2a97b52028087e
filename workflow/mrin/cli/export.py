from pathlib import Path

import click

from mrin.agent.keras_file import write_keras
from mrin.cli.options import check_free, network_option, overwrite_option, results_option, run_option
from mrin.cli.steps import by_hand, output_option
from mrin.finished import FinishedRun
from mrin.layout import NAMES, existing_run_folder
from mrin.store.work import ordered_work


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(dir_okay=False, path_type=Path), metavar="[OUT]")
@results_option
@run_option
@network_option
@overwrite_option
@output_option
def command(
    paths: tuple[Path, ...], results: Path, run: str, network: str | None, overwrite: bool, output: Path | None
) -> None:
    """Write the trained agent to OUT as a standard .keras file, by default beside the agent. The paper's is 1.5 GB."""
    if not (output or paths) and (finished := FinishedRun.open(results, run)).results.has(NAMES.keras()):
        click.echo(f"It is in {finished.results.keras()}")
        return
    if output or not paths:
        with ordered_work(output, paths) if output else by_hand(existing_run_folder(results, run), {}) as work:
            _export(FinishedRun(work.given, work.settings, network=network), work.made.keras())
        return
    if len(paths) > 1 or paths[0].suffix != ".keras":
        raise click.BadParameter("it is one name, which must end in .keras", param_hint="OUT")
    check_free(paths[0], overwrite=overwrite)
    _export(FinishedRun.open(results, run, network=network), paths[0])
    click.echo(f"Wrote {paths[0]}")


def _export(run: FinishedRun, path: Path) -> None:
    write_keras(path, run.agent.to_keras())
