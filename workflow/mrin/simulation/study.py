"""Simulated sessions and studies, written as ordinary logs.

A session depends only on the seed, the participant and the round. Nothing checks that a designer's plan can be won.

A partner of your own is a function of the level and the window's first column. It returns its additions in the level's
coordinates:

    def partner(level, start):
        return [Object("Coin", start + 20, 6)]

    simulate_study(Path("logs"), logs=[("0001", "1"), ("0001", "2")], seed=0, partner=partner)
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import TextIO

from mrin.errors import InputError
from mrin.files import atomic
from mrin.levels.files import level_files, read_level
from mrin.levels.level import Level
from mrin.logs.writer import LoggedEditor
from mrin.settings import StudySettings
from mrin.simulation.designer import Designer
from mrin.simulation.partners import CHARACTERS, Partner, legal_additions, scripted_partner
from mrin.simulation.plans import draw_plan
from mrin.simulation.style import draw_style

_TURNS = (8, 9, 10, 10, 10, 11, 11, 12, 12)  # mean 10.3, for a study of the paper's size
_PLAY_TEST = 0.08  # chance per turn


def write_simulation(
    folder: Path, study: StudySettings, seed: int, new_partner: Callable[[], Partner] | None = None
) -> None:
    """The logs of a study of the config, with scripted partners unless `new_partner` makes each session's."""
    if not study.simulate:
        raise InputError(f"study {study.name} is not a simulated one")
    models = study.simulate.levels
    levels = [read_level(path) for path in level_files(Path(models))] if models else None
    simulate_study(folder, logs=study.simulated_rounds(), seed=seed, levels=levels, new_partner=new_partner)


def simulate_study(
    folder: Path,
    *,
    logs: Sequence[tuple[str, str]],
    seed: int | str,
    levels: Sequence[Level] | None = None,
    partner: Partner | None = None,
    new_partner: Callable[[], Partner] | None = None,
) -> None:
    """Write `folder/<participant>/<participant>-<round>.txt` for each (participant, round) in `logs`.

    `levels` are dealt to the logs in turn, so appending logs changes none of the earlier ones. A partner with a
    memory needs a copy for each session, which `new_partner` makes, in place of the one `partner`.
    """
    models = [None] if levels is None else _shuffled_models(levels, seed)
    for index, (participant, round_) in enumerate(logs):
        path = folder / participant / f"{participant}-{round_}.txt"
        with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as log:
            model = models[index % len(models)]
            own = new_partner() if new_partner else partner
            simulate_session(log, participant, round_, seed=seed, level=model, partner=own)


def simulate_session(
    log: TextIO,
    participant: str,
    round_: str,
    *,
    seed: int | str,
    level: Level | None = None,
    partner: Partner | None = None,
) -> Level:
    """Log one round, built toward `level` or else a generated plan, and return the level as it ended."""
    style = draw_style(Random(f"{seed}/style/{participant}"))
    rng = Random(f"{seed}/{participant}-{round_}")
    plan = draw_plan(style, rng, level)
    turns = rng.choice(_TURNS)
    if partner is None:
        partner = scripted_partner(rng.choice(list(CHARACTERS.values())), rng)
    else:
        turns -= 1  # the paper's test set with the agent is smaller
    editor = LoggedEditor(log, _times(rng).__next__)
    designer = Designer(editor, plan, style, rng)
    editor.start(simulated=True)
    for turn in range(turns):
        designer.build(round(plan.width * (turn + 1 + rng.uniform(-0.3, 0.3)) / (turns + 0.5)))
        if rng.random() < _PLAY_TEST:
            editor.play_test()
        start = editor.level.window_start()
        suggestions = partner(editor.level.copy(), start)
        designer.answer(editor.partner_turn(legal_additions(suggestions, editor.level, start)))
    designer.finish()
    editor.end()
    return editor.level


def _shuffled_models(levels: Sequence[Level], seed: int | str) -> list[Level]:
    models = [level for level in levels if len(level)]
    if not models:
        raise InputError("every level to build toward is empty")
    Random(f"{seed}/levels").shuffle(models)
    return models


def _times(rng: Random) -> Iterator[float]:
    """Seconds since launch. A round takes about a quarter of an hour."""
    now = 0.0
    while True:
        now += 0.1 + 3.5 * rng.random()
        yield now
