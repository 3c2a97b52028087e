"""The scores file: which of their two partners each participant would use again."""

import re
from collections.abc import Collection
from pathlib import Path

from mrin.errors import InputError
from mrin.sheets import column_key, find_sheet
from mrin.text import fold, parse_number


def read_scores(path: Path, participants: Collection[str]) -> dict[str, float]:
    """Round 1's score for each of the participants that the file has one for."""
    sheet = find_sheet(path, _is_header)
    if sheet is None:
        raise InputError(
            "no header has a First_Reuse column and an id column, which must be first or be named id", path
        )
    names = _names(sheet.header)
    column = names.index("firstreuse")
    id_column = names.index("id") if "id" in names else 0  # R and pandas put row numbers first
    known: dict[str, list[str]] = {}
    for participant in participants:
        known.setdefault(_loose(participant), []).append(participant)

    scores: dict[str, float] = {}
    for number, cells in sheet.rows.items():
        if len(cells) <= id_column or _loose(cells[id_column]) not in known:
            continue
        try:
            participant, *others = known[_loose(cells[id_column])]
            if others:
                raise ValueError(f"id {cells[id_column]} could be participant {participant} or {others[0]}")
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


def _is_header(cells: list[str]) -> bool:
    names = _names(cells)
    return "firstreuse" in (names if "id" in names else names[1:])


def _names(header: list[str]) -> list[str]:
    return [re.sub("[ -]", "", column_key(cell)) for cell in header]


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
    number = re.fullmatch(r"(\d+)(?:[.,]0+)?", participant)
    return (number[1].lstrip("0") or "0") if number else fold(participant)
