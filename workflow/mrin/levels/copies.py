"""Which level files hold one level: in another notation, cropped, or with a few changes.

Notations differ in their sprites, but agree on which cells are solid. So levels are compared by their edges, the
cells that are solid on just one side of a column's border. A plain floor has none.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from mrin.game.definition import current_game
from mrin.levels.files import mario_tiles, read_level
from mrin.levels.level import Object
from mrin.mario.notations import SOLID_TILES

# Of the edges of either level along the narrower, the share that both have. The Framework's version of Super Mario
# Bros. 1-3 shares 0.79 with the corpus's, and unrelated levels of that game share less than 0.2.
ALIKE = 0.6  # the share of their edges that two copies have in common, lined up along the narrower
MIN_EDGES = 20  # that they share: a flight of stairs has up to 16, and is in most levels
_RUN = 6  # columns by which two levels are lined up
_RUNS_TRIED, _PLACES_TRIED = 12, 8  # a level's rarest runs, and other levels with each; so time grows with the files
_IS_SOLID = np.isin(np.arange(128), list(SOLID_TILES.encode()))
_IN_THE_CORPUS = {
    **dict.fromkeys(["Stair", "Treetop"], "Ground"),
    **dict.fromkeys(["Koopa", "Koopa 2", "Hard Shell"], "Goomba"),
    **dict.fromkeys(["Mario", "Flag", "Bark"], ""),
}


class Outline:
    """A level file's solid cells. They are many times as quick to read as its objects."""

    def __init__(self, path: Path) -> None:
        self.path = path
        solid = _solid_cells(path)
        # A number for each column, which is 0 if it is empty. A grid may be wider than its level.
        self.columns = np.trim_zeros(solid @ 3 ** np.arange(solid.shape[1]), "b")  # overflow does no harm
        self.edges = np.diff(solid[: len(self.columns)], axis=0)
        self.is_telling = np.count_nonzero(self.edges) >= MIN_EDGES

    @cached_property
    def objects(self) -> frozenset[Object]:
        return frozenset(read_level(self.path))

    def is_empty(self) -> bool:
        return not (len(self.columns) or self.objects)


def originals(outlines: Sequence[Outline]) -> list[int]:
    """For each level, the index of the first that has the very same objects."""
    first = list(range(len(outlines)))
    for group in _with_equal_outlines(outlines):
        seen: dict[frozenset[Object], int] = {}
        for index in group:
            first[index] = seen.setdefault(outlines[index].objects, index)
    return first


def copies(outlines: Sequence[Outline]) -> Iterator[tuple[int, int]]:
    """Pairs of indices of levels that are one level. Among many copies, it gives enough pairs to join them all."""
    repeats = set()
    for group in _with_equal_outlines(outlines):
        seen: dict[frozenset[Object] | None, int] = {}
        for index in group:
            telling = outlines[index].is_telling
            if (first := seen.setdefault(None if telling else _as_in_the_corpus(outlines[index]), index)) != index:
                repeats.add(index)
                yield first, index
    rich = [i for i, each in enumerate(outlines) if i not in repeats and each.is_telling]
    for one, other, shift in _lined_up([outlines[index].columns for index in rich]):
        if _are_alike(outlines[rich[one]], outlines[rich[other]], shift):
            yield rich[one], rich[other]


def _solid_cells(path: Path) -> np.ndarray:
    """(columns, rows). In a game that scrolls upwards, rows take the place of columns here and below."""
    game = current_game()
    if rows := mario_tiles(path):
        return (
            _IS_SOLID[np.frombuffer("".join(rows[: game.grid.height]).encode(), np.uint8)].reshape(-1, len(rows[0])).T
        )
    level = read_level(path)
    solid = np.zeros((level.width, level.height), bool)
    firm = {game.floor.name, *(tile.name for tile in game.tiles if tile.solid or tile.platform)}
    for name, x, y in level:
        if name in firm:
            solid[x : x + game.by_name[name].width, y : y + game.by_name[name].height] = True
    return solid.T if game.axis else solid


def _with_equal_outlines(outlines: Sequence[Outline]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, each in enumerate(outlines):
        if not each.is_empty():
            groups[each.columns.tobytes()].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _as_in_the_corpus(outline: Outline) -> frozenset[Object]:
    """Its objects, without the differences that only some notations can show."""
    if not current_game().is_mario:
        return outline.objects
    return frozenset(Object(kind, x, y) for name, x, y in outline.objects if (kind := _IN_THE_CORPUS.get(name, name)))


def _lined_up(levels: Sequence[np.ndarray]) -> Iterator[tuple[int, int, int]]:
    """Two levels that share a rare run of columns, and how much further right it lies in the second."""
    if len(levels) < 2:
        return
    runs, holders, places = np.concatenate([_runs(columns, index) for index, columns in enumerate(levels)], axis=1)
    order = np.argsort(runs, kind="stable")
    holders, places = holders[order], places[order]
    _, starts, counts = np.unique(runs[order], return_index=True, return_counts=True)
    first, count = np.repeat(starts, counts), np.repeat(counts, counts)  # of each entry's run
    shared = np.flatnonzero(count > 1)
    shared = shared[np.lexsort((count[shared], holders[shared]))]
    rank = np.arange(len(shared)) - np.searchsorted(holders[shared], holders[shared])
    own = shared[rank < _RUNS_TRIED]
    for step in range(1, _PLACES_TRIED + 1):
        own = own[count[own] > step]
        others = first[own] + (own - first[own] + step) % count[own]
        yield from set(
            zip(*(e.tolist() for e in (holders[own], holders[others], places[others] - places[own])), strict=True)
        )


def _runs(columns: np.ndarray, index: int) -> np.ndarray:
    """(3, runs): a hash of each distinct run of columns, the level's `index`, and the run's first column."""
    hashes = np.convolve(columns, 1_000_000_007 ** np.arange(_RUN), "valid")  # overflow does no harm
    distinct, places = np.unique(hashes, return_index=True)
    return np.stack([distinct, np.full(len(places), index), places])


def _are_alike(one: Outline, other: Outline, shift: int) -> bool:
    """`shift` is the column of `other` at which `one` begins."""
    if len(one.columns) > len(other.columns):
        one, other, shift = other, one, -shift
    first, rows = max(0, -shift), min(one.edges.shape[1], other.edges.shape[1])
    theirs = other.edges[max(0, shift) : max(0, shift + len(one.edges))]
    shared = np.count_nonzero(one.edges[first : first + len(theirs), :rows] & theirs[:, :rows])
    return bool(shared >= max(MIN_EDGES, ALIKE * (np.count_nonzero(one.edges) + np.count_nonzero(theirs) - shared)))
