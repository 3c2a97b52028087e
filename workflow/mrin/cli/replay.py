from contextlib import suppress
from pathlib import Path

import click
import msgspec

from mrin.cli.options import check_free, overwrite_option
from mrin.cli.steps import output_option
from mrin.errors import InputError
from mrin.files import read_json, stamp, write_json
from mrin.logs.history import Replay
from mrin.logs.replay import replay_log
from mrin.store.work import ordered_work


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="LOG OUT")
@overwrite_option
@output_option
def command(paths: tuple[Path, ...], overwrite: bool, output: Path | None) -> None:
    """Replay one LOG, and write its levels and turns to OUT, a .json file."""
    if output:
        with ordered_work(output, paths) as work:
            assert work.order
            simulated = work.order.job.details.get("log")
            log = work.given.path(simulated) if simulated else Path(work.order.paths[0])
            write_json(work.made.replay(*work.subject.split("/")), replay_log(log))
        return
    if len(paths) != 2 or paths[1].suffix.lower() != ".json":
        raise click.UsageError("it takes one LOG, then OUT, whose name must end in .json")
    check_free(paths[1], overwrite=overwrite, is_ours=_is_a_replay)
    write_json(paths[1], replay_log(paths[0]))


def _is_a_replay(path: Path) -> bool:
    with suppress(InputError):
        return path.read_bytes() == msgspec.json.encode(stamp() | msgspec.to_builtins(read_json(path, Replay))) + b"\n"
    return False
