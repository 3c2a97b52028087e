"""The CSV file of a person's decisions, as the review page saves it or as someone edits it in a spreadsheet."""

import re
from pathlib import Path

import numpy as np

from mrin.attribution.library.examined import Examined
from mrin.errors import InputError
from mrin.sheets import column_key, read_number, read_sheet

_DECISIONS = ("keep", "drop", "relabel")


def read_decisions(path: Path, examined: Examined, ids: list[str]) -> dict[int, np.ndarray | None]:
    """By row: the targets to train on, or None to drop it."""
    sheet = read_sheet(path, "decision")
    names, rows_by_id = list(map(column_key, sheet.header)), _rows_by_id(ids)
    if not {"row", "id"} & set(names):
        raise InputError("there must be a column row or id, to say which examples are meant", path, sheet.header_line)
    found: dict[int, np.ndarray | None] = {}
    for line, cells in sheet.rows.items():
        cell = dict(zip(names, cells, strict=True))
        try:
            if decision := cell["decision"].casefold():
                row = _row(cell, ids, rows_by_id)
                targets = _targets(decision, cell, row, examined)
                if row in found and not np.array_equal(found[row], targets):  # type: ignore[arg-type]
                    raise InputError(f"an earlier line has another decision for the row {row}")
                found[row] = targets
        except InputError as error:
            raise InputError(str(error), path, line) from None
    return found


def _row(cell: dict[str, str], ids: list[str], rows_by_id: dict[object, list[int]]) -> int:
    named = rows_by_id.get(_key(cell.get("id", "")), [])
    if not cell.get("row"):
        named = [row for row in named if ids[row] == cell["id"].removeprefix("'")] or named
        if len(named) != 1:
            raise InputError(f"{len(named) or 'no'} training examples have the id {cell.get('id', '')!r}")
        return named[0]
    if (number := _number(cell["row"])) is None or not (number.is_integer() and 0 <= number < len(ids)):
        raise InputError(f"the row must be a whole number from 0 to {len(ids) - 1}, not {cell['row']!r}")
    # A spreadsheet turns some ids into dates or rounded numbers. So only another example's id is taken as a mistake.
    if named and int(number) not in named:
        raise InputError(
            f"the row {number:.0f} has the id {ids[int(number)]!r} here, so these decisions are for other data"
        )
    return int(number)


def _targets(decision: str, cell: dict[str, str], row: int, examined: Examined) -> np.ndarray | None:
    if decision not in _DECISIONS:
        raise InputError(f"the decision must be keep, drop or relabel, not {cell['decision']!r}")
    own = examined.targets[row]
    if cell.get("label"):
        was, now = _label(cell["label"], examined), own
        if examined.head.kind != "linear":
            was, now = (examined.head.labels(each[None]) for each in (was, now))
        if not np.allclose(was, now, rtol=0.01):
            raise InputError(
                f"the row {row} does not have the label {cell['label']!r}. Either these decisions are for other data, "
                "or the new label belongs in the column new_label"
            )
    if decision == "relabel" and not cell.get("new label"):
        raise InputError("the decision is relabel, but the column new_label is empty")
    return {"keep": own, "drop": None}[decision] if decision != "relabel" else _label(cell["new label"], examined)


def _label(text: str, examined: Examined) -> np.ndarray:
    """The targets for a class, a number, or numbers with spaces between them."""
    head = examined.head
    if len(choices := examined.class_targets):
        labels = list(map(str, examined.labels(choices).tolist()))
        named = [at for at, each in enumerate(labels) if each == text.removeprefix("'")]
        if len(named := named or _rows_by_id(labels).get(_key(re.sub(r",0+$", "", text)), [])) != 1:
            listed = ", ".join(labels[:12]) + ", …" * (len(labels) > 12)
            raise InputError(f"the label must be one of the classes ({listed}), not {text!r}")
        return choices[named[0]]
    numbers = [
        _number(each) for each in (text.removeprefix("'").split() if head.units > 1 else [text.removeprefix("'")])
    ]
    if None in numbers or len(numbers) != head.units:
        raise InputError(
            f"the label must be {head.units if head.units > 1 else 'one'} number{'s' * (head.units > 1)}, not {text!r}"
        )
    return head.targets([numbers])[0]


def _number(text: str) -> float | None:
    readings = {read_number(text, mark) for mark in ("point", "comma")} - {None}
    if len(readings) > 1 and not re.fullmatch(r"[^,]*\.\d+", text):
        raise InputError(
            f"the comma in {text!r} could mark decimals or thousands; write the number with a point or none"
        )
    return read_number(text, "point") if len(readings) > 1 else next(iter(readings), None)


def _key(text: str) -> object:
    """What a spreadsheet leaves of a name. An apostrophe before it keeps it from being read as a formula."""
    text = column_key(text.removeprefix("'"))
    return text if (number := read_number(text, "point")) is None else number


def _rows_by_id(ids: list[str]) -> dict[object, list[int]]:
    rows: dict[object, list[int]] = {}
    for row, name in enumerate(ids):
        rows.setdefault(_key(name), []).append(row)
    return rows
