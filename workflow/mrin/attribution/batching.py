"""Running a function of one example, or of one batch, on arrays. A `backend` is backends.py or torch_backend.py."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mrin.attribution.trees import count, leaves, take
from mrin.errors import InputError

_BATCH_NUMBERS = 2**24  # of per-example gradients, 16 times as many on a GPU; or an eighth of it of inputs
_BATCH_SIZES = (1, 4, 16, 64, 256)


class ForEachExample:
    """A `function` of some tensors and one example, as a batch of one, that is compiled to take many examples.

    It may call `backend.gradients`. It is vectorised if that is asked for and can be done, and else looped over.
    """

    def __init__(self, backend: Any, function: Callable[..., Any], *, vectorised: bool = True) -> None:
        self.vectorised, self._backend, self._function = vectorised, backend, function
        self._compiled = backend.compiled(self._over, batched=True)

    def __call__(self, *tensors: Any, batch: Any) -> Any:
        """Its stacked results as arrays, for a `batch` of arrays."""
        return on_arrays(self._backend, lambda given: self.of_tensors(*tensors, batch=given), batch)

    def of_tensors(self, *tensors: Any, batch: Any) -> Any:
        try:
            return self._compiled(*tensors, batch)
        except Exception as error:  # each backend has its own errors for what it cannot vectorise
            if not self.vectorised:
                raise InputError(f"the model's gradients cannot be taken one example at a time: {error}") from error
        self.vectorised, self._compiled = False, self._backend.compiled(partial(self._over), batched=True)
        return self.of_tensors(*tensors, batch=batch)

    def _over(self, *arguments: Any) -> Any:
        *tensors, batch = arguments
        return self._backend.over_examples(
            lambda example: self._function(*tensors, take(example, None)), batch, vectorised=self.vectorised
        )


def on_arrays(backend: Any, function: Callable[[Any], Any], batch: Any) -> Any:
    """The results of a `function` of tensors. A backend that compiles for each batch size is shown few sizes."""
    size = count(batch)
    if backend.RECOMPILES:
        batch = take(batch, np.arange(min(each for each in _BATCH_SIZES if each >= size)) % size)
    return take(backend.to_arrays(function(backend.to_tensors(batch))), slice(size))


def examples_at_once(backend: Any, batch: Any, varied: int, room: int = 0) -> int:
    """How many examples like those of `batch` to take at a time, with a gradient each for `varied` weights.

    A caller that has `room` for more numbers than the usual bound gets larger batches.
    """
    inputs = 8 * sum(each[:1].size for each in leaves(batch))
    numbers = max(inputs, varied // (16 if backend.has_gpu() else 1))
    return next((size for size in _BATCH_SIZES[::-1] if size * numbers <= max(room, _BATCH_NUMBERS)), 1)
