"""The training data as the stand-in sees it: all of it as general experience, and one instance as an explanation."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mrin.evaluation.prediction.cues import Picture, Surroundings
from mrin.levels.level import Object
from mrin.logs.study import Study

InstanceKey = tuple[str, str]  # study, instance


class Experience:
    """Knowing the training data as a whole, the stand-in gains nothing from merely seeing one more level."""

    def __init__(self, studies: Sequence[Study]) -> None:
        self._instances = {
            (study.name, each.id): each for study in studies for each in study.instances if not each.test
        }
        self.keys = list(self._instances)
        levels = {study.name: study.levels for study in studies}
        self._finals = {(name, one.level): levels[name][one.level] for (name, _), one in self._instances.items()}
        self._grids = {key: Surroundings(final.objects, final.area) for key, final in self._finals.items()}
        self._adding: dict[Object, list[InstanceKey]] = {}  # who added each object, placed within the window
        for key, instance in self._instances.items():
            for each in instance.additions:
                self._adding.setdefault(each.shifted(-instance.start), []).append(key)
        self.explanation = lru_cache(256)(self._explanation)
        self.in_general = [
            Picture(*map(self._action, self.keys)),
            Picture(*(self._grids[key].keys(final.objects, 0) for key, final in self._finals.items())),
        ]

    def most_like(self, action: Sequence[Object], start: int) -> InstanceKey | None:
        """The instance whose action has the highest Jaccard similarity to this one, if any shares an addition."""
        shared = Counter(key for each in action for key in self._adding.get(each.shifted(-start), ()))

        def similarity(key: InstanceKey) -> float:
            return shared[key] / (len(action) + len(self._instances[key].additions) - shared[key])

        return max(shared, key=similarity, default=None)

    def _explanation(self, key: InstanceKey | None) -> list[Picture]:
        """What the paper shows a designer: an instance's action and its final level. Both are empty for None."""
        if key is None:
            return [Picture(np.zeros(0, np.int64))] * 2
        instance = self._instances[key]
        level = key[0], instance.level
        return [
            Picture(self._action(key)),
            Picture(self._grids[level].keys(self._finals[level].objects, instance.start)),
        ]

    def _action(self, key: InstanceKey) -> np.ndarray:
        instance = self._instances[key]
        return self._grids[key[0], instance.level].keys(instance.additions, instance.start)
