"""Every run's scores side by side.

comparison.tsv has a row for each run, study, evaluation and method. Beside the columns of summary.tsv, and the main
ones of agent.tsv and prediction.tsv (see columns.py), it has these:

    run, group           the run, and the name of its entry in the config; the first is `main`
    variant              its swept settings, other than seeds
    changes              every setting in which it differs from the main run
    seed, training_seed  the seeds in effect
    seeds                how many runs have this group and variant
    ..._mean, ..._sd     the mean and the sample standard deviation over those runs

Each kind of agent has its own targets, so `relative_error` cannot be compared between kinds.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev

from mrin.evaluation.columns import PREDICTION, SWAP_WIN_RATE, with_intervals
from mrin.layout import Results
from mrin.tables import Row, read_table, write_table

OF_THE_AGENT = ("relative_error", "precision_at_10", "detail_precision")
_OF_THE_TEST_SET = (*OF_THE_AGENT, "test_digest")
_OF_THE_STAND_IN = with_intervals("gain")
_AVERAGED = ("overlap", "win_rate", *OF_THE_AGENT, SWAP_WIN_RATE, "gain")
_ALIKE = ("group", "variant", "study", "evaluation", "method")  # rows that differ only in their seeds
_TEXT = ("study", "evaluation", "method", "simulated", "test_digest")


def write_comparison(path: Path, runs: Iterable[tuple[Mapping[str, object], Results]]) -> None:
    """A row for each run, study, evaluation and method. Each run comes with the columns that describe it."""
    rows: list[Row] = []
    columns: dict[str, None] = {}
    for about, results in runs:
        agent = {row["study"]: row for row in read_table(results.evaluation("agent")) if row["predictor"] == "agent"}
        predicted = {(row["study"], row["method"]): row for row in read_table(results.evaluation(PREDICTION))}
        header = results.evaluation("summary").read_text("utf-8").partition("\n")[0].split("\t")
        columns |= dict.fromkeys([*about, *header, *_OF_THE_TEST_SET, *_OF_THE_STAND_IN])
        for row in read_table(results.evaluation("summary")):
            scores = row | {key: agent[row["study"]][key] for key in _OF_THE_TEST_SET}
            gains = predicted.get((row["study"], row["method"]), {})  # the paper's controls have none
            scores |= {key: gains.get(key, "") for key in _OF_THE_STAND_IN}
            rows.append({**about, **{key: text if key in _TEXT else _number(text) for key, text in scores.items()}})
    groups: dict[tuple, list[Row]] = {}
    for each in rows:
        groups.setdefault(tuple(each[key] for key in _ALIKE), []).append(each)
    for group in groups.values():
        spread = _over_seeds(group)
        for each in group:
            each |= spread
    write_table(path, [*columns, *_over_seeds([])], rows)


def write_rankings(path: Path, runs: Iterable[tuple[str, Results]]) -> None:
    """Some runs' rankings, one after the other."""
    rows = [{"run": name} | row for name, results in runs for row in read_table(results.ranking())]
    numbers = ({"fit": _number(row["fit"])} for row in rows)
    write_table(path, list(rows[0]) if rows else ["run"], map(dict.__or__, rows, numbers))


def _over_seeds(rows: Sequence[Row]) -> Row:
    """The mean and the sample standard deviation, of the runs that have a value."""
    spread: Row = {"seeds": len(rows)}
    for name in _AVERAGED:
        values = [row[name] for row in rows if row[name] is not None]
        spread[f"{name}_mean"] = fmean(values) if values else None
        spread[f"{name}_sd"] = stdev(values) if len(values) > 1 else None
    return spread


def _number(text: str) -> float | None:
    return float(text) if text else None
