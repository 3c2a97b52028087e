"""The rows of the report's tables and charts of scores: this run's and the paper's."""

from collections.abc import Sequence
from typing import NamedTuple

from mrin.evaluation.columns import EXPLAINABILITY, LABELLING_ERROR, PREDICTION, SWAP_WIN_RATE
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
    swap_win_rate: Estimate = Estimate(None)
    distinct: int | None = None


class Scores(NamedTuple):
    """One evaluation of one test set."""

    name: str
    origin: str
    n: int
    random_overlap: Estimate
    methods: list[Score]
    participants: int = 0


class Prediction(NamedTuple):
    """How the stand-in does with one kind of explanation."""

    accuracy: Estimate
    gain: Estimate
    gain_over_placebo: Estimate

    @property
    def is_clear(self) -> bool:
        """Whether it helps, compared both with no explanation and with the placebo."""
        return all((each.low or 0) > 0 for each in (self.gain, self.gain_over_placebo))


class Predictions(NamedTuple):
    """The stand-in's results on one test set."""

    name: str
    origin: str
    n: int  # questions
    turns: int
    methods: dict[str, Prediction]  # with the controls


def run_scores(contents: Contents, evaluation: str, *, table: str = "summary") -> list[Scores]:
    """One evaluation of each test set."""
    rows = (row for row in contents.tables[table] if row["evaluation"] == evaluation)
    return [scores_of(own, contents.origin(study)) for study, own in grouped(rows, "study").items()]


def scores_of(rows: Sequence[TextRow], origin: str) -> Scores:
    """From a summary's row for each method."""
    methods = [
        Score(
            row["method"],
            Estimate.of(row, "overlap"),
            Estimate.of(row, "win_rate"),
            Estimate.of(row, SWAP_WIN_RATE),
            int(row["distinct"]),
        )
        for row in rows
        if int(row["n"])
    ]
    first = rows[0]  # every method meets the same examples and random levels
    random = Estimate.of(first, "random_overlap")
    return Scores(first["study"], origin, int(first["n"]), random, methods, int(first["participants"]))


def run_predictions(contents: Contents) -> list[Predictions]:
    return [
        Predictions(
            study,
            contents.origin(study),
            int(rows[0]["n"]),
            int(rows[0]["turns"]),
            {row["method"]: Prediction(*(Estimate.of(row, name) for name in Prediction._fields)) for row in rows},
        )
        for study, rows in grouped(contents.tables[PREDICTION], "study").items()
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
