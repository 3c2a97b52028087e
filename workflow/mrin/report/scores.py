"""The rows of the report's tables and charts of scores: this run's, the paper's, and faithfulness."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mrin.errors import InputError
from mrin.evaluation.paper import published
from mrin.report.contents import Contents, Row
from mrin.tables import read_table


class Estimate(NamedTuple):
    """A value with its 95% interval. Any of them may be unknown."""

    value: float | None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, row: Row, name: str) -> "Estimate":
        texts = (row.get(name + end) for end in ("", "_low", "_high"))
        return cls(*(float(text) if text else None for text in texts))


class Score(NamedTuple):
    method: str
    overlap: Estimate
    win_rate: Estimate
    distinct: int | None = None


class Scores(NamedTuple):
    """One evaluation of one test set."""

    name: str
    origin: str
    n: int
    random_overlap: Estimate
    methods: list[Score]


class Check(NamedTuple):
    """How to show one table of the faithfulness target."""

    title: str
    question: str
    measure: str
    heading: str
    form: str
    more: tuple[tuple[str, str, str], ...] = ()  # further columns: name, heading, form


CHECKS = {
    "lds": Check(
        "Linear datamodeling score",
        "Do a method’s scores predict what retraining on a random half of the data does? "
        "0 is chance, and the ceiling is what training noise allows.",
        *("lds", "LDS", ".2f", (("distinct", "distinct answers", ".0f"),)),
    ),
    "removal": Check(
        "Removal",
        "How far does Q fall after retraining without a method’s top instances? More than random is better.",
        *("fall", "fall in Q", ".1%"),
    ),
    "planted": Check(
        "Planted source",
        "One session teaches an odd pattern. How often does a method name that session first?",
        *("named_first", "named first", ".0%"),
    ),
    "order": Check(
        "Training order",
        "How often does a method give the same answer under two training seeds?",
        *("same_answer", "same answer", ".0%"),
        (("win_rate_min", "lowest win rate", ".0%"), ("win_rate_max", "highest win rate", ".0%")),
    ),
    "shapley": Check(
        "Shapley values",
        "Does a method rank the sessions as their Data Shapley values do?",
        *("correlation", "rank correlation", ".2f"),
    ),
}


class Measured(NamedTuple):
    method: str
    n: str
    estimate: Estimate
    more: list[float | None]


class Checked(NamedTuple):
    check: Check
    simulated: bool
    rows: list[Measured]


def run_scores(contents: Contents, evaluation: str, *, table: str = "summary") -> list[Scores]:
    by_study: dict[str, list[Row]] = {}
    for row in contents.tables[table]:
        if row["evaluation"] == evaluation:
            by_study.setdefault(row["study"], []).append(row)
    return [
        Scores(
            study,
            contents.origin(study),
            int(rows[0]["n"]),
            Estimate.of(rows[0], "random_overlap"),  # every method meets the same random levels
            [
                Score(r["method"], Estimate.of(r, "overlap"), Estimate.of(r, "win_rate"), int(r["distinct"]))
                for r in rows
                if int(r["n"])
            ],
        )
        for study, rows in by_study.items()
    ]


def paper_scores(evaluation: str) -> list[Scores]:
    return [
        Scores(
            each.test_set,
            "the paper’s data: context, not a target",
            each.n,
            Estimate(each.random_overlap),
            [Score("paper", Estimate(each.overlap), Estimate(each.win_rate))],
        )
        for each in published()
        if each.evaluation == evaluation
    ]


def read_checks(paths: Sequence[Path]) -> list[Checked]:
    """Some of the faithfulness tables, which are known by their names."""
    for path in paths:
        if path.stem not in CHECKS:
            names = ", ".join(f"{name}.tsv" for name in CHECKS)
            raise InputError(f"this is not one of the faithfulness tables ({names})", path)
    given = {path.stem: path for path in paths}
    return [_read_check(given[name], check) for name, check in CHECKS.items() if name in given]


def _read_check(path: Path, check: Check) -> Checked:
    try:
        rows = read_table(path)
        if rows and (missing := {"method", "n", "simulated", check.measure} - rows[0].keys()):
            raise InputError(f"the table has no column {', '.join(sorted(missing))}", path, 1)
        measured = [
            Measured(
                row["method"],
                row["n"],
                Estimate.of(row, check.measure),
                [Estimate.of(row, name).value for name, _, _ in check.more],
            )
            for row in rows
        ]
    except ValueError as error:
        raise InputError(f"the table is damaged ({error}); delete it and run again", path) from None
    return Checked(check, any(row["simulated"] == "True" for row in rows), measured)
