from contextlib import suppress
from pathlib import Path

import click
import msgspec

from mrin.cli.jobs import StepCommand, do_job, output_option
from mrin.cli.options import check_free, decode_settings, overwrite_option
from mrin.errors import InputError
from mrin.files import read_json, stamp, write_json
from mrin.game.definition import using_game
from mrin.logs.history import Replay
from mrin.logs.recording import recorded_game
from mrin.logs.replay import replay_log
from mrin.store.work import Work


@click.command(cls=StepCommand)
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="LOG OUT")
@overwrite_option
@click.option("--settings", hidden=True, default="{}", callback=decode_settings)
@output_option
def command(paths: tuple[Path, ...], overwrite: bool, settings: dict, outputs: tuple[Path, ...]) -> None:
    """Replay one LOG, and write its levels and turns to OUT, a .json file."""
    if outputs:
        do_job(paths, settings, outputs, _for_a_rule)
        return
    if len(paths) != 2 or paths[1].suffix.lower() != ".json":
        raise click.UsageError("it takes one LOG, then OUT, whose name must end in .json")
    check_free(paths[1], overwrite=overwrite, is_ours=_is_a_replay)
    with using_game(recorded_game(paths[0])):
        write_json(paths[1], replay_log(paths[0]))


def _for_a_rule(work: Work) -> None:
    assert work.spec
    log = work.given.path(work.details["log"]) if work.details else Path(work.spec.paths[0])
    write_json(work.made.replay(*work.subject.split("/")), replay_log(log))


def _is_a_replay(path: Path) -> bool:
    with suppress(InputError):
        return path.read_bytes() == msgspec.json.encode(stamp() | msgspec.to_builtins(read_json(path, Replay))) + b"\n"
    return False
