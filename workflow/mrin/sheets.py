"""Tables as people save them: the header found, the cells split, and the numbers read without guessing."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import NamedTuple

from mrin.errors import InputError
from mrin.text import MAX_FILE_BYTES, parse_number, read_lines

HEADER_WITHIN = 50  # lines
_SEPARATORS = ",;\t|"
_SPACES = " '’"
_GROUPING = {"point": "," + _SPACES, "comma": "." + _SPACES}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?=\{sign}?\d)(\d*|[1-9]\d{{0,2}}([{_GROUPING[mark]}]\d{{3}})+{lakhs})(\{sign}\d*)?([eE][-+−]?\d+)?"
    )
    for mark, sign, lakhs in (("point", ".", r"|[1-9]\d?(,\d\d)+,\d{3}"), ("comma", ",", ""))
}
_CURRENCY = r"[A-Z]{0,2}[$¢-¥₠-₿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|Rs\.?|zł|Kč"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+−]?)(?P<prefix>(?:{_CURRENCY}) ?)?"
    rf"(?P<number>[-+−]?[.,]?\d(?:[\d.,{_SPACES}]*\d)?[.,]?(?:[eE][-+−]?\d+)?)"
    rf"(?P<suffix> ?(?:{_CURRENCY}|[%‰]|°?[^\W\d_]{{1,12}}(?:/[^\W\d_]+)?))?"
)


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    header_line: int
    rows: dict[int, list[str]]  # by first line; none is blank or repeats the header
    separator: str


class Amount(NamedTuple):
    """A number's text, and the currency or unit around it."""

    prefix: str
    number: str
    suffix: str

    @property
    def unit(self) -> str:
        return (self.prefix + self.suffix).strip().casefold()

    @property
    def is_money(self) -> bool:
        return bool(re.fullmatch(_CURRENCY, (self.prefix + self.suffix).strip()))


def column_key(name: str) -> str:
    """What two spellings of a column's name share. Beyond `fold`, an underscore counts as a space."""
    return re.sub(r"[\s_]+", " ", _tidy(name)).casefold()


def read_sheet(path: Path, column: str) -> Sheet:
    """The table whose header names `column` among others. Each of its rows is as long as the header."""

    def is_header(cells: list[str]) -> bool:
        return column_key(column) in map(column_key, cells) and sum(map(bool, cells)) > 1

    sheet = find_sheet(path, is_header, within=HEADER_WITHIN)
    if sheet is None:
        raise InputError(
            f"found no header with a column {column!r} in the first {HEADER_WITHIN} lines "
            "(columns are separated by commas, semicolons, tabs or bars)",
            path,
        )
    width = len(sheet.header)
    for line, cells in sheet.rows.items():
        if any(cells[width:]):
            raise InputError(f"the row has {len(cells)} cells, but the header has {width}", path, line)
        sheet.rows[line] = (cells + [""] * width)[:width]
    return sheet


def find_sheet(path: Path, is_header: Callable[[list[str]], bool], *, within: int | None = None) -> Sheet | None:
    """The table below any title, with rows of any length, or None if it has no header.

    The header is the first line whose cells `is_header` accepts, among the first `within` lines.
    """
    lines = read_lines(path)
    for (start, line), separator in product(enumerate(lines[:within]), _SEPARATORS):
        if separator in line and is_header(_split(line, separator)):
            rows = _rows(lines, start, separator, path)
            _, header = next(rows)
            return Sheet(
                header, start + 1, {n: cells for n, cells in rows if any(cells) and cells != header}, separator
            )
    return None


def read_rows(path: Path, *, max_bytes: int = MAX_FILE_BYTES) -> dict[int, list[str]]:
    """The rows that hold something, by line, of a table that need have no header to show its separator.

    Each line is split at tabs, else semicolons, else commas. A file over `max_bytes` is refused.
    """
    lines = enumerate(read_lines(path, max_bytes=max_bytes), 1)
    rows = {n: _split(line, next((mark for mark in "\t;" if mark in line), ",")) for n, line in lines}
    return {n: cells for n, cells in rows.items() if any(cells)}


def _split(line: str, separator: str) -> list[str]:
    return [_tidy(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _rows(lines: list[str], start: int, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row from `start` on, with its first line. A quoted cell may run over several."""
    reader = csv.reader((line + "\n" for line in lines[start:]), delimiter=separator, skipinitialspace=True)
    done = start
    try:
        for cells in reader:
            own = lines[done : start + reader.line_num]
            if any(own[1:]) or any("\n" in cell and separator in cell for cell in cells):
                # A stray quote would swallow other cells, and the strict reader can tell it from a true one.
                unpadded = (re.sub('" +', '"', line) for line in own)
                next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
            yield done + 1, [_tidy(cell) for cell in cells]
            done += len(own)
    except csv.Error:
        raise InputError("a quotation mark in this row is not closed at the end of its cell", path, done + 1) from None


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def read_number(text: str, mark: str) -> float | None:
    """A number whose decimal mark is a "point" or a "comma". Its thousands may be grouped."""
    if not _NUMBER[mark].fullmatch(text):
        return None
    return parse_number(text.translate(dict.fromkeys(map(ord, _GROUPING[mark]))))


def split_amount(text: str) -> Amount | None:
    """Such as `$565,659`, `12 %` or `3.5 kg`; None for other text. As in accounts, brackets are a minus."""
    bracketed = text.startswith("(") and text.endswith(")")
    if not (match := _AMOUNT.fullmatch("-" + text[1:-1] if bracketed else text)):
        return None
    amount = Amount(match["prefix"] or "", match["sign"] + match["number"], match["suffix"] or "")
    return amount if any(pattern.fullmatch(amount.number) for pattern in _NUMBER.values()) else None


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves: 1,5 does, but 1,500 does not."""
    readable = ({mark for mark in _NUMBER if _NUMBER[mark].fullmatch(cell)} for cell in set(cells))
    return {marks.pop() for marks in readable if len(marks) == 1}
