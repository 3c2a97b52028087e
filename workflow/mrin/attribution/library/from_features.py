"""`mrin.from_features`: the label checks for a matrix of features or embeddings, without a network."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from mrin.attribution.input_encoding import EncodedInputs, InputEncoder
from mrin.attribution.library.curation import Curation
from mrin.attribution.library.heads import Head
from mrin.attribution.library.inputs import as_array, dense, finite_array
from mrin.attribution.library.labelled_data import HeldOut, LabelledData
from mrin.attribution.library.views import TrainingInputs
from mrin.attribution.solver import blocks
from mrin.attribution.surrogate import Damping
from mrin.attribution.wrong_labels import LabelCheck, Views
from mrin.errors import InputError

_WIDTH, _SAMPLE = 1024, 2048  # of the kernel's features; examples that it is fitted to
_CATEGORIES = 64  # the commonest of a column that are told apart
_CLASSES = 4096


def from_features(
    x: Any, y: Any, *, task: Literal["classification", "regression"] | None = None, ids: Iterable[object] | None = None
) -> Curation:
    """Check the labels of a table or of embeddings, for boosted trees or any other model that is not a network.

    Args:
        x: A matrix, dense or sparse, or a DataFrame. It may have missing values, and a DataFrame categories and dates.
        y: A class or a number for each row. Classes may have any names.
        task: By default, labels that are floats with a fraction are a regression's, and all others are classes.
        ids: A distinct name for each row. By default, a DataFrame's index if it has no repeats, or else row numbers.
    """
    if task not in (None, "classification", "regression"):
        raise InputError(f"task must be classification or regression, not {task!r}")
    return _Features(_Matrix(x, y, task), _ids(x, ids))


class _Features(Curation):
    def __init__(self, matrix: "_Matrix", ids: list[str]) -> None:
        self._matrix, self.ids, self._inputs = matrix, ids, TrainingInputs(None, len(ids), matrix.x)

    def __repr__(self) -> str:
        return f"<mrin label check: {len(self.ids):,} rows>"

    def _labelled(self) -> LabelledData:
        return self._matrix

    def _encoded(self, others: Any) -> list[tuple[EncodedInputs, list[str]]]:
        own = [(self._matrix.encoded, self.ids)]
        return own if others is None else [*own, (self._matrix.encode(others), _ids(others, None))]


class _Matrix(LabelledData):
    """A smooth function of the columns stands in for the user's model."""

    def __init__(self, x: Any, y: Any, task: str | None) -> None:
        self.x, self.given = _table(x), _labels(y, _table(x))
        self._classes = _classes(self.given, task)
        self.head = Head("linear", self.given[0].size) if self._classes is None else Head("softmax", len(self._classes))
        self.targets, self.weights = self._targets(self.given), np.ones(len(self.given), np.float32)
        self._columns = _Columns(self.x)
        sample = self._columns(_rows(self.x, np.random.default_rng(0).permutation(len(self.given))[:_SAMPLE]))
        self._encoder = InputEncoder([[sample]], tokens=False, width=_WIDTH)
        self.encoded = self.encode(self.x)

    @cached_property
    def check(self) -> LabelCheck:
        views = Views(inputs=self.encoded, is_table=self._encoder.is_table)
        return LabelCheck.fit(views, self.targets, self.weights > 0, self.head.kind)

    @cached_property
    def views(self) -> list[np.ndarray]:
        return [self._view(self.encoded)]

    @cached_property
    def damping(self) -> Damping:
        return 0.3 if self._classes is None else 0.03

    def encode(self, x: Any) -> EncodedInputs:
        x = _table(x)
        batches = (self._columns(_rows(x, rows)) for rows in blocks(x.shape[0], max(x.shape[1], 4 * _WIDTH)))
        parts = zip(*(self._encoder([each]) for each in batches), strict=True)
        return self._columns.told_apart(x, EncodedInputs(*map(np.concatenate, parts)))

    def held_out(self, x: Any, y: Any, sample_weight: Any) -> HeldOut:
        table = _table(x)
        targets = self._targets(_labels(y, table))
        weights = np.ones(len(targets)) if sample_weight is None else finite_array(sample_weight, "sample_weight")
        if weights.shape != (len(targets),) or weights.min() < 0 or not weights.any():
            raise InputError("sample_weight must be a number for each example, 0 or more, and not 0 for all")
        features = [self._view(self.encode(table))]
        return HeldOut(features, None, targets, weights, x, _ids(x, None), TrainingInputs(None, len(targets), table))

    def predictions(self, model: Any, validation: HeldOut) -> np.ndarray:
        if not hasattr(model, name := "predict" if self._classes is None else "predict_proba"):
            raise InputError(f"train must return a model with the method {name}, not a {type(model).__name__}")
        outputs = np.asarray(getattr(model, name)(validation.source))
        if self._classes is None or not hasattr(model, "classes_"):
            return outputs
        return outputs @ self._targets(np.asarray(model.classes_))  # its training may have lacked a class

    def labels(self, targets: np.ndarray) -> np.ndarray:
        return self.head.labels(targets) if self._classes is None else self._classes.to_numpy()[targets.argmax(axis=1)]

    def _targets(self, labels: np.ndarray) -> np.ndarray:
        if self._classes is None:
            return self.head.targets(labels)
        if (numbers := self._classes.get_indexer(labels.ravel())).min() < 0:
            row = numbers.argmin()
            raise InputError(f"y[{row}] is {labels.ravel().tolist()[row]!r}, which is not among the training labels")
        return self.head.targets(numbers)

    def _view(self, encoded: EncodedInputs) -> np.ndarray:
        return np.c_[encoded.features, np.ones(len(encoded.features), np.float32)]


class _Columns:
    """From rows of a table to numbers. A category has a column for each value, and so has a value's being missing."""

    def __init__(self, x: Any) -> None:
        self._names, self._width = list(x.columns) if isinstance(x, pd.DataFrame) else None, x.shape[1]
        table = pd.DataFrame() if sparse.issparse(x) else _with_numbers(x)
        numbers = table.select_dtypes(["number", "bool"]).astype(float)
        self._gaps, self._usual, spreads = (
            numbers.columns[numbers.isna().any()],
            numbers.median().fillna(0),
            numbers.std(),
        )
        # The columns of an embedding share one unit, which must stay.
        has_units = self._names is not None or spreads.max() > 30 * spreads[spreads > 0].median()
        self._units = spreads.where(spreads > 0, 1) if has_units else 1
        others = table.drop(columns=numbers.columns)
        self._categories = {name: each.value_counts().index[:_CATEGORIES].to_numpy() for name, each in others.items()}

    def __call__(self, x: Any) -> np.ndarray:
        if self._usual.empty and not self._categories:
            return finite_array(dense(self._arranged(x)), "x")
        table = _with_numbers(dense(self._arranged(x)))
        numbers = table[self._usual.index]
        if not all(map(pd.api.types.is_numeric_dtype, numbers.dtypes)):
            try:
                numbers = numbers.apply(pd.to_numeric)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"a column that held numbers in the training data holds something else in x ({error})"
                ) from None
        numbers = numbers.astype(float)
        hot = [table[name].to_numpy(object, na_value=None)[:, None] == own for name, own in self._categories.items()]
        return np.hstack(
            [((numbers - self._usual) / self._units).fillna(0), numbers[self._gaps].isna(), *hot], dtype=float
        )

    def told_apart(self, x: Any, encoded: EncodedInputs) -> EncodedInputs:
        """Rows that differ in a rare category or in a free text have the same numbers, but are not copies."""
        if not (names := [name for name, own in self._categories.items() if len(own) == _CATEGORIES]):
            return encoded
        codes = pd.util.hash_pandas_object(_with_numbers(self._arranged(x))[names].astype(str), index=False).to_numpy()
        signs = (np.unpackbits(codes.view(np.uint8)).reshape(len(codes), -1) / 8).astype(np.float32)
        digests = np.c_[encoded.digests, codes.view(np.uint16).reshape(len(codes), -1)]
        return encoded._replace(digests=digests, signatures=np.c_[encoded.signatures, signs])

    def _arranged(self, x: Any) -> Any:
        if self._names and isinstance(x, pd.DataFrame):
            if missing := [name for name in self._names if name not in x]:
                raise InputError(f"x lacks the column {missing[0]!r}")
            x = x[self._names]
        if x.shape[1] != self._width:
            raise InputError(f"x has {x.shape[1]} columns, but the training data has {self._width}")
        return x


def _with_numbers(x: Any) -> pd.DataFrame:
    """Its columns are numbered, and its dates and durations are seconds."""
    table = pd.DataFrame(x).infer_objects().set_axis(range(x.shape[1]), axis=1)
    for name, dates in table.select_dtypes(["datetime", "datetimetz"]).items():
        table[name] = pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC")
    for name, durations in table.select_dtypes("timedelta").items():
        table[name] = durations.dt.total_seconds()
    return table


def _table(x: Any) -> Any:
    if hasattr(x, "to_dict") and hasattr(x, "columns") and not isinstance(x, pd.DataFrame):  # such as polars's
        x = pd.DataFrame({name: x[name].to_numpy() for name in x.columns})
    x = sparse.csr_array(x) if sparse.issparse(x) else x if isinstance(x, pd.DataFrame) else as_array(x, "x", text=True)
    if x.ndim != 2 or not min(x.shape):
        raise InputError(f"x must have a row for each example and a column for each feature, not the shape {x.shape}")
    numbers = pd.DataFrame() if sparse.issparse(x) else pd.DataFrame(x).select_dtypes("floating")
    if (infinite := numbers.isin([np.inf, -np.inf]).any(axis=1).to_numpy()).any():
        raise InputError(f"x[{infinite.argmax()}] holds infinity")
    return x


def _rows(x: Any, rows: Any) -> Any:
    return getattr(x, "iloc", x)[rows]


def _labels(y: Any, x: Any) -> np.ndarray:
    if y is None or not np.ndim(y) or len(labels := np.array(y)) != x.shape[0]:
        raise InputError(f"y must have a label for each of the {x.shape[0]} rows of x")
    if (missing := pd.isna(labels).reshape(len(labels), -1).any(axis=1)).any():
        raise InputError(f"y[{missing.argmax()}] is missing")
    return (
        labels.astype(float)
        if labels.dtype == object and pd.api.types.infer_dtype(labels.ravel()) == "floating"
        else labels
    )


def _classes(labels: np.ndarray, task: str | None) -> pd.Index | None:
    """None for a regression."""
    if task == "regression" or (task is None and labels.dtype.kind == "f" and (labels % 1).any()):
        return None
    if labels.size != len(labels):
        raise InputError("y must have one class for each row; for several numbers, pass task='regression'")
    classes = pd.Index(pd.factorize(labels.ravel(), sort=True)[1])
    if (
        task is None
        and labels.dtype.kind in "iuf"
        and len(classes) > 20
        and (labels.dtype.kind == "f" or len(classes) ** 2 > len(labels))
    ):
        raise InputError(
            f"y has {len(classes)} distinct numbers, which could be values or classes; "
            "pass task='regression' or 'classification'"
        )
    if not 2 <= len(classes) <= _CLASSES:
        raise InputError(f"y must have from 2 to {_CLASSES:,} classes, not {len(classes):,}")
    return classes


def _ids(x: Any, given: Iterable[object] | None) -> list[str]:
    count = _table(x).shape[0]
    index = x.index if isinstance(x, pd.DataFrame) and x.index.is_unique else range(count)
    ids = list(map(str, index if given is None else given))
    if len(set(ids)) != len(ids) or len(ids) != count:
        raise InputError(f"ids must be {count} different names, one for each row")
    return ids
