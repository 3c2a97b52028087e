"""Features that hold categories, in one column or as a one-hot group of columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mrin.blackbox.table.feature import Feature, with_missing_like
from mrin.errors import InputError

NO_COLUMN = "(none)"


class Category(Feature):
    """The data's categories have the first codes. One that a row or a grid brings later gets the next."""

    categorical = True

    def __init__(self, name: str, position: int, column: pd.Series) -> None:
        super().__init__(name, (position,))
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        try:
            found = pd.Categorical(column).remove_unused_categories()
        except TypeError:
            raise InputError(f"feature {name!r} holds values that cannot be categories, such as lists") from None
        self.ordered = bool(found.ordered) or pd.api.types.infer_dtype(column) in ("time", "interval")
        codes, firsts = np.unique(found.codes, return_index=True)
        # The data's own values, in its own dtype. A missing one goes last, where −1 finds it.
        self._own = column.iloc[np.roll(firsts, -int(codes[0] < 0))].reset_index(drop=True)
        self._codes = {value: code for code, value in enumerate(self._own.dropna())}
        self._seen = len(self._codes)

    def encode(self, values: pd.Series) -> np.ndarray:
        places, distinct = pd.factorize(values)
        dtype = self._own.dtype
        if getattr(dtype, "ordered", False) and (strange := [v for v in distinct if v not in dtype.categories]):
            raise InputError(f"feature {self.name!r} has no category {strange[0]!r}")
        return np.array([*(self._codes.setdefault(value, len(self._codes)) for value in distinct), -1])[places]

    def decode(self, codes: np.ndarray) -> pd.Series:
        values = np.fromiter([*self._codes, np.nan], dtype=object)
        return pd.Series(values[codes.astype(int)], dtype=object).infer_objects()

    def write(self, codes: np.ndarray) -> list[pd.Series]:
        if codes.max() < self._seen and (codes.min() >= 0 or len(self._own) > self._seen):
            return [pd.Series(self._own.array.take(codes.astype(int)), dtype=self._own.dtype)]
        values, dtype = self.decode(codes), self._own.dtype
        if pd.api.types.is_object_dtype(dtype):
            return [with_missing_like(self._own, values)]
        if isinstance(dtype, pd.CategoricalDtype):
            further = [value for value in values.dropna().unique() if value not in dtype.categories]
            dtype = self._own.cat.add_categories(further).dtype
        return [_cast_if_lossless(values, dtype)]


def _cast_if_lossless(values: pd.Series, dtype: Any) -> pd.Series:
    try:
        cast = values.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return values
    return cast if cast.dropna().tolist() == values.dropna().tolist() else values


class OneHot(Feature):
    """Columns of 0 and 1 that stand for one category. They change together, to patterns that the data has."""

    categorical = True

    def __init__(self, name: str, columns: Sequence[int], labels: Sequence[str], table: pd.DataFrame) -> None:
        super().__init__(name, tuple(columns))
        self._labels, self._dtypes = labels, [table.dtypes.iloc[j] for j in columns]
        self._codes: dict[tuple[int, ...], int] = {}  # by the columns that hold a 1
        self.read(table)

    def read(self, table: pd.DataFrame) -> np.ndarray:
        block = table.iloc[:, list(self.columns)]
        if not all(is_binary(block.iloc[:, j]) for j in range(block.shape[1])):
            raise InputError(f"the columns of the one-hot group {self.name!r} must hold only 0 and 1")
        bits = np.ascontiguousarray(np.packbits(~block.to_numpy(bool), axis=1))  # inverted, to sort by column
        _, firsts, places = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
        return np.array([self._code(np.flatnonzero(row).tolist()) for row in block.iloc[firsts].to_numpy(bool)])[places]

    def encode(self, values: pd.Series) -> np.ndarray:
        patterns = {self._label(ones): ones for ones in [*self._codes, *((j,) for j in range(len(self.columns)))]}
        if strange := [value for value in values if str(value) not in patterns]:
            known = ", ".join(patterns)
            raise InputError(f"the one-hot group {self.name!r} has no category {strange[0]!r}; it has {known}")
        return np.array([self._code(patterns[str(value)]) for value in values])

    def decode(self, codes: np.ndarray) -> pd.Series:
        return pd.Series(np.array([self._label(ones) for ones in self._codes], dtype=object)[codes.astype(int)])

    def write(self, codes: np.ndarray) -> list[pd.Series]:
        patterns = np.zeros((len(self.columns), len(self._codes)), dtype=np.int8)
        for ones, code in self._codes.items():
            patterns[list(ones), code] = 1
        columns = patterns[:, codes.astype(int)]
        return [pd.Series(column).astype(dtype) for column, dtype in zip(columns, self._dtypes, strict=True)]

    def _code(self, ones: Sequence[int]) -> int:
        return self._codes.setdefault(tuple(ones), len(self._codes))

    def _label(self, ones: Sequence[int]) -> str:
        return " + ".join(self._labels[j] for j in ones) or NO_COLUMN


def is_binary(column: pd.Series) -> bool:
    if column.dtype.kind not in "biufO" or isinstance(column.dtype, pd.CategoricalDtype):
        return False
    return all(not part.hasnans and ((part == 0) | (part == 1)).all() for part in (column[:20], column))
