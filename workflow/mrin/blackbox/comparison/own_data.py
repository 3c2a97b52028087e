"""A user's own CSV file as a dataset."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.comparison.datasets import Dataset
from mrin.blackbox.settings import DatasetSettings
from mrin.errors import InputError
from mrin.sheets import Sheet, column_key, decimal_marks, read_number, read_sheet

MIN_ROWS, MIN_CLASS_ROWS = 30, 5
MAX_FEATURES, MAX_CATEGORIES, MAX_CLASSES = 60, 30, 10
MAX_MAGNITUDE = 1e30  # scikit-learn's trees compute in float32
MISSING = {"", "-", "–", "—", "?", "#n/a", "n/a", "na", "nan", "null"}
_NUMBER_LIKE = re.compile(r"\W*\d[\d\W]*([eE]\W?\d+)?")

Column = dict[int, str]  # cells by line


def read_dataset(settings: DatasetSettings, *, max_rows: int, seed: int) -> Dataset:
    path = Path(settings.path).expanduser()
    sheet = read_sheet(path, settings.target)
    columns, notes = _complete_rows(_chosen_columns(sheet, settings, path), settings, path)
    target_name = next(name for name in columns if column_key(name) == column_key(settings.target))
    named = {column_key(name) for name in settings.categorical}
    numeric = [name for name, cells in columns.items() if column_key(name) not in named and _holds_numbers(cells)]
    marks = _marks([columns[name] for name in numeric], settings, sheet.separator)
    table = pd.DataFrame(
        {
            name: _numbers(name, cells, marks, path) if name in numeric else _categories(name, cells, path)
            for name, cells in columns.items()
        }
    )
    target = table.pop(target_name)
    classify = _is_classification(target, settings.task, path)
    if len(table) > max_rows:
        notes.append(f"A random {max_rows:,} of the {len(table):,} rows are used.")
    rows = _sample(target, max_rows, classify=classify, seed=seed)
    values = target.to_numpy(str if classify else float)[rows]
    return Dataset(settings.name, table.iloc[rows], values, classify, notes=tuple(notes))


def _chosen_columns(sheet: Sheet, settings: DatasetSettings, path: Path) -> dict[str, Column]:
    """Without those that are ignored, are empty, or have no name, like an exported row index."""
    present = Counter(map(column_key, filter(None, sheet.header)))
    ignored = {column_key(name) for name in settings.ignore} - {column_key(settings.target)}
    for name in (*settings.categorical, *settings.ignore):
        if column_key(name) not in present:
            raise InputError(f"there is no column {name!r}", path, sheet.header_line)
    chosen = {j: name for j, name in enumerate(sheet.header) if name and column_key(name) not in ignored}
    empty = {j for j in chosen if sheet.rows and not any(cells[j] for cells in sheet.rows.values())}
    chosen = {
        j: name for j, name in chosen.items() if j not in empty or column_key(name) == column_key(settings.target)
    }
    if twice := [name for name in chosen.values() if present[column_key(name)] > 1]:
        raise InputError(f"two columns are called {twice[0]!r}", path, sheet.header_line)
    if not 2 <= len(chosen) - 1 <= MAX_FEATURES:
        problem = f"there must be 2 to {MAX_FEATURES} features beside the target, not {len(chosen) - 1}"
        raise InputError(problem, path, sheet.header_line)
    for line, cells in list(sheet.rows.items())[-1:]:
        if column_key(cells[0]) in ("total", "sum") and sum(row[0] == cells[0] for row in sheet.rows.values()) == 1:
            raise InputError("this looks like a row of totals; delete it", path, line)
    return {name: {line: cells[j] for line, cells in sheet.rows.items()} for j, name in chosen.items()}


def _complete_rows(
    columns: dict[str, Column], settings: DatasetSettings, path: Path
) -> tuple[dict[str, Column], list[str]]:
    named = {column_key(name) for name in settings.categorical}  # there, NA may be Namibia
    gaps = {}
    for name, cells in columns.items():
        missing = {""} if column_key(name) in named else MISSING
        gaps[name] = [line for line, cell in cells.items() if cell.casefold() in missing]
    dropped, worst = set().union(*gaps.values()), max(gaps, key=lambda name: len(gaps[name]))
    notes = []
    if dropped:
        notes.append(
            f"Rows left out for a missing value: {len(dropped)}, most of them for {worst!r} "
            f"(first on line {gaps[worst][0]})."
        )
    count = len(columns[worst]) - len(dropped)
    if count < MIN_ROWS:
        raise InputError(" ".join([f"at least {MIN_ROWS} complete rows are needed, not {count}.", *notes]), path)
    return {name: {n: cell for n, cell in cells.items() if n not in dropped} for name, cells in columns.items()}, notes


def _holds_numbers(cells: Column) -> bool:
    """Most cells decide, so that one typing error is reported and does not turn numbers into categories."""
    return sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells.values()) > len(cells) / 2


def _marks(columns: list[Column], settings: DatasetSettings, separator: str) -> list[str]:
    """The decimal marks that the file may have."""
    if settings.decimal != "auto":
        return [settings.decimal]
    cells = {cell for column in columns for cell in column.values()}
    if separator == "," and not any("," in cell for cell in cells):
        return ["point"]
    return sorted(decimal_marks(cells)) or ["comma", "point"]


def _numbers(name: str, cells: Column, marks: list[str], path: Path) -> np.ndarray:
    values = []
    for line, cell in cells.items():
        readings = {read_number(cell, mark) for mark in marks} - {None}
        if len(readings) > 1:
            problem = f"{cell!r} in column {name!r} can be read in two ways; set `decimal` to point or comma"
            raise InputError(problem, path, line)
        value = next(iter(readings), None)
        if value is None or abs(value) > MAX_MAGNITUDE:
            raise InputError(
                f"{cell!r} in column {name!r} is not a plain number up to {MAX_MAGNITUDE:g}; mend it, "
                "or list the column under `categorical` or `ignore`",
                path,
                line,
            )
        values.append(value)
    whole = all(value.is_integer() and abs(value) < 2**53 for value in values)
    return np.array(values, dtype=int if whole else float)


def _categories(name: str, cells: Column, path: Path) -> Any:
    spellings: dict[str, str] = {}
    values = []
    for line, cell in cells.items():
        values.append(spellings.setdefault(cell.casefold(), cell))
        if len(spellings) > MAX_CATEGORIES:
            raise InputError(
                f"column {name!r} holds text, such as {cell!r}, with over {MAX_CATEGORIES} different values; "
                "make them plain numbers, or list the column under `ignore`",
                path,
                line,
            )
    return pd.Categorical(values, categories=[spellings[key] for key in sorted(spellings)])


def _is_classification(target: pd.Series, task: str, path: Path) -> bool:
    counts, text = target.value_counts(), target.dtype == "category"
    if len(counts) < 2:
        raise InputError(f"the target {target.name!r} has only one value", path)
    if task == "regression" and text:
        raise InputError(f"a regression needs numbers, but the target {target.name!r} holds text", path)
    few_integers = target.dtype.kind == "i" and len(counts) <= MAX_CLASSES
    if task == "regression" or (task == "auto" and not (text or few_integers)):
        return False
    hint = "" if text else "; for a quantity, set `task: regression`"
    if len(counts) > MAX_CLASSES:
        raise InputError(f"the target has {len(counts)} classes, over the limit of {MAX_CLASSES}{hint}", path)
    if counts.min() < MIN_CLASS_ROWS:
        problem = f"each class needs {MIN_CLASS_ROWS} rows, but {str(counts.idxmin())!r} has {counts.min()}{hint}"
        raise InputError(problem, path)
    return True


def _sample(target: pd.Series, size: int, *, classify: bool, seed: int) -> np.ndarray:
    """Random rows, among which even a rare class has enough."""
    shuffled = target.sample(frac=1, random_state=seed)
    spare = (shuffled.groupby(shuffled, observed=True).cumcount() >= MIN_CLASS_ROWS) & classify
    return np.sort(shuffled.index[np.argsort(spare.to_numpy(), kind="stable")[:size]])
