"""Sources of batches: a PyDataset, a tf.data.Dataset or a torch DataLoader. None of their libraries is imported."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mrin.attribution.trees import leaves
from mrin.errors import InputError
from mrin.memory import memory_ceiling

_INFINITE, _UNKNOWN = -1, -2  # tf.data's cardinalities
_LEAST_BYTES = 4096  # that a run holds for each example


def is_stream(x: Any) -> bool:
    """Whether `x` yields batches. A generator counts, although `read_epoch` refuses it."""
    marks = "on_epoch_end", "element_spec", "batch_sampler"
    return isinstance(x, Iterator) or any(mark in dir(x) for mark in marks if not hasattr(x, "shape"))


def read_epoch(source: Any) -> Iterator[tuple[Any, Any, Any]]:
    """The inputs, labels and weights of each batch, as `fit` would read them."""
    if isinstance(source, Iterator):
        raise InputError("a generator can be read only once; pass a PyDataset, a tf.data.Dataset or a DataLoader")
    if hasattr(source, "on_epoch_end"):
        if source.num_batches is None:
            raise InputError("this dataset has no end; give it a length")
        source.on_epoch_end()
        source.on_epoch_begin()
        source = map(source.__getitem__, range(source.num_batches))
    elif hasattr(source, "cardinality") and _is_endless(source):
        raise InputError("this dataset has no end; pass it without repeat()")
    examples, most = 0, memory_ceiling() // _LEAST_BYTES
    for batch in source:
        parts: list[Any] = list(batch) if isinstance(batch, tuple | list) else [batch]
        if len(parts) > 3:
            raise InputError("a batch must be x, (x, y) or (x, y, sample weights)")
        x, y, weights = [*parts, None, None][:3]
        if y is not None and not isinstance(y, list) and not len(_shape(leaves(y)[0])):
            raise InputError("this dataset gives single examples; batch it")
        examples += (*_shape(leaves(x)[0]), 1)[0]
        if examples > most:
            raise InputError(f"this dataset has no end within {most:,} examples, which is all that fits in memory")
        yield x, y, weights


def _is_endless(dataset: Any) -> bool:
    """A filter hides from tf.data that its source has no end, so the steps before it are asked too.

    There is no public list of those steps. Without one, `read_epoch` stops when the memory could hold no more.
    """
    if (size := int(dataset.cardinality())) != _UNKNOWN:
        return size == _INFINITE
    steps, sources = type(dataset).__name__, dataset._inputs() if hasattr(dataset, "_inputs") else []
    if "Repeat" in steps and int(getattr(dataset, "_count", 0)) < 0:
        return True
    return bool(sources) and "Take" not in steps and all(map(_is_endless, sources))


def _shape(values: Any) -> tuple[int, ...]:
    return tuple(values.shape) if hasattr(values, "shape") else np.shape(values)
