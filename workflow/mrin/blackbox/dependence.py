"""Partial dependence and individual conditional expectations (ICE)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Effect, Expectations, Surface
from mrin.blackbox.table.features import Key
from mrin.errors import InputError


def individual_expectations(box: BlackBox, feature: Key, *, grid: Any = 20) -> Expectations:
    """Each row's outputs as one feature runs over a grid.

    Args:
        box: The model and its data.
        feature: A name or a position.
        grid: A list of values, or how many to spread over the data's range. Of categories, all are taken.
    """
    position = box.features.position(feature)
    column, points = box.features[position], _grid_codes(box, position, grid)
    values = np.concatenate(list(_sweep(box, [position], points[:, None])))
    outputs = box.output_names(values.shape[2])
    return Expectations(column.name, outputs, column.decode(points).to_numpy(), values, column.categorical)


def partial_dependence(box: BlackBox, feature: Any, *, grid: Any = 20) -> Any:
    """The mean of the individual expectations: an `Effect`, or for two features a `Surface`.

    Args:
        box: The model and its data.
        feature: A name or a position, or a pair of them.
        grid: As for `individual_expectations`. For two features, one count or a pair of grids.
    """
    positions, grids = one_or_two(box, feature, grid)
    axes = [_grid_codes(box, position, each) for position, each in zip(positions, grids, strict=True)]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    means = [values.mean(axis=1) for values in _sweep(box, positions, points.reshape(-1, len(axes)))]
    return effect_of(box, positions, axes, np.concatenate(means).reshape(*points.shape[:-1], -1), "partial dependence")


def one_or_two(box: BlackBox, feature: Any, option: Any) -> tuple[list[int], list[Any]]:
    """The positions of a feature or a pair, and an option's value for each."""
    positions = box.features.positions(feature)
    if len(positions) not in (1, 2) or len(set(positions)) < len(positions):
        raise InputError("name one feature, or two different ones")
    if len(positions) == 1 or not np.iterable(option):
        return positions, [option] * len(positions)
    if len(options := list(option)) != 2:
        raise InputError("two features need one count for both, or a count or a list for each")
    return positions, options


def effect_of(
    box: BlackBox, positions: list[int], axes: list[np.ndarray], values: np.ndarray, method: str
) -> Effect | Surface:
    """The result for values (points, outputs) or (points, points, outputs) at the codes of `axes`."""
    names, outputs = [box.features.names[j] for j in positions], box.output_names(values.shape[-1])
    grids = [box.features[j].decode(codes).to_numpy() for j, codes in zip(positions, axes, strict=True)]
    kinds = box.features.categorical[positions].tolist()
    if len(positions) == 1:
        return Effect(names[0], outputs, grids[0], values, method, kinds[0])
    return Surface((names[0], names[1]), outputs, (grids[0], grids[1]), values, method, (kinds[0], kinds[1]))


def _grid_codes(box: BlackBox, position: int, grid: Any) -> np.ndarray:
    """The codes of a list of values, or of so many values over the data's range."""
    feature = box.features[position]
    if np.iterable(grid):
        if isinstance(grid, str) or not len(values := list(grid)):
            raise InputError("a grid is a count, or a list of at least one value")
        return feature.encode(pd.Series(values, dtype=object)).astype(float)
    if grid < 2:
        raise InputError("a grid needs at least 2 points")
    distinct = np.unique(box.matrix[:, position])
    distinct = distinct[:-1] if len(distinct) > 1 and np.isnan(distinct[-1]) else distinct
    if feature.categorical:
        return np.roll(distinct, -int(distinct[0] < 0))  # "missing" goes last
    if len(distinct) <= grid:
        return distinct
    points = np.linspace(distinct[0], distinct[-1], grid)
    return np.unique(feature.snap(points.round() if feature.integer else points))


def _sweep(box: BlackBox, positions: list[int], points: np.ndarray) -> Iterator[np.ndarray]:
    """Outputs (points, rows, outputs), for as many points at a time as fill one call of the model."""
    size = max(box.batch_rows // len(box.matrix), 1)
    for some in (points[start : start + size] for start in range(0, len(points), size)):
        copies = np.repeat(box.matrix[None], len(some), axis=0)
        copies[:, :, positions] = some[:, None]
        yield box.predict(copies.reshape(-1, copies.shape[2])).reshape(*copies.shape[:2], -1)
