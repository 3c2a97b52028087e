from pathlib import Path

import click

from mrin.errors import InputError
from mrin.logs.folder import find_logs
from mrin.logs.recording import records_path
from mrin.report.conditions_page import write_analysis
from mrin.report.conditions_text import conditions_text
from mrin.settings import Settings
from mrin.store.manifest import Published
from mrin.store.work import work_by_hand

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("folders", nargs=-1, type=_FOLDER, metavar="[SESSIONS]...")
@click.option("--out", default="analysis", show_default=True, type=_FOLDER, help="The folder to write to.")
def command(folders: tuple[Path, ...], out: Path) -> None:
    """Compare the conditions of the SESSIONS that `mrin serve` has recorded, by default in sessions/.

    Several folders are treated as one study. No config or agent is needed, and the server may keep running.

    \b
    It writes conditions.html, its figure as SVG and PDF, and these tables:
      conditions.tsv               each condition's means and intervals
      conditions_differences.tsv   `condition` minus `versus`, with p_holm
      conditions_participants.tsv  each participant's measures and counts
      conditions_sessions.tsv      each log, and what was left out of it
      conditions_additions.tsv     each addition, for use in a mixed model

    A name that pandas or R would not read as text, such as 0215 or NA, is written as _0215 or _NA. The column
    `simulated` is about the participants, and `simulated_training` is about the agent's training data.

    \b
    Special cases:
    - Shares count objects, so a row of five coins is five additions.
    - An edit that was undone is not counted.
    - Additions removed by "Try again" or "Delete the undecided" count as
      deleted, but have no decision time. If the agent offers one again after
      "Try again", it counts only in the later turn.
    - An addition that was deleted and then painted by hand counts as deleted,
      and is marked `repainted`. The paper's evaluation, which reads only the
      log, counts it as a false negative.
    - In a session without Finish, the level is taken as final and the last
      turn is left out. The same holds after Clear or opening another level,
      unless part of the last turn was decided.
    - Someone who responded to no turn is `enrolled`, but is not a participant.
    - A log without records is left out, since its condition is unknown.
    - Someone who appears under several conditions is counted in each, and
      their values are paired.
    - Only people who met the same agent are compared with each other.
    - If only some sessions used --learn, they form conditions of their own,
      such as influence+learn.
    """
    distinct = {folder.resolve(): folder for folder in folders or [Path("sessions")]}
    # A folder without records, such as results/, is the wrong one, whatever find_logs would say of its logs' names.
    wrong = all(folder.is_dir() and not any(folder.rglob("*.jsonl")) for folder in distinct)
    found = [] if wrong else [log for folder in distinct.values() for log in find_logs(folder)]
    logs = list({Path(log.path).resolve(): log for log in found}.values())
    if not any(records_path(Path(log.path)).is_file() for log in logs):
        problem = "no log here has records beside it, such as the Ann-1.jsonl that `mrin serve` writes for Ann-1.txt"
        raise InputError(problem, ", ".join(map(str, distinct.values())))
    study = "+".join(folder.name for folder in distinct)
    with work_by_hand("analyse", "", Published(out), Settings(), {}, ()) as work:
        click.echo(conditions_text(write_analysis({study: logs}, work.made.root)) + "\n")
