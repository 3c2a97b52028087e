"""The rows of the report's tables and charts of scores: this run's and the paper's."""

from collections.abc import Sequence
from typing import NamedTuple

from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR
from mrin.evaluation.estimate import Estimate
from mrin.evaluation.paper import published
from mrin.report.contents import Contents, grouped
from mrin.tables import TextRow

TITLES = {
    EXPLAINABILITY: "Does the responsible level hold the AI’s action?",
    LABELLING_ERROR: "Does the responsible level hold a labelling error’s D-state?",
}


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


def run_scores(contents: Contents, evaluation: str, *, table: str = "summary") -> list[Scores]:
    """One evaluation of each test set."""
    rows = (row for row in contents.tables[table] if row["evaluation"] == evaluation)
    return [scores_of(own, contents.origin(study)) for study, own in grouped(rows, "study").items()]


def scores_of(rows: Sequence[TextRow], origin: str) -> Scores:
    """From a summary's row for each method."""
    methods = [
        Score(row["method"], Estimate.of(row, "overlap"), Estimate.of(row, "win_rate"), int(row["distinct"]))
        for row in rows
        if int(row["n"])
    ]
    # Every method meets the same random levels.
    return Scores(rows[0]["study"], origin, int(rows[0]["n"]), Estimate.of(rows[0], "random_overlap"), methods)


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
