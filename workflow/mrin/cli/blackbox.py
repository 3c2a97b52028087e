"""`mrin blackbox`: the Iris experiment and the comparison of the model-agnostic methods."""

from pathlib import Path

import click
import msgspec

from mrin.blackbox.settings import BlackboxSettings
from mrin.cli.jobs import by_hand
from mrin.errors import InputError
from mrin.files import read_json
from mrin.layout import NAMES, ROOT_FOLDER
from mrin.store.manifest import MANIFEST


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

    from mrin.blackbox.comparison.findings import write_findings
    from mrin.blackbox.comparison.records import Findings
    from mrin.report.blackbox import read_agent_table, write_page

    sprites = read_agent_table(agent_table) if agent_table else []
    in_a_run = out.name == NAMES.blackbox("").name and (out.parent == ROOT_FOLDER or (out.parent / MANIFEST).exists())
    root, inner = (out.parent, Path(out.name)) if in_a_run else (out, Path())
    if only != "page":
        with by_hand(root, {}, "tables") as work:
            write_findings(work.made.root / inner, chosen, seed=seed, threads=threads)
    if only != "tables":
        with by_hand(root, {}, "page", [agent_table] if agent_table else []) as work:
            findings = read_json(work.given.path((inner / "findings.json").as_posix()), Findings)
            write_page(findings, work.made.root / inner, sprites=sprites)
