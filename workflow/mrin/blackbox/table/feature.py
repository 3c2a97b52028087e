"""What every kind of feature offers."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd


class Feature(ABC):
    """One axis of the matrix. A value's place on that axis is its code."""

    categorical = False  # codes are positions, and −1 is missing; otherwise they are amounts, and NaN is missing
    ordered = False  # the categories have an order
    integer = False  # the methods keep to whole codes
    plain = False  # each code is the value itself

    def __init__(self, name: str, columns: tuple[int, ...]) -> None:
        self.name, self.columns = name, columns

    @abstractmethod
    def encode(self, values: pd.Series) -> np.ndarray:
        """The codes of values as a user names them."""

    @abstractmethod
    def decode(self, codes: np.ndarray) -> pd.Series:
        """The values as results show them."""

    @abstractmethod
    def write(self, codes: np.ndarray) -> list[pd.Series]:
        """The feature's columns as the model gets them: in the data's dtype, unless a value does not fit it."""

    def read(self, table: pd.DataFrame) -> np.ndarray:
        """The codes of a table that has the data's columns."""
        return self.encode(table.iloc[:, self.columns[0]])

    def snap(self, codes: np.ndarray) -> np.ndarray:
        """The codes of what the model really gets for these."""
        return codes


def with_missing_like(column: pd.Series, values: pd.Series) -> pd.Series:
    """Values as objects, missing in the column's own way: scikit-learn tells None from NaN."""
    objects = values.to_numpy(dtype=object, copy=True)
    objects[values.isna().to_numpy()] = next(iter(column[column.isna()]), np.nan)
    return pd.Series(objects, dtype=object)
