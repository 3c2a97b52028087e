"""How far some levels look like the training levels, and how far they are copies of them.

All measures are of the characters that a level's file has.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import jensenshannon

from mrin.game.definition import current_game
from mrin.levels.files import characters_of
from mrin.levels.level import Level
from mrin.levels.passage import passage

PATTERN = 3  # cells on a side
STRETCH = 12  # columns, or rows in a game that scrolls upwards
PLAIN = 3  # a stretch with no more different columns than this, such as a flat floor, is no copy


class Copy(NamedTuple):
    """A stretch that a level shares with a training level. Positions are along the game's axis."""

    length: int
    position: int
    source: str
    source_position: int


class Measured(NamedTuple):
    """One level."""

    patterns: Counter[bytes]  # without the empty one
    density: float  # the share of its cells that are not empty
    variety: float  # the share of the patterns in a stretch that differ, on average, so whatever the level's length
    passable: bool | None  # None if the game does not say how its player jumps
    stretches: int  # that are not plain
    copied: int  # of those
    longest: Copy | None


class Summary(NamedTuple):
    """A set of levels."""

    divergence: float
    copying: float
    passable: float | None


class Corpus:
    """The training levels, by name."""

    def __init__(self, levels: Mapping[str, Level]) -> None:
        game = current_game()
        characters = dict.fromkeys([game.empty, *(tile.character for tile in game.tiles)])
        self._codes = {character: code for code, character in enumerate(characters)}
        self._columns: dict[bytes, int] = {}
        self.levels = levels
        grids = [self._grid(level) for level in levels.values()]
        strips = [(name, each) for name, grid in zip(levels, grids, strict=True) for each in _strips(grid, 1)]
        self._names = [name for name, _ in strips]
        # All their columns end to end, with one that matches nothing before each strip.
        columns = [np.array([-1, *self._numbered(each)], np.int32) for _, each in strips]
        self._all, self._firsts = np.concatenate(columns), np.cumsum([0, *map(len, columns)]) + 1
        self.measured = [_measured(level, grid, 0, 0, None) for level, grid in zip(levels.values(), grids, strict=True)]
        self._patterns = _all_patterns(self.measured)

    def measure(self, level: Level) -> Measured:
        grid, stretches, copied, longest = self._grid(level), 0, 0, None
        for columns in map(self._numbered, _strips(grid, STRETCH)):
            runs = np.zeros(len(self._all), np.int16)  # of equal columns that end at each place
            for end, column in enumerate(columns, 1):
                runs[1:] = (self._all[1:] == column) * (runs[:-1] + 1)
                length = int(runs[at := int(runs.argmax())])
                if end >= STRETCH and len(set(columns[end - STRETCH : end])) > PLAIN:
                    stretches, copied = stretches + 1, copied + (length >= STRETCH)
                if length > (longest.length if longest else 0) and len(set(columns[end - length : end])) > PLAIN:
                    strip = int(np.searchsorted(self._firsts, at, "right")) - 1
                    longest = Copy(length, end - length, self._names[strip], at + 1 - length - int(self._firsts[strip]))
        return _measured(level, grid, stretches, copied, longest)

    def summarise(self, measured: Sequence[Measured]) -> Summary:
        passable = [each.passable for each in measured if each.passable is not None]
        return Summary(
            divergence(_all_patterns(measured), self._patterns),
            sum(each.copied for each in measured) / (sum(each.stretches for each in measured) or 1),
            float(np.mean(passable)) if passable else None,
        )

    def _grid(self, level: Level) -> np.ndarray:
        """(along the axis, across it), with a number for each character, which is 0 for the empty one."""
        rows = [[self._codes.setdefault(cell, len(self._codes)) for cell in row] for row in characters_of(level)]
        return np.swapaxes(np.array(rows[::-1], np.uint16).T, 0, current_game().axis)

    def _numbered(self, grid: np.ndarray) -> list[int]:
        """A number for each column. Empty cells at its top do not count, since levels differ in height."""
        return [self._columns.setdefault(each.tobytes().rstrip(b"\0"), len(self._columns)) for each in grid]


def divergence(ours: Counter[bytes], theirs: Counter[bytes]) -> float:
    """The Jensen–Shannon divergence between two counts, in bits: 0 if they agree, and 1 if they share nothing."""
    kinds = list(ours | theirs)
    return (
        float(jensenshannon(*([each[kind] for kind in kinds] for each in (ours, theirs)), 2) ** 2)
        if ours and theirs
        else 1.0
    )


def _strips(grid: np.ndarray, step: int) -> list[np.ndarray]:
    """A level whole or, in a game that scrolls both ways, in strips that are as high as a stretch is long."""
    if not all(current_game().scrolls) or grid.shape[1] <= STRETCH:
        return [grid]
    return [grid[:, first : first + STRETCH] for first in range(0, grid.shape[1] - STRETCH + 1, step)]


def _all_patterns(measured: Sequence[Measured]) -> Counter[bytes]:
    total: Counter[bytes] = Counter()
    for each in measured:
        total.update(each.patterns)
    return total


def _measured(level: Level, grid: np.ndarray, stretches: int, copied: int, longest: Copy | None) -> Measured:
    jump, patterns, shares = current_game().jump, Counter[bytes](), []
    if min(grid.shape) >= PATTERN:
        windows = sliding_window_view(grid, (PATTERN, PATTERN))
        for first in range(0, len(windows), STRETCH):
            cells = windows[first : first + STRETCH].reshape(-1, PATTERN**2)
            patterns.update(own := cells[cells.any(axis=1)].view(f"V{2 * PATTERN**2}").ravel().tolist())
            shares += [len(set(own)) / len(own)] if own and (not first or first + STRETCH <= len(windows)) else []
    variety, passable = fmean(shares or [0]), passage(level, jump).is_passable if jump else None
    return Measured(patterns, float(np.mean(grid > 0)), variety, passable, stretches, copied, longest)
