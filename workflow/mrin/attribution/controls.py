"""Methods that ignore the model. One that does no better than these has shown nothing."""

from dataclasses import dataclass
from typing import Any, Self
from zlib import crc32

import numpy as np
from scipy import sparse

from mrin.attribution.method import Method, Queries, Subject
from mrin.errors import InputError


@dataclass(frozen=True)
class NearestInput(Method):
    """The Jaccard similarity of inputs that are 0 or 1. The fields say where the examples' inputs are 1."""

    indices: np.ndarray
    starts: np.ndarray

    @classmethod
    def fit(cls, subject: Subject, **options: Any) -> Self:
        inputs = subject.inputs()
        if not np.isin(inputs.data, (0, 1)).all():
            raise InputError("nearest_state compares inputs that are 0 or 1, and these are not")
        return cls(inputs.indices, inputs.indptr)

    def scores(self, queries: Queries) -> np.ndarray:
        asked, ones = sparse.csr_array(queries.inputs(), dtype=np.float32), np.ones(len(self.indices), np.float32)
        similarity = jaccard(asked, sparse.csr_array((ones, self.indices, self.starts), (self._count, asked.shape[1])))
        return np.broadcast_to(similarity, (len(queries.chosen), self._count))

    @property
    def _count(self) -> int:
        return len(self.starts) - 1


@dataclass(frozen=True)
class RandomScores(Method):
    examples: int
    seed: int

    @classmethod
    def fit(cls, subject: Subject, **options: Any) -> Self:
        return cls(subject.targets().shape[0], subject.seed)

    def scores(self, queries: Queries) -> np.ndarray:
        return np.random.default_rng([self.seed, crc32(b"control")]).random((len(queries.chosen), self.examples))


def jaccard(first: sparse.csr_array, second: sparse.csr_array) -> np.ndarray:
    """The similarity of each row of `first` to each row of `second`, as sets."""
    shared = (first @ second.T).toarray()
    sizes = np.add.outer(first.sum(axis=1), second.sum(axis=1))
    return shared / np.maximum(sizes - shared, 1)
