"""The form of a model's inputs, and users' arrays, lists, dicts and DataFrames brought into it."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
import numpy as np
import pandas as pd
from scipy import sparse

from mrin.attribution.adapters.adapter import Adapter, Declared
from mrin.errors import InputError


class Field(msgspec.Struct, frozen=True):
    """One input."""

    name: str
    shape: tuple[int | None, ...]  # of one example
    dtype: str
    columns: list[str] | None = None  # if it was a DataFrame

    def arrange(self, given: Any, single: bool) -> np.ndarray:
        """As a batch of this shape. A last axis of 1 may be left out."""
        stays_sparse = sparse.issparse(given) and not single and len(self.shape) == 1  # until it is in batches
        text = self.dtype == "string"
        array = (
            sparse.csr_array(given) if stays_sparse else as_array(self._by_name(given, single), self.name, text=text)
        )
        for batch in [array[None], array] if single else [array]:
            batch = batch[..., None] if batch.ndim == len(self.shape) and self.shape[-1:] == (1,) else batch
            fits = batch.ndim == len(self.shape) + 1 and all(
                size in (None, found) for size, found in zip(self.shape, batch.shape[1:], strict=True)
            )
            if fits and not batch.shape[0]:
                raise InputError(f"{self.name} holds no examples")
            if fits and (batch.shape[0] == 1 or not single):
                return batch
        wanted = "one example" if single else "examples"
        advice = "; explain_many takes several" if single and fits else ""
        raise InputError(f"{self.name} has shape {array.shape}, but must be {wanted} of shape {self.shape}{advice}")

    def convert(self, batch: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.dtype == "string":
            return batch.astype(object)
        batch = dense(batch)
        _check_finite(batch, self.name, rows)
        cast = batch.astype(self.dtype, copy=False)
        if cast.dtype.kind == "f" or np.array_equal(cast, batch):
            return cast
        return batch.astype(np.float32) if batch.dtype.kind == "f" else batch  # only the model itself may round them

    def _by_name(self, given: Any, single: bool) -> Any:
        if self.columns is None:
            return given
        if isinstance(given, Mapping):
            given = pd.DataFrame({key: np.atleast_1d(each) for key, each in given.items()})
        elif single and isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
            given = given.to_frame().T
        return _in_order(given, self.columns, "x") if isinstance(given, pd.DataFrame) else given


class Form(msgspec.Struct, frozen=True):
    structure: Literal["array", "list", "dict"]
    fields: list[Field]
    key: str | None = None  # under which the examples' ids stand beside the inputs
    label_columns: list[str] | None = None  # if the labels were a DataFrame of several
    lists_heads: bool = False  # whether a list of labels has an array for each head
    label_ranks: dict[str, int] = {}  # the number of axes of a batch's labels, by head

    @classmethod
    def of(cls, adapter: Adapter, x: Any, y: Any = None, key: str | None = None, *, streamed: bool = False) -> "Form":
        """What the model declares, or else what the training inputs `x` and their labels `y` show.

        A list may hold examples, or an array for each input or head. In a `streamed` batch it is always the latter.
        """
        x, declared = _without(key, x), adapter.declared_inputs
        listed = declared is not None and len(declared) > 1
        if declared is None:
            listed = _are_arrays(x) and (streamed or y is None or _are_arrays(y) or len(x) != _length(y))
            declared = dict.fromkeys(x) if isinstance(x, Mapping) else [None] * (len(x) if listed else 1)
        structure = "dict" if isinstance(declared, Mapping) else "list" if listed else "array"
        named = {"x": declared[0]} if structure == "array" else _named(declared)
        bare = cls(structure, [Field(name, (), "") for name in named])  # type: ignore[arg-type]
        parts = bare.split(x)
        fields = [_field(*each, given, adapter.integers) for each, given in zip(named.items(), parts, strict=True)]
        named_labels = isinstance(y, pd.DataFrame) and y.shape[1] > 1 and not isinstance(y.columns, pd.RangeIndex)
        heads = _are_arrays(y) and (streamed or len(y) != _length(parts[0]))
        ranks = {name: as_array(each, "y").ndim for name, each in _by_name(y, heads).items() if each is not None}
        return cls(bare.structure, fields, key, list(map(str, y.columns)) if named_labels else None, heads, ranks)

    def arrange(self, x: Any, *, single: bool = False) -> Any:
        """A user's examples, or a `single` one, as arrays of the right shapes. Large arrays are not copied."""
        parts = self.split(_without(self.key, x))
        arrays = [field.arrange(given, single) for field, given in zip(self.fields, parts, strict=True)]
        if len({each.shape[0] for each in arrays}) > 1:
            raise InputError(f"the inputs hold different numbers of examples: {[each.shape[0] for each in arrays]}")
        return self._join(arrays)

    def arrange_labels(self, y: Any) -> Any:
        """As arrays. A DataFrame's columns are put in the order of the training labels'."""
        y = _in_order(y, self.label_columns, "y") if self.label_columns and isinstance(y, pd.DataFrame) else y
        return finite_arrays(y, "y", self.lists_heads)

    def batch_of_labels(self, y: Any) -> Any:
        """One example's labels as a batch of one, if they are not that yet."""
        named = {name: as_array(each, "the labels") for name, each in _by_name(y, self.lists_heads).items()}
        for name, each in named.items():
            is_batch = each.ndim == self.label_ranks[name] if name in self.label_ranks else each.shape[:1] == (1,)
            named[name] = each if is_batch else each[None]
        if isinstance(y, Mapping):
            return dict(zip(y, named.values(), strict=True))
        return named[""] if "" in named else list(named.values())

    def convert(self, batch: Any, rows: np.ndarray) -> Any:
        """An arranged batch in the model's types. `rows` are for messages."""
        return self._join(
            [field.convert(each, rows) for field, each in zip(self.fields, self.split(batch), strict=True)]
        )

    def split(self, x: Any) -> list[Any]:
        """What is given for each field."""
        names = [field.name for field in self.fields]
        if self.structure == "array":
            return list(x.values()) if isinstance(x, Mapping) and len(x) == 1 else [x]
        if isinstance(x, Mapping | pd.DataFrame | pd.Series):
            if len(names) == 1 and isinstance(x, pd.DataFrame) and names[0] not in x:
                return [x]
            _check_names(names, x, "x lacks the input")
            return [x[name] for name in names]
        if self.structure == "dict" or not isinstance(x, list | tuple) or len(x) != len(names):
            raise InputError(f"x must be a {self.structure} of the model's inputs: {', '.join(names)}")
        return list(x)

    def _join(self, arrays: list[np.ndarray]) -> Any:
        if self.structure == "dict":
            return {field.name: each for field, each in zip(self.fields, arrays, strict=True)}
        return arrays if self.structure == "list" else arrays[0]


def finite_array(values: Any, name: str) -> np.ndarray:
    """A user's numbers, with one row per example."""
    array = as_array(values, name)
    if not array.ndim or not array.size:
        raise InputError(f"{name} holds no examples")
    _check_finite(array, name, np.arange(len(array)))
    return array


def finite_arrays(values: Any, name: str, lists_heads: bool) -> Any:
    """As `finite_array`, also for a dict or a list with some for each head."""
    if isinstance(values, Mapping):
        return {key: finite_arrays(each, f"{name}[{key!r}]", False) for key, each in values.items()}
    if lists_heads and isinstance(values, list | tuple) and not np.isscalar(values[0]):
        return [finite_arrays(each, f"{name}[{at}]", False) for at, each in enumerate(values)]
    return None if values is None else finite_array(values, name)


def as_array(values: Any, name: str, *, text: bool = False) -> np.ndarray:
    """Also from the tensors of any framework, dense or sparse, whichever one the model runs on."""
    if hasattr(values, "dense_shape") and hasattr(values, "indices"):  # TensorFlow's sparse tensors
        array = np.zeros(np.asarray(values.dense_shape), np.asarray(values.values).dtype)
        array[tuple(np.asarray(values.indices).T)] = values.values
        return array
    if any(each.__module__.startswith("torch.utils.data") for each in type(values).__mro__):
        raise InputError(f"{name} is a dataset of single examples; pass one of batches, such as a DataLoader")
    if hasattr(type(values), "detach"):  # torch's, whose narrow floats NumPy does not know
        values = values.detach().cpu().to_dense()
        values = values.float() if values.is_floating_point() and values.element_size() < 4 else values
    try:
        array = np.asarray(dense(values))
        return array if array.dtype.kind in "biuf" or text else array.astype(float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers, in an array or in lists of equal length") from None


def dense(values: Any) -> Any:
    """SciPy's and JAX's sparse arrays as ordinary ones."""
    return np.asarray(values.todense()) if hasattr(type(values), "todense") else values


def has_key(x: Any, key: str | None) -> bool:
    return key is not None and isinstance(x, Mapping | pd.DataFrame) and key in x


def _without(key: str | None, x: Any) -> Any:
    if not has_key(x, key):
        return x
    return x.drop(columns=key) if isinstance(x, pd.DataFrame) else {name: x[name] for name in x if name != key}


def _in_order(table: pd.DataFrame, columns: list[str], name: str) -> pd.DataFrame:
    if list(map(str, table.columns)) == columns:
        return table
    _check_names(columns, table.rename(columns=str), f"{name} lacks the column")
    return table.rename(columns=str)[columns]


def _by_name(labels: Any, lists_heads: bool) -> dict[str, Any]:
    if lists_heads and isinstance(labels, list | tuple):
        labels = dict(enumerate(labels))
    return {str(name): each for name, each in labels.items()} if isinstance(labels, Mapping) else {"": labels}


def _are_arrays(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(len(getattr(each, "shape", ())) for each in values)


def _length(values: Any) -> int:
    values = next(iter(values.values())) if isinstance(values, Mapping) else values
    return values.shape[0] if len(getattr(values, "shape", ())) else len(values) if hasattr(values, "__len__") else 0


def _named(declared: Any) -> dict[str, Declared | None]:
    if isinstance(declared, Mapping):
        return dict(declared)
    return {each.name if each else f"x[{at}]": each for at, each in enumerate(declared)}


def _field(name: str, declared: Declared | None, given: Any, integers: str) -> Field:
    columns = list(map(str, given.columns)) if isinstance(given, pd.DataFrame) else None
    if declared is not None:
        return Field(name, declared.shape, declared.dtype, columns)
    array = given if sparse.issparse(given) else as_array(given, name, text=columns is None)
    text = array.dtype.kind in "OSU"
    dtype = "string" if text else {"f": "float32", "i": integers}.get(array.dtype.kind, array.dtype.name)
    return Field(name, (None,) * (array.ndim - 1), dtype, columns)


def _check_finite(array: np.ndarray, name: str, rows: np.ndarray) -> None:
    finite = np.isfinite(array).reshape(len(array), -1).all(axis=1)
    if not finite.all():
        raise InputError(f"{name}[{rows[finite.argmin()]}] holds NaN or infinity")


def _check_names(names: list[str], given: Any, fault: str) -> None:
    if missing := [name for name in names if name not in given]:
        raise InputError(f"{fault} {missing[0]!r}; it needs {', '.join(names)}")
