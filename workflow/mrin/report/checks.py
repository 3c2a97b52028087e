"""The tables of the faithfulness target, as the report shows them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mrin.errors import InputError
from mrin.evaluation.estimate import Estimate
from mrin.layout import NAMES, Results
from mrin.tables import read_table

_WILSON = ", widened to Wilson’s interval where that is wider"


class Check(NamedTuple):
    """How to show one table of the faithfulness target."""

    title: str
    question: str
    finding: str  # how a sentence that lists each method's value begins
    resampled: str  # what the bootstrap draws
    measure: str
    heading: str
    form: str
    more: tuple[tuple[str, str, str], ...] = ()  # further columns: name, heading, form

    @property
    def intervals(self) -> str:
        return f"95% intervals, by a bootstrap over {self.resampled}"


CHECKS = {
    "lds": Check(
        "Linear datamodeling score",
        "Do a method’s scores predict what retraining on a random half of the data does? "
        "0 is chance, and the ceiling is what training noise allows.",
        "The rank correlation between a method’s scores and what retraining really does is",
        "halves and participants",
        *("lds", "LDS", ".2f", (("distinct", "distinct answers", ".0f"),)),
    ),
    "removal": Check(
        "Removal",
        "How far does Q fall after retraining without a method’s top instances? More than random is better.",
        "After retraining without the examples that a method names, the value of the suggestions falls by",
        "queries",
        *("fall", "fall in Q", ".1%"),
    ),
    "planted": Check(
        "Planted source",
        "One level has an odd pattern, whose sprites others have too. How often does a method name that level first?",
        "After retraining with a planted source, the share of answers that name it is",
        "plantings" + _WILSON,
        *("named_first", "named first", ".0%"),
        (("named_object", "with the very object", ".0%"), ("learned", "the agent’s Q for it", ".2f")),
    ),
    "order": Check(
        "Training order",
        "How often does a method give the same answer under two training seeds?",
        "After retraining with another seed, the share of answers that stay the same is",
        "participants" + _WILSON,
        *("same_answer", "same answer", ".0%"),
        (("win_rate_min", "lowest win rate", ".0%"), ("win_rate_max", "highest win rate", ".0%")),
    ),
    "shapley": Check(
        "Shapley values",
        "Does a method rank the sessions as their Data Shapley values do?",
        "The rank correlation with the Shapley values that retraining gives is",
        "participants",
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
    of_levels: bool = False  # whether the run has level files among its data

    @property
    def origin(self) -> str:
        return "with simulated data" if self.simulated else "supplied" if self.of_levels else "real"


def tables_in(results: Results) -> list[Path]:
    return [results.faithfulness(part) for part in CHECKS if results.has(NAMES.faithfulness(part))]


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
