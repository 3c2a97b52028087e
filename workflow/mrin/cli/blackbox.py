"""`mrin blackbox`: the Iris experiment and the comparison of the model-agnostic methods."""

from pathlib import Path

import click
import msgspec

from mrin.blackbox.settings import BlackboxSettings
from mrin.errors import InputError
from mrin.files import read_json, write_json


@click.command()
@click.option("--settings", default="{}", metavar="JSON", help="The config's blackbox section.")
@click.option("--seed", default=0, type=click.IntRange(0, 2**31 - 1), show_default=True)
@click.option("--threads", default=1, type=click.IntRange(1), show_default=True)
@click.option("--out", default="results/blackbox", type=click.Path(file_okay=False, path_type=Path), show_default=True)
@click.option(
    "--agent-table",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A table of sprite, importance, spread and simulated, to end the page with.",
)
@click.option("--only", type=click.Choice(["tables", "page"]), help="Do one half. The page needs findings.json.")
def command(settings: str, seed: int, threads: int, out: Path, agent_table: Path | None, only: str | None) -> None:
    """Run and compare the model-agnostic methods. Writes tables, figures and index.html."""
    try:
        chosen = msgspec.json.decode(settings, type=BlackboxSettings)
    except msgspec.MsgspecError as error:
        raise InputError(f"the blackbox settings are wrong: {error}") from None

    from mrin.blackbox.comparison.records import Findings
    from mrin.report.blackbox import read_agent_table, write_page

    sprites = read_agent_table(agent_table) if agent_table else []
    if only != "page":
        _write_findings(chosen, out, seed=seed, threads=threads)
    if only != "tables":
        write_page(read_json(out / "findings.json", Findings), out, sprites=sprites)
        click.echo(f"Wrote {out / 'index.html'}")


def _write_findings(settings: BlackboxSettings, out: Path, *, seed: int, threads: int) -> None:
    from mrin.blackbox.comparison.compare import compare, load_datasets, write_tables

    datasets = load_datasets(settings, seed=seed)
    for data in datasets:
        for note in data.notes:
            click.echo(f"{data.name}: {note}", err=True)
    findings = compare(datasets, settings, seed=seed, threads=threads)
    write_tables(findings, out)
    write_json(out / "findings.json", findings)
