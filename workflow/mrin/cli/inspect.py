from pathlib import Path
from typing import Any

import click
import msgspec

from mrin.game.definition import using_game
from mrin.logs.history import LevelHistory, UnusedLevel
from mrin.logs.instances import lay_windows
from mrin.logs.labelling import FALSE_NEGATIVE, FALSE_POSITIVE, labelling_errors
from mrin.logs.origin import lies_as_simulated
from mrin.logs.recording import recorded_game
from mrin.logs.replay import replay_log
from mrin.logs.undoing import Undoing, may_have_undone


@click.command()
@click.argument("log", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print every object, addition and labelling error as JSON.")
def command(log: Path, as_json: bool) -> None:
    """Say what a log holds: its levels, the AI's turns and the designer's labelling errors.

    --json prints `warnings` and `levels`, and for a simulated log also "simulated": true. It includes each level whose
    contents are known and that has an AI turn. A level has `objects`, `turns` with their `additions`,
    `false_positives` and `false_negatives`. An object is written as ["Ground", 0, 0].
    """
    click.get_current_context().with_resource(using_game(recorded_game(log)))
    replay = replay_log(log)
    if may_have_undone(log):
        replay.levels = list(map(Undoing.read(log).as_meant, replay.levels))
    simulated = replay.simulated or lies_as_simulated(log)
    if as_json:
        found = {"levels": [_as_mapping(level) for level in replay.levels], "warnings": replay.warnings}
        click.echo(msgspec.json.encode(found | ({"simulated": True} if simulated else {})))
        return
    click.echo(f"{log}: {replay.status}. AI turns: {replay.turns}. Known levels with one: {len(replay.levels)}.")
    if simulated:
        click.echo("Simulated data: this log is not from a person.")
    levels: list[LevelHistory | UnusedLevel] = [*replay.levels, *replay.unused]
    for level in sorted(levels, key=lambda each: each.after if isinstance(each, UnusedLevel) else each.number):
        if isinstance(level, UnusedLevel):
            _describe_unused(level, last=level is replay.unused[-1] and level.after == len(replay.levels))
        else:
            _describe(level)
    for warning in replay.warnings:
        click.echo(f"\nWarning: {warning}")


def _as_mapping(level: LevelHistory) -> dict[str, Any]:
    errors = list(labelling_errors(level))
    return {
        "objects": level.objects,
        "turns": [{"additions": turn.additions} for turn in level.turns],
        "false_positives": [error.object for error in errors if error.kind == FALSE_POSITIVE],
        "false_negatives": [error.object for error in errors if error.kind == FALSE_NEGATIVE],
    }


def _describe_unused(level: UnusedLevel, *, last: bool) -> None:
    which = "The last level" if last else "A level"
    if level.objects is None:
        click.echo(f"\n{which} was loaded, so its contents are unknown and it gives no instances.")
    else:
        click.echo(f"\n{which} ends with {level.objects} objects, but has no AI turn and so gives no instances.")


def _describe(level: LevelHistory) -> None:
    click.echo(f"\nLevel {level.number} ends with {len(level.objects)} objects.")
    click.echo("  turn  added  kept  instances")
    for turn in level.turns:
        if turn.end is None:
            click.echo(f"  {turn.number:4}  {len(turn.additions):5}     -  0, as the designer never got to answer")
            continue
        windows = len(list(lay_windows(turn, level)))
        click.echo(f"  {turn.number:4}  {len(turn.additions):5}  {len(level.kept(turn)):4}  {windows}")
    for error in labelling_errors(level):
        click.echo(f"  {error.kind.replace('_', ' ').capitalize()}: {error.object}, added in turn {error.turn.number}")
