"""How often the analysis of conditions is right, on simulated participants of the server's own sessions.

python -m tests.benchmarks.conditions RESULTS [FOLDER]   # RESULTS has the run `local`; FOLDER keeps the sessions
"""

import sys
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from tabulate import tabulate

from mrin.evaluation.conditions.intervals import Value, difference, mean_interval
from mrin.evaluation.conditions.participants import MEASURES, by_condition, gather
from mrin.evaluation.conditions.sessions import read_session
from mrin.evaluation.conditions.tables import differences, values_of
from mrin.finished import FinishedRun
from mrin.logs.folder import find_logs
from mrin.serve.conditions import Allocation
from mrin.serve.folder import SessionFolder
from mrin.serve.live import LiveRun
from tests.serve.scripted import Habits, mark_as_simulated, take_part

PEOPLE, TURNS, STUDIES = 200, 6, 2000
PLAIN = Habits()
PLANTED = Habits(keeps=0.8, regrets=0.03, looks=0.8, seconds=6)


def recorded(run, logs, habits):
    if not logs.exists():
        folder = SessionFolder(logs, run, Allocation(("mrin",)))  # which is the quickest to explain
        for number in range(PEOPLE):
            take_part(folder, f"{logs.name}{number}", {"mrin": habits}, turns=TURNS)
        mark_as_simulated(logs)
    return by_condition(gather(list(map(read_session, find_logs(logs)))))["mrin"]


def rates(plain, planted, size, rng):
    """Studies are dealt from the two pools. A pool's mean is the truth, so coverage draws with replacement."""
    found = defaultdict(list)
    truths = {name: fmean(each.value for each in values_of(plain, name)) for name in MEASURES}
    for _ in range(STUDIES):
        dealt = rng.sample(plain, 2 * size)
        for what, first in (
            ("with no difference, excludes 0", dealt[size:]),
            ("planted, excludes 0", rng.sample(planted, size)),
        ):
            rows = differences({"influence": first, "random": dealt[:size]})
            for row in rows:
                found[what, row["measure"]].append(row["p"] < 0.05)
            found[what, "any, after Holm"].append(min(row["p_holm"] for row in rows) < 0.05)
        for name, truth in truths.items():
            _, low, high = mean_interval(values_of(rng.choices(plain, k=size), name))
            found["a mean's interval misses", name].append(not low <= truth <= high)
    for what in dict.fromkeys(what for what, _ in found):
        shares = (found.get((what, name)) for name in (*MEASURES, "any, after Holm"))
        yield what, size, *(f"{fmean(each):.1%}" if each else "" for each in shares)


def predictions(size, questions, accuracy, rng):
    """How often an interval excludes zero, where one condition predicts with that mean `accuracy` and another 30%."""

    def values(name, mean):
        chances = (rng.betavariate(15 * mean, 15 * (1 - mean)) for _ in range(size))
        shares = (fmean(rng.random() < chance for _ in range(questions)) for chance in chances)
        return [Value(f"{name}{number}", share, questions) for number, share in enumerate(shares)]

    return f"{fmean(difference(values('a', accuracy), values('b', 0.3)).p < 0.05 for _ in range(STUDIES)):.1%}"


def main(results, folder):
    run, rng = LiveRun(FinishedRun.open(results, "local")), Random(0)
    plain, planted = recorded(run, folder / "plain", PLAIN), recorded(run, folder / "planted", PLANTED)
    rows = sorted(row for size in (5, 10, 15) for row in rates(plain, planted, size, rng))
    for name, pool in ("mean, plain", plain), ("mean, planted", planted):
        rows.append((name, len(pool), *(f"{mean_interval(values_of(pool, each)).value:.3f}" for each in MEASURES)))
    print(tabulate(rows, ["simulated studies", "n", *MEASURES, "any, after Holm"]))
    rows = [(n, q, *(predictions(n, q, each, rng) for each in (0.3, 0.5))) for n in (10, 20, 40) for q in (3, 10)]
    print(tabulate(rows, ["n", "questions each", "30% against 30%, excludes 0", "50% against 30%"]))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else scratch))
