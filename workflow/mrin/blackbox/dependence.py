"""Partial dependence and individual conditional expectations (ICE), by scikit-learn."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import inspection

from mrin.blackbox.adapter import Adapter
from mrin.blackbox.features import Feature, Key
from mrin.blackbox.model import BlackBox
from mrin.blackbox.results import Effect, Expectations
from mrin.errors import InputError


def individual_expectations(box: BlackBox, feature: Key, *, grid: Any = 20) -> Expectations:
    """Each row's outputs as one feature runs over a grid: a list of values, or how many to take."""
    position = box.features.position(feature)
    column = box.features[position]
    if np.ndim(grid):
        points = column.encode(pd.Series(list(grid))).astype(float)
    else:
        points = _spread(box.matrix[:, position], column, grid)
    found = inspection.partial_dependence(
        Adapter(box), box.matrix, [position], custom_values={position: points}, kind="individual"
    )
    values = found["individual"].T
    return Expectations(column.name, box.output_names(values.shape[2]), column.decode(points), values)


def partial_dependence(box: BlackBox, feature: Key, *, grid: Any = 20) -> Effect:
    """The mean of the individual expectations."""
    return individual_expectations(box, feature, grid=grid).average()


def _spread(values: np.ndarray, feature: Feature, count: int) -> np.ndarray:
    if count < 2:
        raise InputError("a grid needs at least 2 points")
    distinct = np.unique(values)
    if feature.categories is not None or len(distinct) <= count:
        return distinct
    points = np.linspace(distinct[0], distinct[-1], count)
    return np.unique(points.round()) if feature.integer else points
