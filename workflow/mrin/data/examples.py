"""Instances as an agent sees them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from scipy import sparse

from mrin.game.definition import current_game


@dataclass(frozen=True)
class Examples:
    """Ids are unique within a study."""

    ids: np.ndarray
    studies: np.ndarray
    levels: np.ndarray  # the id of each one's final level
    states: sparse.csr_array  # (n, x × y × sprites)
    targets: sparse.csr_array  # (n, x × y × sprites that the agent can add)
    starts: np.ndarray  # of each window, in its level
    simulated: bool = False  # if any is

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        names = self.ids[rows], self.studies[rows], self.levels[rows]
        return Examples(*names, self.states[rows], self.targets[rows], self.starts[rows], self.simulated)

    @property
    def width(self) -> int:
        return self.targets.shape[1] // prod(current_game().action_shape[1:])

    def outputs(self) -> np.ndarray:
        """The outputs that are ever a target."""
        return np.unique(self.targets.indices)

    def batches(self, size: int = 64) -> Iterator[slice]:
        return (slice(first, min(first + size, len(self))) for first in range(0, len(self), size))

    def dense_states(self) -> np.ndarray:
        return self.states.toarray().reshape(len(self), self.width, *current_game().state_shape[1:])

    def example(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        state, target = (_dense_row(table, index) for table in (self.states, self.targets))
        game = current_game()
        return state.reshape(-1, *game.state_shape[1:]), target.reshape(-1, *game.action_shape[1:])

    def digest(self) -> str:
        digest = hashlib.sha256("\n".join([*self.ids, *self.studies, *self.levels]).encode())
        for table in self.states, self.targets:
            for array in table.indptr, table.indices, table.data:
                digest.update(array.tobytes())
        return digest.hexdigest()


def no_examples(*, simulated: bool = False) -> Examples:
    none, shapes = np.array([], object), (current_game().state_shape, current_game().action_shape)
    states, targets = (sparse.csr_array((0, prod(shape)), dtype=np.float32) for shape in shapes)
    return Examples(none, none, none, states, targets, np.array([], int), simulated)


def joined(parts: Sequence[Examples]) -> Examples:
    parts = [no_examples(), *parts]
    arrays = "ids", "studies", "levels", "starts"
    ids, studies, levels, starts = (np.concatenate([getattr(each, name) for each in parts]) for name in arrays)
    states, targets = (sparse.vstack([getattr(e, name) for e in parts], "csr") for name in ("states", "targets"))
    return Examples(ids, studies, levels, states, targets, starts, any(each.simulated for each in parts))


def _dense_row(table: sparse.csr_array, index: int) -> np.ndarray:
    row = np.zeros(table.shape[1], np.float32)
    entries = slice(table.indptr[index], table.indptr[index + 1])
    row[table.indices[entries]] = table.data[entries]
    return row
