"""What the experiment and the comparison find. The tables and the page are made of nothing else."""

from msgspec import Struct

METHODS = "partial_dependence", "ice", "ale", "importance", "counterfactuals"
# What the source reports, under the names of IrisValues.
SOURCE = {"model": "the source", "most_important": "petal length", "added_error": 25, "turns_at": 2.94}


class Measure(Struct, frozen=True):
    dataset: str
    simulated: bool
    model: str
    method: str  # one of METHODS, "refit" or "model"
    measure: str
    value: float | None  # None where it is not defined


class Score(Struct, frozen=True):
    """How much a method says that a feature matters: mean and standard deviation over seeds or shuffles."""

    dataset: str
    simulated: bool
    model: str
    method: str
    feature: str
    score: float
    spread: float


class Curve(Struct, frozen=True):
    dataset: str
    simulated: bool
    model: str
    method: str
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


class Appraisal(Struct, frozen=True):
    """One model on one dataset."""

    measures: list[Measure]
    scores: list[Score]
    curves: list[Curve]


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


class IrisAppraisal(Struct, frozen=True):
    values: IrisValues
    scores: list[Score]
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
    iris: list[IrisAppraisal]
    datasets: list[DatasetSummary]
    measures: list[Measure]
    scores: list[Score]
    curves: list[Curve]
