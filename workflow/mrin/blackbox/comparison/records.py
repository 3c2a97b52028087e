"""The results of the experiment and the comparison, as findings.json stores them."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

COMPARED_METHODS = "partial_dependence", "ice", "ale", "importance", "counterfactuals"
MISSING = "(missing)"
# What the source reports, under the names of IrisValues.
SOURCE = {"model": "the source", "most_important": "petal length", "added_error": 25, "turns_at": 2.94}


class _OfMethod(Struct, frozen=True):
    dataset: str
    simulated: bool
    model: str
    method: str  # one of COMPARED_METHODS, "refit" or "model"


class Measure(_OfMethod, frozen=True):
    measure: str
    value: float | None  # None where it is not defined


class FeatureScore(_OfMethod, frozen=True):
    """How much a method says that a feature matters: mean and standard deviation over seeds or shuffles."""

    feature: str
    score: float
    spread: float


class Curve(_OfMethod, frozen=True):
    feature: str
    output: str
    grid: list[float | str]
    values: list[float]


class DatasetSummary(Struct, frozen=True):
    dataset: str
    simulated: bool
    task: str
    rows: int
    features: int
    notes: str
    target: str = "the target"
    own: bool = False  # a user's file


class Notation(Struct, frozen=True):
    """How a file writes a column. Dates are held as days since 1970."""

    kind: Literal["number", "date", "category"] = "number"
    prefix: str = ""
    suffix: str = ""


class Column(Struct, frozen=True):
    """A feature or a target."""

    notation: Notation = Notation()
    decimals: int = 2  # as many as the data has, or as its spread makes worth reading
    counts: dict[str, int] = {}  # the rows of each category, or those that are MISSING


class Change(Struct, frozen=True):
    feature: str
    old: float | str
    new: float | str


class RowAnswer(Struct, frozen=True):
    """What would change a model's prediction for one row of a user's file."""

    dataset: str
    model: str
    line: int
    label: str  # the row's name or id, if the file has one
    trained_on: bool
    actual: float | str
    predicted: float | str
    outcome: float | str | None  # None if no change was found
    distance: float | None
    changes: list[Change]


class Aim(Struct, frozen=True):
    """The settings behind a dataset's counterfactuals."""

    wanted: float | str | None = None
    fixed: list[str] = []
    label: str = ""  # the column that names the rows


class Evaluation(Struct, frozen=True):
    """One model on one dataset."""

    measures: list[Measure]
    scores: list[FeatureScore]
    curves: list[Curve]
    answers: list[RowAnswer]


class IrisValues(Struct, frozen=True):
    model: str
    accuracy: float
    most_important: str
    added_error: float  # in points, when petal length is shuffled
    added_error_spread: float
    setosas: int
    turned: int  # those that some petal length turns versicolor
    turns_at: float | None  # cm: their median, least and greatest
    turns_at_least: float | None
    turns_at_most: float | None
    turns_on_the_way: float  # cm: the median, when all features move straight to the mean versicolor


class IrisEvaluation(Struct, frozen=True):
    values: IrisValues
    scores: list[FeatureScore]
    curves: list[Curve]
    flower: dict[str, float]
    counterfactual: dict[str, float] | None
    distance: float | None
    lengths: list[float]  # the axes of `regions`
    widths: list[float]
    regions: list[list[int]]  # the class of that flower with other petals: (widths, lengths)


class Findings(Struct, frozen=True):
    seed: int
    seeds: int
    rows: int
    iris: list[IrisEvaluation]
    datasets: list[DatasetSummary]
    measures: list[Measure]
    scores: list[FeatureScore]
    curves: list[Curve]
    columns: dict[str, dict[str, Column]] = {}  # by dataset and name
    answers: list[RowAnswer] = []
    aims: dict[str, Aim] = {}  # by dataset


def date_text(days: float) -> str:
    """Days since 1970 in ISO's notation, to the second."""
    return str(datetime(1970, 1, 1) + timedelta(seconds=round(days * 86400))).removesuffix(" 00:00:00")
