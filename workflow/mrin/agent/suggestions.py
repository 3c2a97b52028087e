"""The agent's action: its highest-valued legal placements."""

from collections.abc import Collection, Iterator
from itertools import chain, islice, takewhile
from zlib import crc32

import numpy as np
from msgspec import Struct

from mrin.levels.level import Level, Object
from mrin.levels.tensors import object_of
from mrin.settings import Suggestions

_FEW = 200


class Suggestion(Struct):
    object: Object
    q: float


def suggest(
    q: np.ndarray, level: Level, start: int, settings: Suggestions, *, never: Collection[Object] = (), **_: object
) -> list[Suggestion]:
    """Those above the threshold, up to the limit, or else the single best. They fit the level and each other.

    `q` has the value of each placement in the window at `start`.
    """
    legal = _legal_placements(q, level.copy(), start, never)
    best = list(islice(legal, 1))
    good = takewhile(lambda each: each.q > settings.threshold, chain(best, legal))
    return list(islice(good, settings.limit)) or best


def seed_of(state: np.ndarray) -> int:
    """The seed of a turn for which none is given. The same state gets the same turn, and others are independent."""
    return crc32(state.astype(np.uint8).tobytes())


def _legal_placements(q: np.ndarray, level: Level, start: int, never: Collection[Object]) -> Iterator[Suggestion]:
    for output in _ranked(q):
        placed = object_of(output, start)
        if placed not in never and level.add(placed):
            yield Suggestion(placed, float(q[output]))


def _ranked(q: np.ndarray) -> Iterator[int]:
    """The outputs from best to worst, ties by position. Few are ever needed, so the rest are sorted only on demand."""
    bar = np.partition(q, -_FEW)[-_FEW] if len(q) > _FEW else np.inf
    for outputs in np.flatnonzero(q > bar), np.flatnonzero(~(q > bar)):
        yield from outputs[np.argsort(-q[outputs], kind="stable")].tolist()
