"""Streams each step's weight changes into HDF5, and finds the most responsible instance for each weight.

The file has `ids`, each epoch's `loss`, and for each tracked layer a group with:

    sums     (n, filters, ...)      each instance's signed changes, summed over training
    mrin     (filters, ...)         the instance with the largest |sum|, or −1 if the weight never changed
    totals   (n, filters)           each instance's |sums|, added up over a filter
    initial, final (filters, ...)   the weights
    steps    (steps, filters, ...)  every step's changes, if kept; `step_instances` says whose they are
"""

from collections.abc import Mapping, Sequence

import h5py
import numpy as np

from mrin.hdf5 import BUFFER_BYTES, read_texts, row_blocks, text_array


def lay_out(
    file: h5py.File,
    ids: Sequence[str],
    kernels: Mapping[str, np.ndarray],
    order: np.ndarray,
    *,
    keep_steps: bool,
) -> None:
    """Prepare an empty file. `kernels` are the first weights, and `order` has each step's instance.

    All space is taken now, so a full disk shows at once and a kill later on cannot harm the file's structure.
    """

    def allocate(name: str, shape: tuple[int, ...], kind: str = "f4") -> None:
        early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        file.create_dataset(name, shape, kind, dcpl=early, fillvalue=0, fill_time="alloc")

    file["ids"] = text_array(ids)
    file["layers"] = text_array(kernels)
    file["step_instances"] = order
    allocate("loss", (len(order) // len(ids),), "f8")
    lengths = {"sums": len(ids), "steps": len(order)} if keep_steps else {"sums": len(ids)}
    for layer, kernel in kernels.items():
        initial = file.create_dataset(f"{layer}/initial", data=_filters_first(kernel), dtype="f4")
        for name, length in lengths.items():
            allocate(f"{layer}/{name}", (length, *initial.shape))
        allocate(f"{layer}/final", initial.shape)
        allocate(f"{layer}/mrin", initial.shape, "i4")
        allocate(f"{layer}/totals", (len(ids), len(initial)))
    file.flush()


class Tracker:
    """Takes the kernels after each step, from `step` on, in a file that `lay_out` prepared."""

    def __init__(self, file: h5py.File, kernels: Mapping[str, np.ndarray], step: int = 0) -> None:
        self.file = file
        self.order = file["step_instances"][:]
        self.step = self._flushed = step
        self.layers = read_texts(file["layers"])
        self._capacity = max(1, BUFFER_BYTES // sum(4 * kernel.size for kernel in kernels.values()))
        # Row 0 has the weights as they were at the last flush.
        self._weights = [np.empty((self._capacity + 1, *kernels[name].shape), "f4") for name in self.layers]
        for weights, name in zip(self._weights, self.layers, strict=True):
            weights[0] = kernels[name]

    def record(self, kernels: Sequence[np.ndarray]) -> None:
        self.step += 1
        for weights, kernel in zip(self._weights, kernels, strict=True):
            weights[self.step - self._flushed] = kernel
        if self.step - self._flushed == self._capacity:
            self.flush()

    def flush(self) -> None:
        """Add the buffered changes to their instances' sums, in step order, so that timing changes no bit."""
        count = self.step - self._flushed
        if not count:
            return
        instances, rows = np.unique(self.order[self._flushed : self.step], return_inverse=True)
        for layer, weights in zip(self.layers, self._weights, strict=True):
            group = self.file[layer]
            changes = np.moveaxis(np.diff(weights[: count + 1], axis=0), -1, 1)
            sums = group["sums"][instances]
            for row, change in zip(rows, changes, strict=True):
                sums[row] += change
            group["sums"][instances] = sums
            if "steps" in group:
                group["steps"][self._flushed : self.step] = changes
            weights[0] = weights[count]
        self._flushed = self.step
        self.file.flush()

    def finish(self) -> None:
        self.flush()
        for layer, weights in zip(self.layers, self._weights, strict=True):
            group = self.file[layer]
            group["final"][...] = _filters_first(weights[0])
            group["mrin"][...], group["totals"][...] = most_responsible_instances(group["sums"])


def most_responsible_instances(sums: h5py.Dataset | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A layer's MRIN array, and each instance's total change to each filter. Only now is the sign dropped."""
    mrin = np.full(sums.shape[1:], -1, np.int32)
    largest = np.zeros(sums.shape[1:], np.float32)
    totals = np.empty(sums.shape[:2], np.float32)
    for rows in row_blocks(sums):
        sizes = np.abs(sums[rows])
        best = sizes.max(axis=0)
        mrin = np.where(best > largest, rows.start + sizes.argmax(axis=0), mrin).astype(np.int32)
        largest = np.maximum(largest, best)
        totals[rows] = sizes.reshape(*sizes.shape[:2], -1).sum(axis=2)
    return mrin, totals


def _filters_first(kernel: np.ndarray) -> np.ndarray:
    return np.moveaxis(kernel, -1, 0)
