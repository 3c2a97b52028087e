"""A table as people save it: its header found, its cells split, and its numbers read without guessing."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mrin.errors import InputError
from mrin.files import parse_number, read_lines

HEADER_WITHIN = 50  # lines
_SPACES = " '’"
_GROUPING = {"point": "," + _SPACES, "comma": "." + _SPACES}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?=\{sign}?\d)(\d*|[1-9]\d{{0,2}}([{_GROUPING[mark]}]\d{{3}})+)(\{sign}\d*)?([eE][-+−]?\d+)?"
    )
    for mark, sign in (("point", "."), ("comma", ","))
}


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    header_line: int
    rows: dict[int, list[str]]  # by line, each as long as the header
    separator: str


def fold(text: str) -> str:
    """What two spellings of one name share."""
    return re.sub(r"[\s_]+", " ", _tidy(text)).casefold()


def read_sheet(path: Path, target: str) -> Sheet:
    """The header is the first line with the target among its cells. Any title above it is skipped."""
    lines = read_lines(path)
    start, separator = _find_header(lines, target, path)
    reader = csv.reader((line + "\n" for line in lines[start:]), delimiter=separator, skipinitialspace=True)
    rows, line = {}, start + 1
    try:
        for cells in reader:
            if any("\n" in cell and separator in cell for cell in cells) and reader.line_num + start == len(lines):
                raise InputError("a quotation mark is never closed", path, line)
            rows[line], line = [_tidy(cell) for cell in cells], start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"is a quotation mark not closed? ({error})", path, line) from None
    header = rows.pop(start + 1)
    rows = {line: cells for line, cells in rows.items() if any(cells) and cells != header}
    for line, cells in rows.items():
        if any(cells[len(header) :]):
            raise InputError(f"the row has {len(cells)} cells, but the header has {len(header)}", path, line)
    padded = {line: (cells + [""] * len(header))[: len(header)] for line, cells in rows.items()}
    return Sheet(header, start + 1, padded, separator)


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def _find_header(lines: list[str], target: str, path: Path) -> tuple[int, str]:
    for number, line in enumerate(lines[:HEADER_WITHIN]):
        for separator in "\t;,|":
            cells = [fold(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            if fold(target) in cells and sum(map(bool, cells)) > 1:
                return number, separator
    raise InputError(
        f"found no header with a column {target!r} in the first {HEADER_WITHIN} lines "
        "(columns are separated by commas, semicolons, tabs or bars)",
        path,
    )


def read_number(text: str, mark: str) -> float | None:
    """A number whose decimal mark is a "point" or a "comma". Its thousands may be grouped."""
    if not _NUMBER[mark].fullmatch(text):
        return None
    return parse_number(text.translate(dict.fromkeys(map(ord, _GROUPING[mark]))))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell proves: 1,5 does, but 1,500 does not."""
    readable = ({mark for mark in _NUMBER if _NUMBER[mark].fullmatch(cell)} for cell in set(cells))
    return {marks.pop() for marks in readable if len(marks) == 1}
