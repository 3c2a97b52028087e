"""The analysis of a study's conditions as its pages and the terminal tell it, from the stored tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mrin.evaluation.conditions.participants import PREDICTED
from mrin.evaluation.conditions.tables import name_of, table_name
from mrin.evaluation.estimate import Estimate
from mrin.logs.records import CANDIDATES
from mrin.report.contents import grouped
from mrin.report.wording import count, interval, number
from mrin.tables import TextRow, read_table

_NAMED = 5  # names in a note


class _Format(NamedTuple):
    title: str
    form: str  # of a value
    scale: float  # from a difference to its `unit`
    unit: str


_FORMATS = {
    "kept": _Format("Kept", ".1%", 100, "points"),
    "false_positives": _Format("False positives", ".1%", 100, "points"),
    "false_negatives": _Format("False negatives", ".1%", 100, "points"),
    "opened": _Format("Explanations opened", ".1%", 100, "points"),
    "seconds": _Format("Seconds to decide", ".1f", 1, "seconds"),
    PREDICTED: _Format("Turns predicted", ".1%", 100, "points"),
}


@dataclass(frozen=True)
class Analysed:
    """One study's rows of the tables."""

    study: str
    conditions: list[TextRow]
    differences: list[TextRow]
    participants: list[TextRow]
    sessions: list[TextRow]

    @property
    def origin(self) -> str:
        recorded = [row for row in self.sessions if row["condition"]] or self.sessions
        simulated = {row["simulated"] == "True" for row in recorded}
        if True in simulated:
            return "partly simulated" if False in simulated else "simulated"
        trained = any(row["simulated_training"] == "True" for row in recorded)
        return "real sessions, simulated training data" if trained else "real"

    @property
    def measures(self) -> dict[str, _Format]:
        """Those that the study has: predictions only if anyone made one."""
        asked = any(row.get(PREDICTED) for row in self.conditions)
        return {name: form for name, form in _FORMATS.items() if asked or name != PREDICTED}

    @property
    def pairs(self) -> dict[str, dict[str, TextRow]]:
        """For each two conditions that are compared, their row for each measure."""
        pairs: dict[str, dict[str, TextRow]] = {}
        for row in self.differences:
            pairs.setdefault(f"{row['condition']} − {row['versus']}", {})[row["measure"]] = row
        return pairs

    def finding(self) -> str:
        tested = [row for row in self.differences if row["p"]]
        if len(self.conditions) < 2:
            return "It takes two conditions to compare any."
        if not tested:
            return "No difference has an interval yet: that takes two participants on each side, with the same agent."
        clear = [row for row in tested if is_clear(row)]
        hinted = [row for row in tested if float(row["p"]) < 0.05 and row not in clear]
        sentences = [
            f"Of {count(len(tested), 'difference')}, {len(clear) or 'none'} {'are' if clear[1:] else 'is'} clear."
        ]
        sentences += map(_told, clear)
        if hinted:
            sentences.append(
                f"The {'intervals' if hinted[1:] else 'interval'} of {len(hinted)}{' more' * bool(clear)} "
                f"{'exclude' if hinted[1:] else 'excludes'} zero, but among so many that may be chance."
            )
        return " ".join(sentences)

    def notes(self) -> Iterator[str]:
        """Whatever was left out, or makes the conditions less alike."""
        if unrecorded := [row["session"] for row in self.sessions if not row["condition"]]:
            yield f"Left out, as they have no records: {_listed(unrecorded, 'log')}."
        if idle := [name_of(row) for row in self.participants if row["additions"] == "0"]:
            yield f"Left out, as they answered no turn with additions: {_listed(idle, 'participant')}."
        if cut := [row["session"] for row in self.sessions if row["left_out"][:1].isdigit()]:
            yield f"A last turn is left out, as it was abandoned or cleared away: {_listed(cut, 'session')}."
        if twice := [name_of(row) for row in self.participants if row["conditions"] != "1"]:
            yield (
                f"Seen under several conditions: {_listed(twice, 'participant')}. They count under each, and the "
                "intervals of differences allow for that, but not for the order in which they met them."
            )
        if len(agents := {row["agent"] for row in self.sessions if row["condition"]}) > 1:
            yield (
                f"The sessions are of {len(agents)} different agents. Only participants who met the same are compared, "
                "so a difference need not be that of the two means."
            )
        if PREDICTED in self.measures:
            counts = (f"{row['questions']} under {row['condition']}" for row in self.conditions)
            yield f"Guessing would predict {1 / CANDIDATES:.0%} of the turns. Questions answered: {', '.join(counts)}."
        if len({row.get("predicting") for row in self.sessions if row["condition"]}) > 1:
            yield "Only some sessions were served with --predict. Being asked may change how people decide."
        if any(row["format"] == "1" for row in self.sessions):
            yield "In sessions of release 0.1, each tile is decided alone, and an explanation is opened once selected."
        yield from (f"{row['warnings']}." for row in self.sessions if row["warnings"])


def read_analyses(place: Callable[[str], Path]) -> list[Analysed]:
    """`place` gives the path of a file of the analysis, from its name."""
    tables = [
        grouped(read_table(place(f"{table_name(name)}.tsv")), "study")
        for name in ("conditions", "differences", "participants", "sessions")
    ]
    return [Analysed(study, *(rows.get(study, []) for rows in tables)) for study in tables[-1]]


def is_clear(row: TextRow) -> bool:
    return bool(row["p_holm"]) and float(row["p_holm"]) < 0.05


def mean_cell(row: TextRow, measure: str) -> tuple[str, str]:
    """A condition's or a participant's value, and its interval."""
    estimate, form = Estimate.of(row, measure), _FORMATS[measure].form
    return number(estimate.value, form), interval(estimate.low, estimate.high, form)


def scaled_difference(row: TextRow) -> Estimate:
    """In its measure's `unit`."""
    scale = _FORMATS[row["measure"]].scale
    return Estimate(*(None if each is None else each * scale for each in Estimate.of(row, "difference")))


def difference_cell(row: TextRow | None) -> tuple[str, str]:
    estimate = scaled_difference(row) if row else Estimate(None)
    sign = "+" * (round(estimate.value or 0, 1) > 0)
    return sign + number(estimate.value, ".1f"), interval(estimate.low, estimate.high, ".1f")


def _told(row: TextRow) -> str:
    measure, (size, margins) = _FORMATS[row["measure"]], difference_cell(row)
    return f"{measure.title}: {size} {measure.unit} {margins} under {row['condition']}, against {row['versus']}."


def _listed(names: list[str], noun: str) -> str:
    names = list(dict.fromkeys(names))
    return f"{count(len(names), noun)} ({', '.join(names[:_NAMED] + ['…'] * (len(names) > _NAMED))})"
