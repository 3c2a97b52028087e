"""A study's tensors: dense in their file, sparse in memory."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from mrin.attribution.tracking import row_blocks
from mrin.hdf5 import create_file, open_file, read_texts, text_array
from mrin.levels.sprites import ACTION_CHANNELS, HEIGHT, STATE_CHANNELS
from mrin.levels.tensors import ACTION_SHAPE, STATE_SHAPE, state_tensor, target_tensor
from mrin.logs.study import Study


@dataclass(frozen=True)
class Examples:
    """Instances as the network sees them. Ids are unique within a study."""

    ids: np.ndarray
    studies: np.ndarray
    levels: np.ndarray  # the id of each one's final level
    states: sparse.csr_array  # (n, width × 15 × 34)
    targets: sparse.csr_array  # (n, width × 15 × 32)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.ids[rows], self.studies[rows], self.levels[rows], self.states[rows], self.targets[rows])

    @property
    def width(self) -> int:
        return self.targets.shape[1] // (HEIGHT * ACTION_CHANNELS)

    def outputs(self) -> np.ndarray:
        """The outputs that are ever a target."""
        return np.unique(self.targets.indices)

    def batches(self, size: int = 64) -> Iterator[slice]:
        return (slice(first, min(first + size, len(self))) for first in range(0, len(self), size))

    def dense_states(self) -> np.ndarray:
        return self.states.toarray().reshape(len(self), self.width, HEIGHT, STATE_CHANNELS)

    def example(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        state, target = (_dense_row(table, index) for table in (self.states, self.targets))
        return state.reshape(-1, HEIGHT, STATE_CHANNELS), target.reshape(-1, HEIGHT, ACTION_CHANNELS)

    def digest(self) -> str:
        digest = hashlib.sha256("\n".join([*self.ids, *self.studies, *self.levels]).encode())
        for table in self.states, self.targets:
            for array in table.indptr, table.indices, table.data:
                digest.update(array.tobytes())
        return digest.hexdigest()


def write_tensors(path: Path, study: Study, attributes: Mapping[str, object]) -> None:
    count = len(study.instances)
    with create_file(path) as file:
        file.attrs.update(attributes, study=study.name, simulated=study.simulated)
        file["ids"] = text_array(each.id for each in study.instances)
        file["levels"] = text_array(each.level for each in study.instances)
        file["test"] = np.array([each.test for each in study.instances], bool)
        states, targets = (
            file.create_dataset(name, (count, *shape), kind, maxshape=(None, *shape), chunks=(1, *shape), compression=1)
            for name, shape, kind in (("states", STATE_SHAPE, "u1"), ("targets", ACTION_SHAPE, "f4"))
        )
        for row, each in enumerate(study.instances):
            states[row] = state_tensor(study.state_objects(each), each.start)
            targets[row] = target_tensor(each.additions, each.targets, each.start)


def read_examples(paths: Sequence[Path], *, test: bool) -> Examples:
    """The training or the test instances of some tensor files."""
    names: list[tuple[str, str, str]] = []
    tables = {"states": [_no_rows(STATE_SHAPE)], "targets": [_no_rows(ACTION_SHAPE)]}
    for path in paths:
        with open_file(path) as file:
            wanted, study = file["test"][:] == test, file.attrs["study"]
            every = zip(read_texts(file["ids"]), read_texts(file["levels"]), wanted, strict=True)
            names += [(instance, study, level) for instance, level, chosen in every if chosen]
            for name, parts in tables.items():
                for rows in row_blocks(file[name]):
                    if wanted[rows].any():
                        parts.append(_sparse_rows(file[name][rows][wanted[rows]]))
    ids, studies, levels = np.array(names, object).reshape(-1, 3).T
    return Examples(ids, studies, levels, *(sparse.vstack(parts, format="csr") for parts in tables.values()))


def any_simulated(paths: Sequence[Path]) -> bool:
    """Whether any of some tensor files is of a simulated study."""
    flags = []
    for path in paths:
        with open_file(path) as file:
            flags.append(file.attrs["simulated"])
    return any(flags)


def _no_rows(shape: tuple[int, ...]) -> sparse.csr_array:
    return sparse.csr_array((0, int(np.prod(shape))), dtype=np.float32)


def _sparse_rows(block: np.ndarray) -> sparse.csr_array:
    filled = np.flatnonzero(block != 0)  # many times faster than SciPy's search of a 2-D array
    size = block[0].size
    return sparse.csr_array((block.flat[filled], divmod(filled, size)), (len(block), size), np.float32)


def _dense_row(table: sparse.csr_array, index: int) -> np.ndarray:
    row = np.zeros(table.shape[1], np.float32)
    entries = slice(table.indptr[index], table.indptr[index + 1])
    row[table.indices[entries]] = table.data[entries]
    return row
