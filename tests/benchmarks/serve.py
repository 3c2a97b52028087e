"""`mrin serve`: how long a turn takes with its explanations, alone and among 20 designers at once."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from mrin.layout import Results
from mrin.levels.level import Level, Object
from mrin.logs.replay import current_level
from mrin.logs.study import read_study
from tests.serve.clients import Designer, editor_turn, server_process

TURNS = 100
DESIGNERS = 20
TURNS_EACH = 5


class Outcome(NamedTuple):
    seconds: list[float]
    additions: int
    isolated: bool  # the server and the log held just what this designer and their own turns had placed


def run(results: Path) -> Iterator[dict]:
    studies = map(read_study, sorted(Results(results).study("any").parent.glob("*.json")))
    held_out = [(study, each) for study in studies for each in study.instances if each.test]
    instances = [held_out[at] for at in np.random.default_rng(0).integers(len(held_out), size=TURNS)]
    states = [study.state_objects(each) for study, each in instances]
    with TemporaryDirectory() as logs, server_process(results, logs) as server:
        alone = design(server.page, Path(logs), states)
        note = f"{alone.additions / TURNS:.1f} additions a turn, all explained by both methods, one opened"
        yield row("turn with explanations", "browser, p95", alone.seconds, f"{note}; target 0.1 s")

        seconds = []
        for (_, instance), state in zip(instances, states, strict=True):
            began = time.perf_counter()
            editor_turn(server.editor_port, state, instance.start)
            if instance.start >= 10:
                seconds.append(time.perf_counter() - began)
            if len(seconds) == 20:
                break
        note = "windows from column 10 on; after a one-digit start the server first waits 0.4 s for another"
        yield row("turn with explanations", "Unity editor, p95", seconds, note)

        with ThreadPoolExecutor(DESIGNERS) as pool:
            shares = [states[at::DESIGNERS][:TURNS_EACH] for at in range(DESIGNERS)]
            futures = [pool.submit(design, server.page, Path(logs), share) for share in shares]
        outcomes = [future.result() for future in futures if not future.exception()]
        note = (
            f"no pause between turns; {DESIGNERS - len(outcomes)} designers got an error, "
            f"{sum(not each.isolated for each in outcomes)} had a level or log that was not their own"
        )
        yield row(f"{DESIGNERS} designers at once", "p95", [s for each in outcomes for s in each.seconds], note)


def design(page: str, logs: Path, states: list[list[Object]]) -> Outcome:
    """Draw each state in turn, end the turn and open an explanation. Everyone gives the same name."""
    designer = Designer(page, "designer")
    seconds, additions, isolated = [], 0, True
    for number, state in enumerate(states, 1):
        designer.act("clear")
        name = designer.edit("add", state)["name"]
        began = time.perf_counter()
        added = designer.end_turn()
        designer.call("explain", turn=number, addition=0)
        seconds.append(time.perf_counter() - began)
        additions += len(added)
        expected = list(Level(state)) + added
        isolated &= designer.level() == expected
    isolated &= list(current_level(logs / "designer" / f"{name}.txt")) == expected
    return Outcome(seconds, additions, isolated)


def row(case: str, variant: str, seconds: list[float], note: str) -> dict:
    note = f"{len(seconds)} turns, median {np.median(seconds) * 1000:.0f} ms; {note}"
    return {"case": case, "variant": variant, "seconds": float(np.percentile(seconds, 95)), "note": note}
