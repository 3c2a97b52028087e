"""A pattern that is planted in one level, so that the right explanation is known."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mrin.data.examples import Examples
from mrin.errors import InputError
from mrin.game.definition import current_game
from mrin.levels.level import Object, corner
from mrin.levels.stretches import turned

QUERIES = 8
_LENGTH = 4  # objects in the cue, and in the response
_PERIOD = 10  # columns from one planting to the next: a convolution does not learn a pattern that it sees once
_ROWS = 9  # that the patterns and their decoys need
_DECOYS = 3  # other levels that get the same sprites


class Planted(NamedTuple):
    source: np.ndarray  # for each training instance, whether it is of the level that has the pattern
    objects: list[set[Object]]  # for each query: the planted object of that level that it asks about, and its copies
    outputs: np.ndarray  # and the output that stands for it there


def plant(
    training: Examples, queries: Examples, random: np.random.Generator, *, target: float, anywhere: bool
) -> tuple[Examples, Examples, Planted]:
    """One level's states get a row of random sprites in the sky, the cue, and its targets another row below it.

    The rows replace what was in their cells. Other levels get both rows too, far apart. Each query has the cue, and
    asks about one object of the response, given those before it. For an agent that knows a pattern `anywhere`, the rows
    recur along the level, and the queries have them in another place. Else they stand still in the window. In a game
    that scrolls upwards, all this is turned on its side.
    """
    game, (length, breadth) = current_game(), turned(*current_game().state_shape[:2])
    if length < _PERIOD or breadth < _ROWS:
        raise InputError(f"planting a pattern needs a window of at least {_PERIOD} by {_ROWS}")
    details = [channel for channel in range(game.actions) if channel != game.floor.channel] or [0]
    cue, response = random.choice(details, (2, _LENGTH), replace=len(details) < 2 * _LENGTH)
    level = np.unique(training.studies + "/" + training.levels, return_inverse=True)[1]
    sizes = np.bincount(level)
    source, *decoys = sorted(random.permutation(len(sizes)), key=lambda each: sizes[each] < np.median(sizes))
    corners = np.array([turned(*corner(start)) for start in training.starts.tolist()])
    starts = corners[:, 0] if anywhere else np.zeros(len(training), int)
    states, targets = training.states.tolil(), training.targets.tolil()

    shifts = np.arange(-starts.max() // _PERIOD - 4, starts.max() // _PERIOD + 5) * _PERIOD if anywhere else [0]

    def middle(chosen: int) -> int:
        return int(np.median(starts[level == chosen]))

    x, y = random.integers((0, breadth - 4), (length - _LENGTH, breadth)).tolist()
    places = [(source, middle(source) + x, middle(source) + x, y)]
    for decoy in decoys[:_DECOYS]:
        near, far = middle(decoy) + random.integers(length // 4, size=2) + (0, length * 5 // 8)
        near, far = random.permutation([near, far])
        places.append((decoy, near, far, random.integers(max(2, breadth - _ROWS), breadth - 4)))
    for chosen, of_cue, of_response, row in places:
        cues = [of_cue + shift for shift in shifts] if chosen == source else [of_cue]
        responses = [of_response + each for each in shifts if chosen == source or abs(of_response + each - of_cue) > 8]
        # To an agent that builds in order, a row in the same order would teach a part of the pattern.
        order = response[::-1] if anywhere and chosen != source else response
        for at in np.flatnonzero(level == chosen).tolist():
            _put(states, targets, at, _entries(cue, cues - starts[at], row), 1)
            _put(targets, states, at, _entries(order, responses - starts[at], row - 2), target)

    queries = queries[random.permutation(len(queries))[:QUERIES]]
    columns = random.integers(length - _LENGTH, size=len(queries)) if anywhere else np.full(len(queries), x)
    cued, given, asked = queries.states.tolil(), queries.targets.tolil(), np.arange(len(queries)) % _LENGTH
    for query, column in enumerate(columns):
        _put(cued, given, query, _entries(cue, [column], y), 1)
        _put(given, cued, query, _entries(response, [column], y - 2), target)
    bands = set(corners[level == source, 1].tolist())
    objects = [
        {
            Object(game.sprites[response[each]].name, *turned(int(middle(source) + x + each + shift), y - 2 + band))
            for shift in shifts
            for band in bands
        }
        for each in asked
    ]
    outputs = np.ravel_multi_index((*turned(columns + asked, y - 2), response[asked]), game.action_shape)
    return (
        replace(training, states=sparse.csr_array(states), targets=sparse.csr_array(targets)),
        replace(queries, states=sparse.csr_array(cued), targets=sparse.csr_array(given)),
        Planted(level == source, objects, outputs),
    )


def _entries(channels: np.ndarray, firsts: Sequence[int], y: int) -> tuple[np.ndarray, np.ndarray]:
    """The cells and sprites of a row from each of the window's columns `firsts`, as far as they are in it."""
    xs = np.add.outer(np.array(firsts, int), np.arange(len(channels)))
    window = current_game().state_shape[:2]
    (column, row), inside = turned(xs, y), (xs >= 0) & (xs < turned(*window)[0])
    return np.asarray(column * window[1] + row)[inside], np.broadcast_to(channels, xs.shape)[inside]


def _put(
    table: sparse.lil_array, other: sparse.lil_array, at: int, entries: tuple[np.ndarray, np.ndarray], value: float
) -> None:
    """Empty some cells of an instance in both its state and its target, and give one of those the `entries`."""
    (cells, channels), area = entries, prod(current_game().state_shape[:2])
    for each in table, other:
        depth = each.shape[1] // area
        each[at, np.add.outer(cells * depth, np.arange(depth)).ravel()] = 0
    table[at, cells * (table.shape[1] // area) + channels] = value
