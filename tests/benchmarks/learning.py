"""Whether simulated designers keep more of the late additions of a local agent that learns.

python -m tests.benchmarks.learning RESULTS [RUN [PARTICIPANTS [SEED]]]
"""

import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec.structs import replace

from mrin.agent.action import act, as_partner
from mrin.agent.local.learning import learning_partner
from mrin.finished import FinishedRun
from mrin.logs.replay import replay_log
from mrin.simulation.study import simulate_study

RESAMPLES = 10_000
CHOOSIER = 0.06  # a threshold at which the default agent, frozen, offers no more than when it learns
# Each is one of the columns of `late_counts` over another.
MEASURES = {
    "kept": (0, 1),
    "kept, other than Ground": (2, 3),
    "offered a turn, other than Ground": (3, 4),
    "kept a turn, other than Ground": (2, 4),
}


def served_partner(agent, settings):
    """Frozen, but like the server it offers nothing that has been deleted. So learning is all that differs."""
    seen = set()

    def partner(level, start):
        additions = [each.object for each in act(agent, level, start, settings, never=seen).suggestions]
        seen.update(level, additions)
        return additions

    return partner


def late_counts(new_partner, participants, seed):
    """(participants, 5), over the later half of both rounds' turns: kept, offered, both without Ground, and turns."""
    counts = np.zeros((participants, 5))
    with TemporaryDirectory() as folder:
        logs = [(f"paired_{number}", name) for number in range(participants) for name in "12"]
        simulate_study(Path(folder), logs=logs, seed=seed, new_partner=new_partner)
        for index, (who, name) in enumerate(logs):
            [level] = replay_log(Path(folder, who, f"{who}-{name}.txt")).levels
            for turn in level.turns[len(level.turns) // 2 :]:
                kept, details = level.kept(turn), {each for each in turn.additions if each.name != "Ground"}
                counts[index // 2] += len(kept), len(turn.additions), len(kept & details), len(details), 1
    return counts


def compare(run, participants, seed):
    """The same designers and plans meet each partner. Intervals resample participants, the same for all partners."""
    partners = {
        "learning": learning_partner,
        "frozen as served": served_partner,
        "frozen and choosier": lambda agent, settings: served_partner(agent, replace(settings, threshold=CHOOSIER)),
        "frozen as simulated": as_partner,
    }
    counts = {
        name: late_counts(partial(partner, run.agent, run.settings.suggestions), participants, seed)
        for name, partner in partners.items()
    }
    drawn = np.vstack(
        [np.arange(participants), np.random.default_rng(0).integers(participants, size=(RESAMPLES, participants))]
    )
    totals = {name: each[drawn].sum(axis=1) for name, each in counts.items()}
    print(f"{participants} simulated designers, seed {seed}; 95% intervals")
    for measure, (above, below) in MEASURES.items():
        values = {name: each[:, above] / each[:, below] for name, each in totals.items()}
        values |= {f"learning - {name}": values["learning"] - values[name] for name in list(partners)[1:]}
        for name, each in values.items():
            low, high = np.percentile(each[1:], [2.5, 97.5])
            print(f"{measure}\t{name}\t{each[0]:.3f}\t({low:.3f} to {high:.3f})")


def main(results, name="local", participants="200", seed="1"):
    compare(FinishedRun.open(Path(results), name), int(participants), int(seed))


if __name__ == "__main__":
    main(*sys.argv[1:])
