"""The `influence` method for the agent: its file, and its scores for chosen outputs."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
from scipy import sparse

from mrin.attribution.ridge import RidgeInfluence
from mrin.hdf5 import create_file, open_file


def save_influence(path: Path, influence: RidgeInfluence, **attributes: object) -> None:
    with create_file(path) as file:
        file.attrs.update(attributes)
        for field in fields(influence):
            file[field.name] = getattr(influence, field.name)


def load_influence(path: Path) -> RidgeInfluence:
    with open_file(path) as file:
        return RidgeInfluence(**{field.name: file[field.name][()] for field in fields(RidgeInfluence)})


def influence_scores(influence: RidgeInfluence, features: np.ndarray, outputs: Sequence[Sequence[int]]) -> np.ndarray:
    """(queries, instances): each instance's effect on the total Q of each query's chosen outputs.

    `features` has a row per query, or one row for them all.
    """
    return influence.scores(features, sparse.csr_array(chosen_outputs(outputs, features.shape[1]), dtype=np.float32))


def chosen_outputs(outputs: Sequence[Sequence[int]], size: int) -> np.ndarray:
    """(queries, size): which outputs each query asks about."""
    chosen = np.zeros((len(outputs), size), bool)
    for row, columns in zip(chosen, outputs, strict=True):
        row[list(columns)] = True
    return chosen
