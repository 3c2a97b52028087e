from pathlib import Path

import click

from mrin.agent.paper.model import Agent
from mrin.cli.options import NEW_FILE, results_option
from mrin.files import atomic
from mrin.layout import Results


@click.command()
@click.argument("out", type=NEW_FILE, required=False)
@results_option
def command(out: Path | None, results: Results) -> None:
    """Write the trained agent to OUT as a standard .keras file of 1.5 GB, by default beside the agent."""
    out = out or results.keras
    if out.suffix != ".keras":
        raise click.BadParameter("its name must end in .keras", param_hint="OUT")
    with atomic(out) as scratch:
        Agent.load(results.agent).to_keras().save(scratch)
    click.echo(f"Wrote {out}")
