"""A user's array or DataFrame as a matrix of floats, and back. A category is stored as its position."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mrin.errors import InputError

Key = str | int  # a feature's name or position


@dataclass(frozen=True)
class Feature:
    name: str
    dtype: Any
    integer: bool = False
    categories: pd.Index | None = None
    ordered: bool = False

    def encode(self, column: pd.Series) -> np.ndarray:
        if column.isna().any():
            raise InputError(f"feature {self.name!r} has missing values; fill them or drop their rows")
        if self.categories is not None:
            codes = self.categories.get_indexer(pd.Index(column.to_numpy()))
            if (codes < 0).any():
                raise InputError(f"feature {self.name!r} has no category {column.iloc[codes.argmin()]!r}")
            return codes
        values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float)
        if not np.isfinite(values).all():
            raise InputError(f"feature {self.name!r} must hold finite numbers")
        if self.integer and (values % 1).any():
            raise InputError(f"feature {self.name!r} must hold whole numbers")
        return values

    def decode(self, values: np.ndarray) -> np.ndarray:
        if self.categories is not None:
            return self.categories.to_numpy()[values.astype(int)]
        return values.astype(int) if self.integer else values


class Features(Sequence[Feature]):
    """A table's columns. Their types follow their dtypes, unless `categorical` or `integer` names them."""

    def __init__(
        self,
        data: Any,
        *,
        names: Sequence[str] | None = None,
        categorical: Collection[Key] = (),
        integer: Collection[Key] = (),
    ) -> None:
        frame = _as_frame(data)
        self._labels = data.columns if isinstance(data, pd.DataFrame) else None
        self._array_dtype = None if isinstance(data, pd.DataFrame) else np.asarray(data).dtype
        if names is None:
            names = [f"x{j}" for j in frame.columns] if self._labels is None else list(self._labels)
        self.names = tuple(map(str, names))
        if len(self.names) != frame.shape[1] or len(set(self.names)) != frame.shape[1]:
            raise InputError(f"each of the {frame.shape[1]} features needs a name of its own")
        categories, integers = self.mask(categorical), self.mask(integer)
        self._features = [
            _describe(name, frame.iloc[:, j], categorical=categories[j], integer=integers[j])
            for j, name in enumerate(self.names)
        ]
        self.categorical = np.array([feature.categories is not None for feature in self])
        self.integer = np.array([feature.integer for feature in self])

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, position: Any) -> Any:
        return self._features[position]

    def position(self, key: Key) -> int:
        if isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key)
        if key not in self.names:
            raise InputError(f"there is no feature {key!r}; the features are {', '.join(self.names)}")
        return self.names.index(key)

    def mask(self, keys: Collection[Key] | Key) -> np.ndarray:
        keys = [keys] if isinstance(keys, str | int) else keys
        return np.isin(np.arange(len(self)), [self.position(key) for key in keys])

    def encode(self, data: Any) -> np.ndarray:
        """A table, or one row, as a matrix (rows, features)."""
        if isinstance(data, pd.Series):
            data = data.to_frame().T
        frame = _as_frame([data] if np.ndim(data) == 1 else data)
        if isinstance(data, pd.DataFrame) and self._labels is not None:
            if absent := [str(label) for label in self._labels if label not in frame.columns]:
                raise InputError(f"the rows lack these features: {', '.join(absent)}")
            frame = frame[self._labels]
        if frame.shape[1] != len(self):
            raise InputError(f"the rows have {frame.shape[1]} features, but the data has {len(self)}")
        columns = [feature.encode(frame.iloc[:, j]) for j, feature in enumerate(self)]
        return np.column_stack(columns).astype(float, copy=False)

    def decode(self, matrix: np.ndarray) -> Any:
        """A new table of the kind that the model was given: same container, labels and dtypes."""
        if self._labels is not None:
            columns = [pd.Series(f.decode(matrix[:, j]), dtype=f.dtype) for j, f in enumerate(self)]
            return pd.DataFrame(dict(enumerate(columns))).set_axis(self._labels, axis=1)
        table = matrix.astype(self._array_dtype)
        for j in np.flatnonzero(self.categorical):
            table[:, j] = self[j].decode(matrix[:, j])
        return table


def _as_frame(data: Any) -> pd.DataFrame:
    shape = np.shape(data)
    if len(shape) != 2 or 0 in shape:
        raise InputError(f"the data must be a table of rows and features, but its shape is {shape}")
    return data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, copy=False).infer_objects()


def _describe(name: str, column: pd.Series, *, categorical: bool, integer: bool) -> Feature:
    if categorical or column.dtype.kind not in "iuf":
        found = pd.Categorical(column).remove_unused_categories()
        return Feature(name, column.dtype, categories=found.categories, ordered=bool(found.ordered))
    return Feature(name, column.dtype, integer=bool(integer) or column.dtype.kind in "iu")
