"""Encoding a model's inputs as vectors, without using the model."""

from typing import Any

import numpy as np

from mrin.attribution.adapters.adapter import Adapter
from mrin.attribution.input_encoding import EncodedInputs, InputEncoder
from mrin.attribution.library.data import Data
from mrin.attribution.library.passes import drawn_inputs, joined_by_shape
from mrin.attribution.library.workspace import Workspace
from mrin.attribution.trees import leaves

_SAMPLE_BYTES = 2**26  # of the inputs that the scales are taken from; a batch has as many
_SAMPLE = 128, 2048  # the fewest and the most examples in it


def encoder_of(adapter: Adapter, data: Data, width: int = 0) -> InputEncoder:
    """With a `width` of 0, the encoder gives only the digests and signatures that find copies."""
    tokens = any(each.kind == "lookup" for each in adapter.taps) or any(
        each.dtype == adapter.integers for each in data.form.fields
    )
    data.read_through()
    size = _batch_size(data)
    sample = drawn_inputs(data, size) if len(data) > size else joined_by_shape([each.x for each in data.batches(size)])
    return InputEncoder(list(map(leaves, sample)), tokens=tokens, width=width)


def encoded(data: Data, encoder: InputEncoder, workspace: Workspace | None = None) -> EncodedInputs:
    def encode(batch: Any) -> EncodedInputs:
        return encoder(leaves(batch.x))

    size = max(16, _batch_size(data) // 4)
    return EncodedInputs(*(workspace or Workspace()).compute_rows("Encoding", data, size, encoder.widths, encode))


def _batch_size(data: Data) -> int:
    return int(np.clip(_SAMPLE_BYTES // sum(each.nbytes for each in leaves(next(data.batches(1)).x)), *_SAMPLE))
