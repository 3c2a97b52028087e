"""Object attribution: which object in a teaching instance's final level contributed most to its score."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from mrin.attribution.method import Queries
from mrin.explain.explanation import ScoredAnswer
from mrin.explain.teachers import Teachers
from mrin.levels.tensors import object_of

if TYPE_CHECKING:  # slow to import
    from scipy.sparse import csr_array

    from mrin.data.examples import Examples


@runtime_checkable
class Splitting(Protocol):
    """A method whose score for an example is a sum over that example's outputs."""

    def split(self, queries: Queries) -> Iterator[tuple[np.ndarray, np.ndarray]]: ...

    def parts(
        self, queries: Queries, direction: np.ndarray, inputs: "csr_array", targets: "csr_array"
    ) -> np.ndarray: ...


def with_objects(
    method: Splitting, queries: Queries, teachers: Teachers, training: "Examples", top_k: int, named: int | None = None
) -> Iterator[tuple[ScoredAnswer, np.ndarray]]:
    """For each query: an answer, and every instance's score. The first `named` supporters have an `object`."""
    for scores, direction in method.split(queries):
        answer = teachers.scored(scores, top_k)
        if best := training[np.argsort(-scores, kind="stable")[: len(answer.instances[:named])]]:
            parts = method.parts(queries, direction, best.states, best.targets)
            for source, own, start in zip(answer.instances[:named], parts, best.starts, strict=True):
                # If no object raises the score, the instance teaches by what its level lacks.
                source.object = object_of(own.argmax(), int(start)) if own.max() > 0 else None
        yield answer, scores
