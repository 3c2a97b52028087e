"""Finding the one-hot groups that `get_dummies` and `OneHotEncoder` make."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from os.path import commonprefix

import numpy as np
import pandas as pd

from mrin.blackbox.table.categories import is_binary

# Columns whose first category was dropped look like flags that never overlap. They are a group if independent
# flags would have overlapped this often: a common prefix is some evidence, and being neighbours is less.
OVERLAPS_IF_NAMED, OVERLAPS_IF_UNNAMED = 2, 8
ROWS_IF_UNNAMED = 8  # in fewer, neighbours may have exactly one 1 in each row by chance
SEPARATORS = "_=:.-"
_SEPARATOR = re.compile(rf"[{SEPARATORS}]+ *")


def find_groups(table: pd.DataFrame, names: Sequence[str]) -> dict[str, list[int]]:
    """Each group's name, and the positions of its columns."""
    free = {j: table.iloc[:, j].to_numpy(bool) for j in range(len(names)) if is_binary(table.iloc[:, j])}
    groups: dict[str, list[int]] = {}
    for complete in True, False:  # complete groups first, so that none loses a column to a chance match
        for columns in chain(_by_prefix(free, names, complete), _by_place(free, complete)):
            name = _prefix(columns, names).rstrip(SEPARATORS + " ")
            taken = not name or name in names or name in groups
            groups[f"{names[columns[0]]}…{names[columns[-1]]}" if taken else name] = columns
            for j in columns:
                del free[j]
    return groups


def category_names(columns: Sequence[int], names: Sequence[str]) -> list[str]:
    """The names of a group's columns, without what they all begin with."""
    start = len(_prefix(columns, names))
    return [names[j][start:] or names[j] for j in columns]


def _prefix(columns: Sequence[int], names: Sequence[str]) -> str:
    shared = commonprefix([names[j] for j in columns])  # noqa: RUF071 (these are no paths)
    return shared[: max((mark.end() for mark in _SEPARATOR.finditer(shared)), default=0)]


def _by_prefix(free: dict[int, np.ndarray], names: Sequence[str], complete: bool) -> Iterator[list[int]]:
    members: dict[str, list[int]] = {}
    for j in free:
        for mark in _SEPARATOR.finditer(names[j]):
            members.setdefault(names[j][: mark.end()], []).append(j)
    for prefix in sorted(members, key=len):
        columns = [j for j in members[prefix] if j in free]
        ones = np.array([free[j] for j in columns])
        if len(columns) < 2 or ones.sum(axis=0).max() > 1:
            continue
        if _complete(ones) if complete else _would_overlap(ones, OVERLAPS_IF_NAMED):
            yield columns


def _by_place(free: dict[int, np.ndarray], complete: bool) -> Iterator[list[int]]:
    for start in list(free):
        columns = _exclusive_run(free, start)
        ones = np.array([free[j] for j in columns])
        if len(columns) < 2 or np.count_nonzero(ones.any(axis=1)) < 2:
            continue
        if (
            (_complete(ones) and ones.shape[1] >= ROWS_IF_UNNAMED)
            if complete
            else _would_overlap(ones, OVERLAPS_IF_UNNAMED)
        ):
            yield columns


def _exclusive_run(free: dict[int, np.ndarray], start: int) -> list[int]:
    end, covered = start, np.array(False)
    while end in free and not (covered & free[end]).any():
        end, covered = end + 1, covered | free[end]
    return list(range(start, end))


def _complete(ones: np.ndarray) -> bool:
    return bool(ones.any(axis=0).all())


def _would_overlap(ones: np.ndarray, times: int) -> bool:
    """Whether independent flags (columns, rows) would be expected to share a row that often."""
    counts = ones.sum(axis=1).astype(float)
    return bool((counts.sum() ** 2 - counts @ counts) / 2 / ones.shape[1] >= times)
