"""The ranking of training participants, against retraining without them. All of the data is simulated."""

from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from mrin.agent.precision import detail_precision
from mrin.data.tensors import examples_of
from mrin.finished import FinishedRun
from mrin.levels.level import Level, Object
from mrin.mario.sprites import ACTION_CHANNELS, HEIGHT, SPRITES
from mrin.tables import read_table
from tests.scripts import ai, write_log
from tests.workflow.inline import run_inline

CONFIG = """
seed: {seed}
agent: local
studies:
  - {{name: sound, simulate: {{participants: 15}}, test: 0.2}}
  - {{name: odd, logs: odd, test: 0}}
runs:
  - {{name: without, exclude: [nonsense]}}
"""
DETAILS = [each.name for each in SPRITES[1:ACTION_CHANNELS]]
FLOATING = ["Goomba", "Koopa", "Pipe", "Cannon", "Stair", "Bush", "Plant"]  # each needs something to stand on
KINDS = {  # the sprites, and their rows
    "any sprite anywhere": lambda random: (DETAILS, range(2, HEIGHT)),
    "one sprite, floating": lambda random: ([random.choice(FLOATING)], range(9, 13)),
    "common sprites anywhere": lambda random: (["Block", "Question", "Coin", "Goomba", "Stair"], range(2, HEIGHT)),
}


def session(sprites, rows, random):
    """A sound floor, with nonsense above it. The partner adds a tile of floor each turn."""
    level, events = Level(), []
    for first in range(0, 90, 9):
        floor = [Object("Ground", x, y) for x in range(first, first + 9) for y in (0, 1)]
        odd = [Object(random.choice(sprites), first + random.randrange(9), random.choice(rows)) for _ in range(7)]
        placed = ["{} at {}, {}".format(*each) for each in (*odd, *floor) if level.add(each)]
        events += [*(f"Added {each}" for each in placed[:-1]), ai(placed[-1])]
    return "; ".join(events)


def precision(run, study, instances):
    values = run.agent.forward(examples_of(study, instances).dense_states()).q
    asked = zip(values, instances, strict=True)
    return np.mean([detail_precision(q, study.state(it), it.start, study.levels[it.level].objects) for q, it in asked])


def people_in(folder):
    return [row for row in read_table(folder / "results/training/ranking.tsv") if row["kind"] == "participant"]


def nonsense(trials=6, first_seed=100):
    """Does a participant who builds nonsense rank last, and does `exclude:` remove what they taught?"""
    for trial in range(trials):
        random, kind = Random(first_seed + trial), list(KINDS)[trial % len(KINDS)]
        with TemporaryDirectory() as name:
            folder, (sprites, rows) = Path(name), KINDS[kind](random)
            for number in 1, 2:
                write_log(folder / f"odd/nonsense-{number}.txt", session(sprites, rows, random))
            (folder / "config.yaml").write_text(CONFIG.format(seed=first_seed + trial))
            run_inline(folder, "train", "results/training/ranking.tsv")
            people = people_in(folder)
            (own,) = (row for row in people if row["id"] == "nonsense")
            whole, without = (FinishedRun.open(folder / "results", each) for each in ("main", "without"))
            odd = whole.studies["odd"]
            shares = [precision(each, odd, odd.instances) for each in (whole, without)]
        fits = [float(row["fit"]) for row in people if row is not own]
        note = f"rank {own['rank']} of {len(people)}; fit {float(own['fit']):.1f}"
        note += f", the others' {np.min(fits):.1f} or more; nonsense {shares[0]:.0%} of details, then {shares[1]:.0%}"
        yield {"case": "a participant who builds nonsense", "variant": kind, "note": note}
