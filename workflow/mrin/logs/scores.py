"""The scores file: which of their two partners each participant would use again."""

import re
from collections.abc import Collection
from itertools import product
from pathlib import Path

from mrin.errors import InputError
from mrin.files import parse_number, read_lines, split_cells
from mrin.logs.folder import fold


def read_scores(path: Path, participants: Collection[str]) -> dict[str, float]:
    """Round 1's score for each of the participants that the file has one for."""
    lines = read_lines(path)
    header, separator, names = _find_header(lines, path)
    column = names.index("firstreuse")
    known: dict[str, list[str]] = {}
    for participant in participants:
        known.setdefault(_loose(participant), []).append(participant)

    scores: dict[str, float] = {}
    for number, line in enumerate(lines[header:], header + 1):
        cells = split_cells(line, separator)
        if not any(cells) or _loose(cells[0]) not in known:
            continue
        try:
            participant, *others = known[_loose(cells[0])]
            if others:
                raise ValueError(f"id {cells[0]} could be participant {participant} or {others[0]}")
            if len(cells) <= column or any(cells[len(names) :]):
                raise ValueError(f"the row has {len(cells)} cells, and the header has {len(names)}")
            if cells[column]:
                score = _parse_score(cells[column])
                if scores.setdefault(participant, score) != score:
                    raise ValueError(f"participant {participant} has another score further up")
        except ValueError as error:
            raise InputError(str(error), path, number) from None
    if participants and not scores:
        raise InputError(f"no row has a score for any of the study's participants, such as {min(participants)}", path)
    return scores


def round_score(first: float, round_name: str) -> float:
    """Round 2 gets the negation of round 1's score. Round `2b` is a round 2."""
    return {"1": first, "2": -first}.get(re.split(r"\D", round_name)[0].lstrip("0"), 0.0)


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """Its line, the separator that splits it, and its names without case or spacing."""
    for (number, line), separator in product(enumerate(lines, 1), ",;\t"):
        names = [re.sub(r"[\s_-]", "", cell.casefold()) for cell in split_cells(line, separator)]
        if "firstreuse" in names[1:]:
            return number, separator, names
    raise InputError("no header has the id first and a First_Reuse column", path)


def _parse_score(text: str) -> float:
    try:
        score = parse_number(text)
    except ValueError:
        score = 0.0
    if score not in (1, -1):
        raise ValueError(f"First_Reuse must be 1 or -1, not {text!r}")
    return score


def _loose(participant: str) -> str:
    """An id as a spreadsheet leaves it: 0215 may have become 215 or 215.0."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", participant)
    return number[1] if number else fold(participant)
