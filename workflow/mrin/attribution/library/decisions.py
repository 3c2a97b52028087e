"""The CSV file of a person's decisions, as the review page saves it or as someone edits it in a spreadsheet."""

import re
from pathlib import Path

import numpy as np

from mrin.attribution.library.labelled_data import LabelledData
from mrin.errors import InputError
from mrin.sheets import column_key, decimal_marks, read_number, read_sheet

KEEP, DROP = "keep", "drop"

Decision = str | np.ndarray  # one of those two, or the targets of a new label


def read_decisions(path: Path, ids: list[str], labelled: LabelledData | None) -> dict[int, Decision]:
    """By row. Without `labelled`, the labels are of positions, and examples can only be kept or dropped."""
    sheet = read_sheet(path, "decision")
    names = list(map(column_key, sheet.header))
    if not {"row", "id"} & set(names):
        raise InputError("there must be a column row or id, to say which examples are meant", path, sheet.header_line)
    lines = {line: dict(zip(names, cells, strict=True)) for line, cells in sheet.rows.items()}
    marks = decimal_marks(cell.get(name, "") for cell in lines.values() for name in ("row", "label", "new label"))
    reader = _Reader(ids, labelled, marks if len(marks) == 1 else {"point"} if sheet.separator == "," else set())
    found: dict[int, Decision] = {}
    for line, cell in lines.items():
        try:
            if cell["decision"] or cell.get("new label"):
                decision = reader.decision(cell, row := reader.row(cell))
                if not np.array_equal(found.setdefault(row, decision), decision):
                    raise InputError(f"an earlier line has another decision for the row {row}")
        except InputError as error:
            raise InputError(str(error), path, line) from None
    return found


class _Reader:
    def __init__(self, ids: list[str], labelled: LabelledData | None, marks: set[str]) -> None:
        """`marks` has the file's decimal mark, if that is known."""
        self._ids, self._rows, self._labelled, self._marks = ids, _places(ids), labelled, marks or {"point", "comma"}
        self._classes = list(map(str, labelled.labels(labelled.class_targets).tolist())) if labelled else []
        self._class_places = _places(self._classes)

    def row(self, cell: dict[str, str]) -> int:
        ids, named = self._ids, self._rows.get(_key(cell.get("id", "")), [])
        if not cell.get("row"):
            named = [row for row in named if ids[row] == cell["id"].removeprefix("'")] or named
            if len(named) != 1:
                raise InputError(f"{len(named) or 'no'} training examples have the id {cell.get('id', '')!r}")
            return named[0]
        if (number := self._number(cell["row"])) is None or not (number.is_integer() and 0 <= number < len(ids)):
            raise InputError(f"the row must be a whole number from 0 to {len(ids) - 1}, not {cell['row']!r}")
        # A spreadsheet turns some ids into dates or rounded numbers. So only another example's id is a mistake.
        if named and (row := int(number)) not in named:
            raise InputError(f"the row {row} has the id {ids[row]!r} here, so these decisions are for other data")
        return int(number)

    def decision(self, cell: dict[str, str], row: int) -> Decision:
        labelled, word, new = self._labelled, cell["decision"].casefold(), cell.get("new label", "")
        if word not in (KEEP, DROP, "relabel"):
            raise InputError(f"the decision must be keep, drop or relabel, not {cell['decision']!r}")
        if labelled and cell.get("label") and not self._is_label(cell["label"], labelled.targets[row], labelled):
            raise InputError(
                f"the row {row} does not have the label {cell['label']!r}. Either these decisions are for other data, "
                "or the new label belongs in the column new_label"
            )
        if bool(new) != (word == "relabel"):
            raise InputError(f"the decision is {word}, but the column new_label is {'not ' * bool(new)}empty")
        if not new:
            return word
        if labelled is None or not labelled.weights[row]:
            why = "does not count in the loss" if labelled else "has a label for each position"
            raise InputError(f"the row {row} {why}, so it can only be kept or dropped")
        first, *others = self._targets(new, labelled)
        if others:
            raise InputError(f"the label {new!r} could mean several classes, which differ only in case or spaces")
        return first

    def _is_label(self, text: str, targets: np.ndarray, labelled: LabelledData) -> bool:
        if labelled.head.kind == "linear":  # a spreadsheet may round it
            return np.allclose(self._targets(text, labelled)[0], targets, rtol=0.01, atol=0.01 * labelled.targets.std())
        *named, own = labelled.head.labels(np.array([*self._targets(text, labelled), targets]))
        return any(np.array_equal(each, own) for each in named)

    def _targets(self, text: str, labelled: LabelledData) -> list[np.ndarray]:
        """What a class, a number or a list of numbers may mean."""
        head, text = labelled.head, text.removeprefix("'")
        if self._classes:
            named = [at for at, each in enumerate(self._classes) if " ".join(each.split()) == text]
            if not (named := named or self._class_places.get(_key(re.sub(r",0+$", "", text)), [])):
                listed = ", ".join(self._classes[:12]) + ", …" * (len(self._classes) > 12)
                raise InputError(f"the label must be one of the classes ({listed}), not {text!r}")
            return list(labelled.class_targets[named])
        numbers = list(map(self._number, re.split(r",? +", text.strip("[]")) if head.units > 1 else [text]))
        if None in numbers or len(numbers) != head.units:
            raise InputError(
                f"the label must be {f'{head.units} numbers' if head.units > 1 else 'a number'}, not {text!r}"
            )
        return [np.array(numbers, float) if head.kind == "linear" else head.targets([numbers])[0]]

    def _number(self, text: str) -> float | None:
        numbers = {read_number(text, mark) for mark in self._marks} - {None}
        if len(numbers) > 1:
            raise InputError(f"the mark in {text!r} could be for decimals or for thousands; write no thousands marks")
        return next(iter(numbers), None)


def _key(text: str) -> object:
    """What a spreadsheet leaves of a name. An apostrophe before it keeps it from being read as a formula."""
    text = column_key(text.removeprefix("'"))
    number = {"false": 0, "true": 1}.get(text, read_number(text, "point"))
    return text if number is None else number


def _places(names: list[str]) -> dict[object, list[int]]:
    places: dict[object, list[int]] = {}
    for at, name in enumerate(names):
        places.setdefault(_key(name), []).append(at)
    return places
