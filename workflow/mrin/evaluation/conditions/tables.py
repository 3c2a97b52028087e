"""The analysis as tables: of conditions, their differences, participants, sessions and additions."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from mrin.evaluation.conditions.intervals import Value, difference, holm, mean_interval
from mrin.evaluation.conditions.participants import (
    LEARNING,
    MEASURES,
    PREDICTED,
    SHARES,
    Participant,
    by_condition,
    explains,
    gather,
    shown_under,
)
from mrin.evaluation.conditions.sessions import RecordedSession
from mrin.evaluation.estimate import Estimate
from mrin.tables import Row, write_table

# What R, pandas or a spreadsheet would read as a number, a date, a truth value or nothing. A plain count loses nothing.
_MISREAD = re.compile(r"_*((?![1-9]\d{0,14}$)\d.*|na|nan|null|none|inf|infinity|true|false|t|f)", re.IGNORECASE)
_ORIGIN = ("learning", "simulated", "simulated_training")
_WHO = ("study", "participant", "condition")
COLUMNS = {
    "conditions": (
        *("study", "condition", "participants"),
        *(name + end for name in MEASURES for end in ("", "_low", "_high")),
        *("timed_participants", "enrolled", "sessions", "abandoned", "additions", "agents", *_ORIGIN),
        *(PREDICTED, f"{PREDICTED}_low", f"{PREDICTED}_high", "asked_participants", "questions"),
    ),
    "differences": (
        *("study", "measure", "condition", "versus", "difference", "difference_low", "difference_high", "p", "p_holm"),
        *("participants", "participants_versus", "simulated"),
    ),
    "participants": (
        *(*_WHO, *MEASURES, "additions", *(f"n_{name}" for name in SHARES), "groups", "timed"),
        *("sessions", "abandoned", "turns", "conditions", "agent", *_ORIGIN, PREDICTED, "n_predicted", "questions"),
    ),
    "sessions": (
        *(*_WHO, "session", "date", "status", "turns", "additions", "left_out", "warnings", "format", "agent"),
        *(*_ORIGIN, "predicting", "questions"),
    ),
    "additions": (*_WHO, "session", "turn", "group", "sprite", "x", "y", *MEASURES, "simulated", "repainted"),
}


def table_name(table: str) -> str:
    """Its file's name, without the ending."""
    return table if table == "conditions" else f"conditions_{table}"


def name_of(row: Row) -> str:
    """A row's participant, as they typed it."""
    name = row["participant"]
    return name.removeprefix("_") if _MISREAD.fullmatch(name) else name


def write_tables(studies: Mapping[str, Sequence[RecordedSession]], folder: Path) -> None:
    """Analyse each of `studies`, which are sessions by their study's name, and store the tables in `folder`."""
    analysed = [analyse(name, sessions) for name, sessions in studies.items()]
    for table, columns in COLUMNS.items():
        write_table(folder / f"{table_name(table)}.tsv", columns, (row for each in analysed for row in each[table]))


def analyse(study: str, sessions: Sequence[RecordedSession]) -> dict[str, list[Row]]:
    """The rows of each table, for one study."""
    people = gather(sessions)
    conditions, seen_under = by_condition(people), Counter(each.name for each in people)
    tables = {
        "conditions": [_condition(name, own) for name, own in conditions.items()],
        "differences": differences(conditions),
        "participants": [_participant(each) | {"conditions": seen_under[each.name]} for each in people],
        "sessions": [_who(each) | _session(session) for each in people for session in each.sessions],
        "additions": [row for each in people for row in _additions(each)],
    }
    tables["sessions"] += [
        {"participant": _as_text(s.log.participant)} | _session(s) for s in sessions if not s.condition
    ]
    for row in (row for rows in tables.values() for row in rows):
        row["study"] = study
    return tables


def differences(conditions: Mapping[str, Sequence[Participant]]) -> list[Row]:
    """For each measure, and each two conditions that differ in what was shown or in learning, but not in both."""
    rows: list[Row] = []
    pairs = [
        (one, other)
        for one, other in combinations(conditions, 2)
        if shown_under(one) == shown_under(other) or one.endswith(LEARNING) == other.endswith(LEARNING)
    ]
    asked = any(each.predictions for people in conditions.values() for each in people)
    for measure in [*MEASURES, *[PREDICTED] * asked]:
        for pair in pairs:
            one, other = pair[::-1] if pair[1] == pair[0] + LEARNING else pair
            if measure == "opened" and not (explains(one) and explains(other)):
                continue
            found = difference(values_of(conditions[one], measure), values_of(conditions[other], measure))
            sizes, both = found.sizes if found else (0, 0), [*conditions[one], *conditions[other]]
            row: Row = {"measure": measure, "condition": one, "versus": other, "p": found.p if found else None}
            row |= {"participants": sizes[0], "participants_versus": sizes[1]}
            row |= _origin([session for each in both for session in each.sessions])
            rows.append(row | _cells("difference", found.interval if found else None))
    return [row | {"p_holm": p} for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True)]


def values_of(people: Sequence[Participant], measure: str) -> list[Value]:
    """Of those who have one."""
    return [
        Value(each.name, each.values[measure], each.trials(measure), each.agent)
        for each in people
        if measure in each.values
    ]


def _cells(name: str, interval: Estimate | None) -> Row:
    return dict(zip((name, f"{name}_low", f"{name}_high"), interval or (None,) * 3, strict=True))


def _condition(name: str, people: Sequence[Participant]) -> Row:
    sessions = [session for each in people for session in each.sessions]
    row = {"condition": name, "enrolled": len(people), "agents": len({each.agent for each in sessions})}
    row |= {"participants": len(values_of(people, "kept")), "timed_participants": len(values_of(people, "seconds"))}
    row["asked_participants"] = len(values_of(people, PREDICTED))
    for measure in *MEASURES, PREDICTED:
        values = values_of(people, measure)
        interval = mean_interval(values) if values else None
        row |= _cells(measure, Estimate(0.0) if values and measure == "opened" and not explains(name) else interval)
    return row | _totals(sessions)


def _as_text(name: str) -> str:
    return f"_{name}" if _MISREAD.fullmatch(name) else name


def _who(person: Participant) -> Row:
    return {"participant": _as_text(person.name), "condition": person.condition}


def _participant(person: Participant) -> Row:
    counts = {f"n_{name}": sum(getattr(each, name) for each in person.outcomes) for name in SHARES}
    counts["n_predicted"] = sum(person.predictions)
    sizes = {"groups": len(person.groups), "timed": len(person.times), "agent": person.agent}
    return _who(person) | person.values | counts | sizes | _totals(person.sessions)


def _session(session: RecordedSession) -> Row:
    row = {name: getattr(session, name) for name in ("date", "status", "format", "agent", "predicting")}
    left_out = f"{session.unanswered} of an unanswered last turn" if session.unanswered else ""
    if not session.condition:
        left_out = "all: it has no records"
    elif not session.turns:
        left_out = "all: it has no AI turn"
    row |= {"session": session.log.id, "left_out": left_out, "warnings": "; ".join(session.warnings)}
    return row | _totals([session])


def _additions(person: Participant) -> Iterator[Row]:
    for session in person.sessions:
        for each in session.outcomes:
            row = {"session": session.log.id, "turn": each.turn, "group": each.group, "simulated": session.simulated}
            row |= dict(zip(("sprite", "x", "y"), each.object, strict=True), repainted=int(each.repainted))
            yield _who(person) | row | {name: int(getattr(each, name)) for name in SHARES} | {"seconds": each.seconds}


def _totals(sessions: Sequence[RecordedSession]) -> Row:
    return _origin(sessions) | {
        "sessions": len(sessions),
        "abandoned": sum(each.status == "abandoned" for each in sessions),
        "turns": sum(each.turns for each in sessions),
        "additions": sum(len(each.outcomes) for each in sessions),
        "questions": sum(len(each.predictions) for each in sessions),
    }


def _origin(sessions: Sequence[RecordedSession]) -> Row:
    return {name: any(getattr(each, name) for each in sessions) for name in _ORIGIN}
