from pathlib import Path
from tempfile import TemporaryDirectory

import click

from mrin.agent.local.sampling import TEMPERATURE
from mrin.cli.options import check_free, network_option, results_option
from mrin.files import atomic
from mrin.finished import FinishedRun, building_run
from mrin.game.definition import MAX_SIDE, using_game
from mrin.generation.batch import COLUMNS, MAX_COUNT, generate
from mrin.layout import MAIN, ROOT_FOLDER
from mrin.levels.files import FORMATS, MEASURES, default_format, level_text, read_level
from mrin.levels.level import Level
from mrin.report.generated import generated_page
from mrin.report.wording import count as counted
from mrin.tables import write_table

_SIDE = click.IntRange(1, MAX_SIDE)


@click.command(context_settings={"show_default": True})
@click.option("--count", default=10, type=click.IntRange(1, MAX_COUNT), help="How many levels.")
@click.option("--width", type=_SIDE, help="Their columns. Default: a typical training level's.")
@click.option("--height", type=_SIDE, help="Their rows. Default: a typical training level's.")
@click.option("--seed", default=0, type=click.IntRange(0), help="The same seed gives the same levels.")
@click.option(
    "--continue",
    "--from",
    "given",
    type=click.Path(path_type=Path),
    metavar="LEVEL",
    help="A level's file to go on from.",
)
@click.option(
    "--temperature",
    default=TEMPERATURE,
    type=click.FloatRange(0, 10, min_open=True),
    help="Lower is plainer, and higher is wilder.",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="Default: that of the game's own levels.",
)
@click.option(
    "--out", default="generated", type=click.Path(file_okay=False, path_type=Path), help="The folder to write to."
)
@click.option("--overwrite", is_flag=True, help="Replace files of the same names there, whatever they hold.")
@results_option
@click.option("--run", metavar="NAME", help="Which of its runs. Default: the first with a local agent.")
@network_option
def command(
    count: int,
    width: int | None,
    height: int | None,
    seed: int,
    given: Path | None,
    temperature: float,
    kind: str | None,
    out: Path,
    overwrite: bool,
    results: Path,
    run: str | None,
    network: str | None,
) -> None:
    """Build whole levels with the local agent, and write them with measures.tsv and a page, index.html."""
    finished = FinishedRun.open(results, run or building_run(results), network=network)
    with using_game(finished.settings.game):
        kind, opening = kind or default_format(), read_level(given) if given else None
        level_text(Level(), kind)  # which refuses a format that the game cannot have, before any work is done
        batch = generate(finished, count, width=width, height=height, seed=seed, given=opening, temperature=temperature)
        texts = {out / f"{name}.{kind}": level_text(level, kind) for name, level in batch.levels.items()}
        options = {
            "--results": results != ROOT_FOLDER and str(results),
            "--run": finished.name != MAIN and finished.name,
            "--network": network,
        }
        words = [word for option, value in options.items() if value for word in (option, value)]
        texts[out / "index.html"] = generated_page(batch, list(map(str, texts)), words)
    with TemporaryDirectory() as folder:
        write_table(table := Path(folder, MEASURES), COLUMNS, batch.rows())
        contents = {path: text.encode() for path, text in texts.items()} | {out / table.name: table.read_bytes()}
    for path in contents:
        check_free(
            path, overwrite=overwrite, is_ours=lambda path: path.is_file() and path.read_bytes() == contents[path]
        )
    for path, content in contents.items():
        with atomic(path) as scratch:
            scratch.write_bytes(content)
    click.echo(batch.summary())
    click.echo(f"Wrote {counted(count, 'level')} and measures.tsv to {out}. Open {out / 'index.html'} to see them.")
