"""A table's features: finding them, looking them up, and turning whole tables into matrices and back."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mrin.blackbox.table.categories import Category, OneHot
from mrin.blackbox.table.feature import Feature
from mrin.blackbox.table.numbers import Integer, Real, wide_enough
from mrin.blackbox.table.one_hot import category_names, find_groups
from mrin.blackbox.table.times import DateText, Time, holds_date_text
from mrin.errors import InputError

Key = Hashable  # a column's label, name or position, or a one-hot group's name
Groups = Mapping[str, Collection[Key]] | bool
MAX_SPARSE_CELLS = 2**27


class Features(Sequence[Feature]):
    """A feature for each column or one-hot group. `BlackBox` describes the arguments."""

    def __init__(
        self,
        data: Any,
        *,
        names: Sequence[str] | None = None,
        categorical: Collection[Key] = (),
        integer: Collection[Key] = (),
        one_hot: Groups = True,
    ) -> None:
        self._polars, data = data.clear() if _is_polars(data) else None, _from_polars(data)
        table = _as_frame(data)
        self._labels = data.columns if isinstance(data, pd.DataFrame) else None
        self._sparse = type(data) if sparse.issparse(data) else None
        self._dtype = _common_dtype(data)
        labels = [] if self._labels is None else list(self._labels)
        given = list(names) if names is not None else labels or [f"x{j}" for j in table.columns]
        self._column_names = [str(name) for name in given]
        if len(given) != table.shape[1] or len(set(self._column_names)) != table.shape[1]:
            raise InputError(f"each of the {table.shape[1]} features needs a name of its own")
        self._columns = {key: j for keys in (labels, self._column_names, given) for j, key in enumerate(keys)}
        self._numbered = all(isinstance(name, int | np.integer) for name in given)

        self._features: list[Feature] = [*self._groups(table, one_hot)]
        grouped = {j for group in self._features for j in group.columns}
        categories, integers = ({self._column(key) for key in self._listed(keys)} for keys in (categorical, integer))
        for j, name in enumerate(self._column_names):
            if j not in grouped:
                self._features.append(_describe(name, j, table.iloc[:, j], j in categories, j in integers))
        self._features.sort(key=lambda feature: min(feature.columns))
        self.names = tuple(feature.name for feature in self._features)
        if len(set(self.names)) < len(self.names):
            raise InputError("each one-hot group needs a name of its own")
        self.categorical = np.array([feature.categorical for feature in self._features])
        self.integer = np.array([feature.integer for feature in self._features])
        self._by_name = {name: position for position, name in enumerate(self.names)}
        self._by_column = {j: position for position, feature in enumerate(self._features) for j in feature.columns}

    def __len__(self) -> int:
        return len(self._features)

    def __getitem__(self, position: Any) -> Any:
        return self._features[position]

    def position(self, key: Key) -> int:
        """A feature's place in the matrix. A column of a one-hot group stands for the group."""
        if isinstance(key, str) and key in self._by_name:
            return self._by_name[key]
        return self._by_column[self._column(key)]

    def positions(self, keys: Any) -> list[int]:
        """Those of one key, or of several."""
        return [self.position(key) for key in self._listed(keys)]

    def encode(self, data: Any) -> np.ndarray:
        """A table, or one row, as a matrix (rows, features)."""
        if isinstance(data := _from_polars(data), Mapping):
            data = pd.Series(data, dtype=object)
        if isinstance(data, pd.Series):
            data = pd.DataFrame([data.tolist()], columns=data.index)
        if not sparse.issparse(data) and np.ndim(data) == 1:
            data = data[None] if isinstance(data, np.ndarray) else [data]
        table = self._in_order(data) if isinstance(data, pd.DataFrame) else _as_frame(data)
        if table.shape[1] != len(self._column_names):
            raise InputError(f"the rows have {table.shape[1]} features, but the data has {len(self._column_names)}")
        return np.column_stack([feature.read(table) for feature in self._features]).astype(float, copy=False)

    def snap(self, matrix: np.ndarray) -> np.ndarray:
        """Points (..., features) as the model really gets them, after any rounding to the data's dtypes."""
        return np.stack([feature.snap(matrix[..., j]) for j, feature in enumerate(self._features)], axis=-1)

    def decode(self, matrix: np.ndarray) -> Any:
        """A new table of the kind that the model was given: same container, labels and dtypes."""
        table = self._decode(matrix)
        if self._polars is None:
            return table
        columns = {name: each.astype(object).where(each.notna(), None).tolist() for name, each in table.items()}
        return type(self._polars)(columns, strict=False).cast(self._polars.schema)

    def _decode(self, matrix: np.ndarray) -> Any:
        numeric = self._dtype is not None and self._dtype.kind in "iuf"
        plain = [i for i, feature in enumerate(self._features) if feature.plain] if numeric else []
        others = sorted(set(range(len(self))) - set(plain))
        columns = {j: c for i in others for j, c in zip(self[i].columns, self[i].write(matrix[:, i]), strict=True)}
        if self._dtype is None:
            return pd.DataFrame(dict(sorted(columns.items())), copy=False).set_axis(self._labels, axis=1)
        block = matrix[:, plain] if others else matrix
        if others:
            table = self._assemble(block, [self[i].columns[0] for i in plain], columns, self._dtype)
        else:
            table = block.astype(wide_enough(self._dtype, block))
        if self._labels is not None:
            return pd.DataFrame(table, columns=self._labels, copy=False)
        return table if self._sparse is None else self._sparse(table)

    def _assemble(
        self, block: np.ndarray, places: list[int], columns: dict[int, pd.Series], dtype: np.dtype
    ) -> np.ndarray:
        arrays = {j: column.to_numpy(dtype.kind if dtype.kind in "OSU" else None) for j, column in columns.items()}
        widest = np.result_type(wide_enough(dtype, block), *{array.dtype for array in arrays.values()})
        if dtype == np.uint64 and widest.kind == "f":  # NumPy's choice for both signs, which would round
            widest = np.dtype(object)
        table = np.empty((len(block), len(self._column_names)), widest)
        if places:
            table[:, places] = block
        for j, array in arrays.items():
            table[:, j] = array
        return table

    def _column(self, key: Any) -> int:
        """A label comes before a position, as in pandas. Where all labels are integers, there are no positions."""
        if isinstance(key, Hashable) and key in self._columns:
            return self._columns[key]
        if isinstance(key, int | np.integer) and not self._numbered and 0 <= key < len(self._column_names):
            return int(key)
        raise InputError(f"there is no feature {key!r}; the features are {', '.join(self._column_names)}")

    def _listed(self, keys: Any) -> list[Key]:
        one = isinstance(keys, str) or not np.iterable(keys) or (isinstance(keys, tuple) and keys in self._columns)
        listed = [keys] if one else list(keys)
        if any(isinstance(key, bool | np.bool_) for key in listed):
            raise InputError("features go by name or position, and not by a mask of True and False")
        return listed

    def _groups(self, table: pd.DataFrame, one_hot: Groups) -> list[OneHot]:
        if isinstance(one_hot, Mapping):
            groups = {str(name): [self._column(key) for key in self._listed(keys)] for name, keys in one_hot.items()}
        else:
            groups = find_groups(table, self._column_names) if one_hot else {}
        members = [j for columns in groups.values() for j in columns]
        if len(set(members)) < len(members) or not all(groups.values()):
            raise InputError("each one-hot group needs columns of its own")
        return [OneHot(name, js, category_names(js, self._column_names), table) for name, js in groups.items()]

    def _in_order(self, rows: pd.DataFrame) -> pd.DataFrame:
        places = {self._columns[label]: j for j, label in enumerate(rows.columns) if label in self._columns}
        absent = [name for j, name in enumerate(self._column_names) if j not in places]
        if not absent:
            return _as_frame(rows.iloc[:, [places[j] for j in sorted(places)]])
        if self._labels is None and not places:
            return _as_frame(rows)
        raise InputError(f"the rows lack these features: {', '.join(absent)}")


def _as_array(data: Any) -> np.ndarray:
    if sparse.issparse(data):
        if np.prod(data.shape) > MAX_SPARSE_CELLS:
            raise InputError(f"a sparse table is limited to {MAX_SPARSE_CELLS:,} cells; pass a sample of its rows")
        return data.toarray()
    if hasattr(type(data), "schema"):  # a lazy or an Arrow table, whose column names NumPy would drop
        raise InputError(f"a {type(data).__name__} is not supported; convert it to a pandas or polars DataFrame")
    array = np.asarray(data)
    if isinstance(data, list | tuple) and array.ndim == 2 and array.dtype != object:
        # NumPy would turn numbers into text, or round them.
        objects = np.array(data, dtype=object)
        return array if ((objects == array.astype(object)) | pd.isna(array)).all() else objects
    return array


def _as_frame(data: Any) -> pd.DataFrame:
    table = data if isinstance(data, pd.DataFrame) else _as_array(data)
    if len(table.shape) != 2 or 0 in table.shape:
        raise InputError(f"the data must be a table of rows and features, but its shape is {table.shape}")
    if isinstance(table, pd.DataFrame):
        return table
    return pd.DataFrame(table, copy=False, dtype=object if table.dtype.kind in "OSU" else None)


def _common_dtype(data: Any) -> np.dtype | None:
    """An array's dtype, or a DataFrame's if it is one block of numbers."""
    if not isinstance(data, pd.DataFrame):
        return data.dtype if sparse.issparse(data) else _as_array(data).dtype
    first, *others = set(data.dtypes)
    return first if not others and isinstance(first, np.dtype) and first.kind in "iuf" else None


def _describe(name: str, position: int, column: pd.Series, categorical: bool, integer: bool) -> Feature:
    holds = pd.api.types.infer_dtype(column)
    if holds == "complex":
        raise InputError(f"feature {name!r} holds complex numbers")
    if categorical:
        return Category(name, position, column)
    if holds in ("integer", "integer-na"):
        return Integer(name, position, column)
    if holds in ("floating", "mixed-integer-float", "decimal"):
        return Real(name, position, column, integer=integer)
    if holds in ("datetime64", "datetime", "date", "timedelta64", "timedelta", "period"):
        return Time(name, position, column)
    if holds == "string" and holds_date_text(column):
        return DateText(name, position, column)
    return Category(name, position, column)


def _is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars.") and type(data).__name__ == "DataFrame"


def _from_polars(data: Any) -> Any:
    return pd.DataFrame({name: data[name].to_numpy() for name in data.columns}) if _is_polars(data) else data
