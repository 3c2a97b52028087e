import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrin.attribution.methods import SHOWN
from mrin.cli.options import network_option, results_option, run_option
from mrin.errors import InputError
from mrin.finished import FinishedRun
from mrin.game.definition import using_game
from mrin.serve.conditions import CONDITIONS, Allocation, Condition
from mrin.serve.live import LiveRun
from mrin.serve.open_sessions import SESSIONS, noted

if TYPE_CHECKING:
    from mrin.serve.server import Addresses

_PORT = click.IntRange(0, 65535)


def _conditions(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> tuple[Condition, ...]:
    choice = click.Choice(CONDITIONS)
    names = (name for text in given or ["both"] for name in text.replace(",", " ").split() or [text])
    return tuple(dict.fromkeys(choice.convert(name, option, context) for name in names))


@click.command(context_settings={"show_default": True})
@results_option
@run_option
@network_option
@click.option(
    "--host",
    default="127.0.0.1",
    help="The page's address. 0.0.0.0 opens it to those on your network who have the printed link.",
)
@click.option("--port", default=8015, type=_PORT, help="The page's port. 0 takes a free one.")
@click.option("--editor-port", default=5015, type=_PORT, help="The Morai Maker editor's port, on loopback.")
@click.option("--logs", default=SESSIONS, type=click.Path(file_okay=False, path_type=Path), help="Where sessions go.")
@click.option(
    "--show",
    multiple=True,
    callback=_conditions,
    metavar="CONDITION,…",
    help=f"The conditions of a study: {', '.join(SHOWN)}, random or nothing. Participants are assigned to them "
    "evenly. The default, both, lets the designer switch between the methods.",
)
@click.option("--seed", default=0, help="Seeds the order in which conditions are assigned.")
@click.option("--learn", is_flag=True, help="The local agent learns from each new session's designer, in a copy.")
@click.option(
    "--predict",
    type=click.IntRange(min=1),
    is_flag=False,
    flag_value=3,
    metavar="[N]",
    help="Before one in N turns, by default 3, the designer picks the agent's coming turn from four candidates.",
)
def command(
    results: Path,
    run: str,
    network: str | None,
    host: str,
    port: int,
    editor_port: int,
    logs: Path,
    show: tuple[Condition, ...],
    seed: int,
    learn: bool,
    predict: int | None,
) -> None:
    """Be the Morai Maker editor's agent, and offer an editor in the browser that explains each addition.

    By default, only this machine can reach the page. If --host opens it to a network, the printed link contains a
    secret invitation, which stays the same after a restart. To withdraw it, delete sessions/.keys/invitation and
    restart. The server refuses requests from other sites' pages. It answers to its IP addresses, localhost, the
    machine's own name and the name given to --host.

    Names are not case-sensitive. Someone who has lost their session's address can continue it by entering the same
    name in the same browser. Undo goes back up to 200 of the designer's steps, and does not undo the agent's turns.

    \b
    Limits:
      a name        40 letters, digits, spaces, hyphens and underscores
      a level file  512 KiB; objects beyond the editor's grid are left out
      a request     1 MiB from the page, and 16 KiB from Morai Maker
      a session     5,000 turns, and 16 MiB in each of its two files
      new sessions  1,000 each time the server is started
    """
    if find_spec("aiohttp") is None:
        raise InputError("`mrin serve` needs aiohttp. Install it with: pip install aiohttp")
    from mrin.serve.server import open_ports, serving

    # Opening the run and the ports can fail at once, so both come before loading, which takes seconds.
    finished = FinishedRun.open(results, run, network=network)
    if learn and finished.settings.agent != "local":
        raise InputError(
            f"--learn needs the local agent, and the run {finished.name} has the paper's. "
            "Choose a run with `agent: local`; the default config has one: --run local"
        )
    ports = open_ports(host, port, None if finished.settings.game else editor_port)
    with using_game(finished.settings.game), ports.page, ports.editor or nullcontext(), suppress(KeyboardInterrupt):
        click.echo(f"Loading the agent from {finished.results.root}…")
        live = LiveRun(finished)
        if "random" in show:
            live.prepare_placebo()
        if live.simulated:
            click.echo("It was trained on simulated data.")
        study = "" if show == ("both",) else f", under the condition{'s' * (len(show) > 1)} {', '.join(show)}"
        click.echo(f"Sessions are logged in {logs}{study}.")
        if learn:
            click.echo("It learns in each new session in the browser, and not from the Morai Maker editor.")
        if predict:
            click.echo(f"In new sessions, the designer is asked to predict one turn in {predict}.")
        allocation = Allocation(show, seed, learn, predict or 0)
        with noted(live.root, logs, live.fingerprint):
            asyncio.run(_until_stopped(serving(live, ports, logs=logs, allocation=allocation)))


async def _until_stopped(server: "AbstractAsyncContextManager[Addresses]") -> None:
    async with server as addresses:
        click.echo(f"\n  Design in the browser    {addresses.page}")
        if addresses.editor_port:
            click.echo(f"  The editor's agent       127.0.0.1:{addresses.editor_port}")
            click.echo(f"  Follow the editor        {addresses.follow}")
        click.echo("\nCtrl-C stops the server.")
        await asyncio.Event().wait()
