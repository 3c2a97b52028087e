"""What each column of a user's file holds: numbers, dates or categories. An ambiguous cell is an error."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import pandas as pd

from mrin.blackbox.comparison.csv_dates import read_days
from mrin.blackbox.comparison.records import Notation
from mrin.blackbox.settings import DatasetSettings
from mrin.errors import InputError
from mrin.sheets import Amount, decimal_marks, read_number, split_amount

_NO_VALUE = {"", "-", "–", "—", "?", ".", "#n/a", "n/a", "n.a.", "na", "<na>", "nan", "null"}
NO_NUMBER = {"none", "missing", "unknown"}  # among text, these are values
FEW_VALUES = 30  # a column with no more distinct values may hold categories, whatever they look like
MIN_REPEATS = 5  # rows; text that is rarer than this among numbers is a typing error
MAX_CATEGORIES, OTHER = 250, "(other)"
MAX_MAGNITUDE = 1e30  # scikit-learn's trees compute in float32
_NUMBER_LIKE = re.compile(r"\W*\d[\d\W]*([eE]\W?\d+)?")
_TWO_CAPITALS = re.compile("[A-Z]{2}")


def without_missing(cells: pd.Series) -> pd.Series:
    """The cells that hold a value. Among codes of two capitals, NA is Namibia or North America."""
    distinct = set(cells)
    values = {cell for cell in distinct if cell.casefold() not in _NO_VALUE}
    if len(values) > 1 and all(map(_TWO_CAPITALS.fullmatch, values)):
        values.add("NA")
    return cells[cells.isin(values)]


@dataclass
class ColumnReader:
    """Turns a column's cells, a Series by line and without missing values, into values."""

    settings: DatasetSettings
    path: Path
    separator: str
    columns: Collection[pd.Series]  # all columns, since one may show how the others write numbers
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._amounts = {
            cells.name: {text: amount for text in set(cells) if (amount := split_amount(text))}
            for cells in self.columns
        }
        numbers = {
            amount.number
            for cells in self.columns
            if _most(cells, self._amounts[cells.name].__contains__)
            for amount in self._amounts[cells.name].values()
        }
        self._marks, self._has_commas = decimal_marks(numbers), any("," in number for number in numbers)

    def read(self, cells: pd.Series) -> tuple[pd.Series, Notation]:
        """The majority of cells decides, so that a typing error among numbers is reported as one."""
        amounts, stated = self._amounts[cells.name], cells[~cells.str.casefold().isin(NO_NUMBER)]
        others = set(stated) - amounts.keys()
        days = read_days(others, "auto")
        if stated.isin(days[0].keys()).mean() >= 0.5:
            days = days if self.settings.dates == "auto" else read_days(others, self.settings.dates)
            parsed = {text: {each[text] for each in days if text in each} for text in set(stated)}
            values = self._unambiguous(stated, parsed, "`dates` to day_first or month_first", "date like the rest")
            return values, Notation("date")
        if not _most(stated, lambda text: text in amounts or bool(_NUMBER_LIKE.fullmatch(text))):
            return self.categories(cells)
        units = stated.map(lambda text: amounts[text].unit if text in amounts else None)
        unit = next(iter(units[units != ""].dropna().mode()), "")
        example = next((amount for amount in amounts.values() if amount.unit == unit), Amount("", "", ""))
        # A price may lack its sign, but 0.5 among percentages may be a half.
        bare = (units == "") & (example.is_money | (stated == "0"))
        fits = (units == unit) | bare
        if fits.all():
            return self._numbers(stated), Notation("number", example.prefix, example.suffix)
        misfits = stated[~fits] if (units == "").sum() <= (units == unit).sum() else stated[units != ""]
        if len(misfits) < MIN_REPEATS or stated.nunique() > FEW_VALUES:
            if not amounts:  # such as telephone numbers
                return self.categories(cells)
            self._refuse(misfits, "is not a plain number, or has another unit than the rest")
        if amounts:
            self.notes.append(f"{cells.name!r} is read as categories, since {misfits.iloc[0]!r} is not a plain number.")
        return self.categories(cells)

    def categories(self, cells: pd.Series) -> tuple[pd.Series, Notation]:
        """Letter case and a last full stop make no difference: each category has its commonest spelling."""
        spellings: dict[str, str] = {}
        chosen = {
            text: spellings.setdefault(unicodedata.normalize("NFKC", text).casefold().removesuffix("."), text)
            for text, _ in Counter(cells).most_common()
        }
        values = cells.map(chosen)
        return values.astype(pd.CategoricalDtype(_in_natural_order(spellings.values()))), Notation("category")

    def merge_rare(self, values: pd.Series) -> pd.Series:
        """Categories, of which the rarest are merged if there are too many."""
        counts = values.value_counts()
        if len(counts) <= MAX_CATEGORIES:
            return values
        kept = _in_natural_order(counts.index[counts.index != OTHER][: MAX_CATEGORIES - 1])
        self.notes.append(f"The {len(counts) - len(kept):,} rarest values of {values.name!r} are merged as {OTHER}.")
        return values.astype(object).where(values.isin(kept), OTHER).astype(pd.CategoricalDtype([*kept, OTHER]))

    def _numbers(self, cells: pd.Series) -> pd.Series:
        amounts = {text: self._amounts[cells.name][text] for text in set(cells)}
        marks = self._decimal_marks(amounts.values())
        parsed = {text: {read_number(each.number, mark) for mark in marks} - {None} for text, each in amounts.items()}
        return self._unambiguous(cells, parsed, "`decimal` to point or comma", f"plain number up to {MAX_MAGNITUDE:g}")

    def _decimal_marks(self, amounts: Collection[Amount]) -> Collection[str]:
        """The decimal marks that a column may have."""
        if self.settings.decimal != "auto":
            return [self.settings.decimal]
        if proven := decimal_marks(amount.number for amount in amounts):
            return proven
        if any(amount.prefix in ("$", "£", "US$") and "," in amount.number for amount in amounts):
            return ["point"]  # $565,659 is not a price with three decimals
        if self._marks:
            return self._marks
        plain = self.separator == "," and not self._has_commas
        foreign = any(amount.is_money and amount.prefix not in ("$", "£", "US$") for amount in amounts)
        return ["point"] if plain and not foreign else ["comma", "point"]

    def _unambiguous(self, cells: pd.Series, parsed: dict[str, set[Any]], setting: str, kind: str) -> pd.Series:
        if len(ambiguous := cells[cells.map(lambda text: len(parsed[text]) > 1)]):
            problem = f"{ambiguous.iloc[0]!r} in column {cells.name!r} can be read in two ways; set {setting}"
            raise InputError(problem, self.path, ambiguous.index[0])
        values = cells.map({text: value for text, found in parsed.items() for value in found}).astype(float)
        if len(unread := cells[~(values.abs() <= MAX_MAGNITUDE)]):
            self._refuse(unread, f"is not a {kind}")
        return values

    def _refuse(self, cells: pd.Series, fault: str) -> NoReturn:
        advice = "correct it, or list the column under `categorical` or `ignore`"
        raise InputError(f"{cells.iloc[0]!r} in column {cells.name!r} {fault}; {advice}", self.path, cells.index[0])


def _most(cells: pd.Series, holds: Callable[[str], bool]) -> bool:
    return sum(count for text, count in Counter(cells).items() if holds(text)) > len(cells) / 2


def _in_natural_order(texts: Iterable[str]) -> list[str]:
    """Zone 2 comes before zone 10."""
    return sorted(texts, key=lambda text: re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold()))
