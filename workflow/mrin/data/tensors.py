"""A study's instances as tensors: dense in their file, sparse in memory."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from mrin.data.examples import Examples, joined, no_examples
from mrin.errors import InputError
from mrin.game.definition import current_game
from mrin.hdf5 import create_file, open_file, read_texts, row_blocks, text_array
from mrin.levels.tensors import state_tensor, target_tensor
from mrin.logs.instances import Instance
from mrin.logs.study import Study

_BLOCK = 128  # instances that are dense at a time


def write_tensors(path: Path, study: Study, attributes: Mapping[str, object], *, hindsight: bool = False) -> None:
    """With `hindsight`, the targets are what the final level holds and the state lacks, in place of the rewards."""
    count, game = len(study.instances), current_game()
    with create_file(path) as file:
        file.attrs.update(attributes, hindsight=hindsight, study=study.name, simulated=study.simulated)
        file["ids"] = text_array(each.id for each in study.instances)
        file["levels"] = text_array(each.level for each in study.instances)
        file["starts"] = np.array([each.start for each in study.instances], int)
        file["test"] = np.array([each.test for each in study.instances], bool)
        states, targets = (
            file.create_dataset(name, (count, *shape), kind, maxshape=(None, *shape), chunks=(1, *shape), compression=1)
            for name, shape, kind in (("states", game.state_shape, "u1"), ("targets", game.action_shape, "f4"))
        )
        for row, each in enumerate(study.instances):
            states[row], targets[row] = _tensors(study, each, hindsight)


def read_examples(paths: Sequence[Path], *, test: bool) -> Examples:
    """The training or the test instances of some tensor files."""
    parts = []
    for path in paths:
        with open_file(path) as file:
            wanted, study = file["test"][:] == test, file.attrs["study"]
            ids, levels = (np.array(read_texts(file[name]), object) for name in ("ids", "levels"))
            starts = file["starts"][:] if "starts" in file else np.zeros(len(ids), int)  # format 1 has no use for them
            for rows in row_blocks(file["targets"]):
                if (chosen := wanted[rows]).any():
                    dense = file["states"][rows][chosen], file["targets"][rows][chosen]
                    parts.append(_sparse(study, ids[rows][chosen], levels[rows][chosen], starts[rows][chosen], *dense))
            parts.append(no_examples(simulated=bool(file.attrs["simulated"] and wanted.any())))
    return joined(parts)


def check_targets(paths: Sequence[Path], *, hindsight: bool) -> None:
    """Refuse tensor files that were made for the other kind of agent."""
    for path in paths:
        with open_file(path) as file:
            if file.attrs.get("hindsight", False) != hindsight:  # format 1 has only rewards
                raise InputError(
                    f"its targets are for the {'paper' if hindsight else 'local'} agent, not this one", path
                )


def examples_of(study: Study, instances: Sequence[Instance], *, hindsight: bool = False) -> Examples:
    """Some of a study's instances, as `write_tensors` would store them."""
    parts = [no_examples(simulated=study.simulated and bool(instances))]
    for first in range(0, len(instances), _BLOCK):
        block = instances[first : first + _BLOCK]
        ids, levels = np.array([(each.id, each.level) for each in block], object).T
        states, targets = map(np.stack, zip(*(_tensors(study, each, hindsight) for each in block), strict=True))
        parts.append(_sparse(study.name, ids, levels, np.array([each.start for each in block]), states, targets))
    return joined(parts)


def _tensors(study: Study, instance: Instance, hindsight: bool) -> tuple[np.ndarray, np.ndarray]:
    state = state_tensor(study.state_objects(instance), instance.start)
    if not hindsight:
        return state, target_tensor(instance.additions, instance.targets, instance.start)
    final = state_tensor(study.levels[instance.level].objects, instance.start)
    return state, (final > state)[..., : current_game().actions].astype(np.float32)


def _sparse(study: str, ids: np.ndarray, levels: np.ndarray, starts: np.ndarray, *dense: np.ndarray) -> Examples:
    states, targets = map(_sparse_rows, dense)
    return Examples(ids, np.full(len(ids), study, object), levels, states, targets, starts)


def _sparse_rows(block: np.ndarray) -> sparse.csr_array:
    filled = np.flatnonzero(block != 0)  # many times faster than SciPy's search of a 2-D array
    size = block[0].size
    return sparse.csr_array((block.flat[filled], divmod(filled, size)), (len(block), size), np.float32)
