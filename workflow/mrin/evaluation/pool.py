"""The training levels that an answer is drawn from: at random, or by one of the two controls."""

from collections import Counter
from collections.abc import Iterable, Sequence
from random import Random

import numpy as np
from scipy import sparse

from mrin.attribution.controls import jaccard
from mrin.data.examples import Examples
from mrin.levels.overlap import Patches, patches
from mrin.logs.study import Study

LevelKey = tuple[str, str]  # study, level


class Pool:
    """The final level of every training instance, as patches."""

    def __init__(self, studies: Sequence[Study], patch_size: int) -> None:
        self.patches: dict[LevelKey, Patches] = {}
        for study in studies:
            for level in dict.fromkeys(each.level for each in study.instances if not each.test):
                final = study.levels[level]
                self.patches[study.name, level] = patches(final.objects, final.area, size=patch_size)
        self._keys = list(self.patches)
        self.positions = {key: at for at, key in enumerate(self._keys)}
        self._rows: dict[bytes, int] = {}  # of each patch in `_copies`
        rows = [self._rows.setdefault(patch, len(self._rows)) for level in self.patches.values() for patch in level]
        columns = [at for at, level in enumerate(self.patches.values()) for _ in level]
        copies = [count for level in self.patches.values() for count in level.values()]
        self._copies = sparse.csr_array((copies, (rows, columns)), (len(self._rows), len(self._keys)))

    def overlaps(self, action: Patches) -> np.ndarray:
        """An action's local overlap ratio with every level, in the order of `positions`."""
        known = [patch for patch in action if patch in self._rows]
        found = self._copies[np.array([self._rows[patch] for patch in known], int)]
        wanted = np.repeat([action[patch] for patch in known], np.diff(found.indptr))
        return np.bincount(found.indices, np.minimum(found.data, wanted), len(self._keys)) / action.total()

    def draw(self, count: int, seed: str) -> list[LevelKey]:
        """Distinct levels, or all if there are fewer."""
        return Random(seed).sample(self._keys, min(count, len(self._keys)))

    def best(self, actions: Iterable[Patches], count: int) -> list[LevelKey]:
        """The levels with the highest mean overlap ratio over some actions.

        An action's k-th copy of a patch is matched by any level that has k, so the sum splits up by patch.
        """
        worth: dict[bytes, Counter[int]] = {}
        for action in actions:
            share = 1 / action.total()
            for patch, copies in action.items():
                worth.setdefault(patch, Counter())[copies] += share  # type: ignore[assignment]

        def total(key: LevelKey) -> float:
            level = self.patches[key]
            shared = (patch for patch in level if patch in worth)
            return sum(min(level[patch], n) * share for patch in shared for n, share in worth[patch].items())

        return sorted(self._keys, key=total, reverse=True)[:count]


def nearest_levels(queries: Examples, training: Examples, count: int) -> dict[str, list[LevelKey]]:
    """For each query's id, the distinct levels of the nearest training states."""
    keys = list(zip(training.studies, training.levels, strict=True))
    nearest = {}
    for batch in queries.batches():
        similarities = jaccard(queries.states[batch], training.states)
        for instance, similarity in zip(queries.ids[batch], similarities, strict=True):
            found: list[LevelKey] = []
            while len(found) < count and similarity.max() >= 0:
                index = int(similarity.argmax())
                similarity[index] = -1
                found += [keys[index]] * (keys[index] not in found)
            nearest[instance] = found
    return nearest
