"""A user's data, in whatever form, as batches that fit the model. Streams are read anew each time, never held."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mrin.attribution.adapters.adapter import Adapter
from mrin.attribution.library.inputs import Form, as_array, dense, finite_arrays, has_key
from mrin.attribution.library.streams import is_stream, read_epoch
from mrin.attribution.trees import count, joined, leaves, map_leaves, shapes, take
from mrin.errors import InputError

_PROBED = 1000  # examples of a stream that are read twice, to see whether it reshuffles
_VARIED = 16  # examples that are read twice, to see whether they change
_RESHUFFLES = (
    "this dataset yields its examples in another order each time, so mrin cannot tell which is which;"
    " pass it without shuffling, or add ids to its dict of inputs and pass their key as ids"
)
_NO_LABELS = "the labels are missing; pass y, or a dataset that yields (x, y)"


class Batch(NamedTuple):
    rows: np.ndarray
    x: Any
    y: Any = None
    weights: Any = None

    def labels(self) -> Any:
        if self.y is None:
            raise InputError(_NO_LABELS)
        return self.y


class Data:
    """Examples with fixed rows. A stream's `y`, `weights` and `ids` are known once it has been gone through.

    Attributes:
        holds_labels: Whether a stream's labels are kept in memory. They cannot be if they differ in shape.
    """

    def __init__(
        self, adapter: Adapter, x: Any, y: Any = None, *, ids: Any = None, weights: Any = None, form: Form | None = None
    ) -> None:
        """`ids` is one name for each example, or the key or column of `x` that holds them."""
        self._adapter, self._source, self.holds_labels = adapter, x if is_stream(x) else None, True
        if self._source is not None and y is not None:
            raise InputError("a dataset holds its own labels; leave y out")
        first, y = split_labels(adapter, x, y) if self._source is None else next(self._read(), (None, None))[:2]
        if first is None:
            raise InputError("x holds no examples")
        key = ids if isinstance(ids, str) and isinstance(first, Mapping | pd.DataFrame) else None
        if key is not None and not has_key(first, key):
            raise InputError(f"x has no column or key {key!r} to take the ids from")
        self.form = form or Form.of(adapter, first, y, key, streamed=self._source is not None)
        # A stream needs the key to keep its rows apart. Other queries may repeat an id.
        self._key = self.form.key if self._source is not None and has_key(first, self.form.key) else key
        self._given_ids, self._given_weights = ids, finite_arrays(weights, "sample_weight", self.form.lists_heads)
        self.y, self.weights = None, self._given_weights
        self.ids: list[str] = []
        self._rows: dict[str, int] = {}
        self._label_sums: np.ndarray | None = None
        if self._source is None:
            self._x, self.y = self.form.arrange(first), self.form.arrange_labels(y)
            index = x.index if isinstance(x, pd.DataFrame | pd.Series) and x.index.is_unique else None
            self._set_ids(count(self._x), x[self._key] if self._key else index if ids is None else ids)
        elif not self._key:
            self._check_order()
        elif ids is not None and key is None:  # a stored run's, which give the rows
            self._set_ids(len(ids), ids)

    @classmethod
    def pieces(cls, adapter: Adapter, x: Any, y: Any, weights: Any, form: Form) -> Iterator["Data"]:
        """Labelled examples whose order does not matter. A stream is read once, so it may reshuffle."""
        if not is_stream(x):
            yield cls(adapter, x, y, weights=weights, form=form)
            return
        if y is not None or weights is not None:
            raise InputError("a dataset holds its own labels and weights; leave y and sample_weight out")
        for given, labels, own in read_epoch(x):
            yield cls(adapter, given, labels, weights=own, form=form)

    def __len__(self) -> int:
        return len(self.ids)

    def labels(self) -> np.ndarray:
        """The labels as one array, for a model with one vector of outputs."""
        return one_array(self.y)

    def batches(self, size: int) -> Iterator[Batch]:
        """Every example once, in batches of at most `size`."""
        for whole in self._as_given():
            for first in range(0, len(whole.rows), size):
                yield self.converted(take(whole, slice(first, first + size)))

    def examples(self, rows: Sequence[int], *, converted: bool = False) -> list[Batch]:
        """Some rows, each as a batch of one. Their inputs are as they were given, or `converted` for the model."""
        found: dict[int, Batch] = {}
        for whole in self._as_given():
            places = rows if self._source is None else np.flatnonzero(np.isin(whole.rows, rows))
            found |= {whole.rows[at]: take(whole, [at]) for at in places}
            if len(found) == len(set(rows)):
                break
        prepare = self.converted if converted else lambda batch: batch._replace(x=map_leaves(dense, batch.x))
        return [prepare(found[row]) for row in rows]

    def read_through(self, *, hold_labels: bool = True) -> None:
        """Read a stream once, unless its examples are already known."""
        self.holds_labels &= hold_labels
        for _ in [] if self.ids else self._as_given():
            pass

    def converted(self, batch: Batch) -> Batch:
        """The batch in the types that the model takes."""
        return Batch(batch.rows, *self._adapter.prepare(self.form.convert(batch.x, batch.rows), batch.y, batch.weights))

    def varies(self) -> bool:
        """Whether an example differs from one reading to the next, as under random augmentation or padding by batch."""
        rows = range(min(len(self), _VARIED))
        first, second = ([_checksums(each[1:], 1) for each in self.examples(rows, converted=True)] for _ in range(2))
        return first != second

    def fingerprint(self) -> str:
        """A checksum of the examples and their ids that ignores their order. If they vary, it covers only the ids."""
        sums = [zlib.crc32(name.encode()) for name in self.ids]
        for batch in [] if self.varies() else self.batches(_PROBED // 4):
            for row, own in zip(batch.rows, _checksums(batch[1:], len(batch.rows)), strict=True):
                sums[row] = zlib.crc32(own.to_bytes(4), sums[row])
        return f"{len(sums)} {sum(sums):x}"

    def reorder(self, ids: Iterable[object]) -> None:
        """Give the examples of a stream that holds its ids the rows of an earlier reading."""
        if (names := _texts(ids)) == self.ids:
            return
        if self._source is None or not self._key or self._given_weights is not None:
            raise InputError("the examples are in another order than when the folder was created")
        order = [self._rows[name] for name in names]
        self.y, self.weights, self._label_sums = take((self.y, self.weights, self._label_sums), order)
        self._set_ids(len(names), names)

    def _as_given(self) -> Iterable[Batch]:
        return [Batch(np.arange(len(self)), self._x, self.y, self.weights)] if self._source is None else self._stream()

    def _stream(self) -> Iterator[Batch]:
        known, done = bool(self.ids), 0
        seen: list[tuple[list[str], list[int], Any]] = []
        for batch, names in self._arranged():
            rows, sums = batch.rows, _checksums(batch.y, len(batch.rows))
            done += len(rows)
            if batch.weights is not None and self._given_weights is not None:
                raise InputError("the dataset holds its own sample weights; leave sample_weight out")
            if not known:
                seen.append((names, sums, (batch.y, batch.weights) if self.holds_labels else (None, None)))
            else:
                rows = np.array([self._rows.get(name, len(self)) for name in names]) if self._key else rows
                if rows.max() >= len(self) or (self._label_sums is not None and (self._label_sums[rows] != sums).any()):
                    raise InputError("the dataset's examples have changed" if self._key else _RESHUFFLES)
            if self._given_weights is not None and rows.max() < count(self._given_weights):
                batch = batch._replace(weights=take(self._given_weights, rows))
            yield batch._replace(rows=rows)
        if known and done != len(self):
            raise InputError(f"the dataset had {len(self)} examples when it was first read, but now has {done}")
        if not known:
            ids, label_sums, held = zip(*seen, strict=True)
            if len(set(map(shapes, held))) > 1:
                raise InputError("the labels of the batches have different shapes; pad them all to one length")
            self.y, weights = joined(list(held))
            self.weights = self._given_weights if weights is None else weights
            # Labels that are read anew with their inputs may be padded or augmented anew, so long as ids name them.
            self._label_sums = np.concatenate(label_sums) if self.holds_labels or not self._key else None
            self._set_ids(done, [name for each in ids for name in each] if self._key else self._given_ids)

    def _read(self) -> Iterator[tuple[Any, Any, Any]]:
        for x, y, weights in read_epoch(self._source):
            yield *split_labels(self._adapter, x, y), weights

    def _arranged(self) -> Iterator[tuple[Batch, list[str]]]:
        """The stream's batches, with rows in the order in which they come, and the ids that they hold."""
        done = 0
        for given, y, weights in self._read():
            x, weights = self.form.arrange(given), finite_arrays(weights, "sample_weight", self.form.lists_heads)
            batch = Batch(done + np.arange(count(x)), x, self.form.arrange_labels(y), weights)
            _check_counts(count(x), {"y": batch.y, "sample_weight": weights})
            done += count(x)
            yield batch, _texts(given[self._key]) if self._key else []

    def _check_order(self) -> None:
        """Random augmentation changes the inputs too, but keeps the labels in place and moves no input elsewhere."""
        (inputs, labels), (again, relabelled) = self._first_checksums(), self._first_checksums()
        moved = {each for each, other in zip(inputs, again, strict=False) if each != other} & set(again)
        if moved or labels != relabelled:
            raise InputError(_RESHUFFLES)

    def _first_checksums(self) -> tuple[list[int], list[int]]:
        inputs: list[int] = []
        labels: list[int] = []
        for batch, _ in self._arranged():
            inputs += _checksums(batch.x, len(batch.rows))
            labels += _checksums(batch.y, len(batch.rows))
            if len(inputs) >= _PROBED:
                break
        return inputs, labels

    def _set_ids(self, examples: int, ids: Iterable[object] | None) -> None:
        names = _texts(range(examples) if ids is None else ids)
        _check_counts(examples, {"y": self.y, "sample_weight": self.weights, "ids": np.empty(len(names))})
        name, uses = Counter(names).most_common(1)[0]
        if uses > 1:
            raise InputError(f"the id {name!r} is used {uses} times")
        self.ids = names
        self._rows = {name: row for row, name in enumerate(names)} if self._key else {}


def split_labels(adapter: Adapter, x: Any, y: Any) -> tuple[Any, Any]:
    """The inputs and the labels, where a framework's batches hold the labels among the inputs."""
    if not has_key(x, adapter.label_key):
        return x, y
    return {name: x[name] for name in x if name != adapter.label_key}, x[adapter.label_key] if y is None else y


def one_array(y: Any) -> np.ndarray:
    if y is None:
        raise InputError(_NO_LABELS)
    if len(leaves(y)) != 1:
        raise InputError("y must be one array, for a model with one output")
    return leaves(y)[0]


def _check_counts(examples: int, given: dict[str, Any]) -> None:
    for name, arrays in given.items():
        for each in leaves(arrays):
            if len(each) != examples:
                raise InputError(f"x has {examples} examples, but {name} has {len(each)}")


def _checksums(batch: Any, examples: int) -> list[int]:
    sums = [0] * examples
    for array in map(dense, leaves(batch)):
        rows = (repr(row.tolist()).encode() if array.dtype == object else row.tobytes() for row in array[:, None])
        sums = list(map(zlib.crc32, rows, sums))
    return sums


def _texts(ids: Any) -> list[str]:
    is_tensor = hasattr(ids, "shape") and not isinstance(ids, pd.Index | pd.Series)
    ids = as_array(ids, "ids", text=True).ravel() if is_tensor else ids
    return [each.decode() if isinstance(each, bytes) else str(each) for each in ids]
