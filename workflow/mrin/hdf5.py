"""HDF5 files that carry a format version."""

import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from threading import current_thread, main_thread
from types import FrameType
from typing import Any

import h5py
import numpy as np

from mrin.errors import InputError
from mrin.files import atomic, check_stamp, stamp

BUFFER_BYTES = 16 * 2**20


class _Output(FileIO):
    """A file whose writes never fail, as far as HDF5 can tell. The first failure is kept for `check` to raise.

    HDF5 cannot close a file after a failed write, as on a full disk, and then crashes the process.
    """

    failure: BaseException | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = self.failure or OSError(error.errno, error.strerror, self.name)
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        try:
            super().truncate(size)
        except OSError as error:
            self.failure = self.failure or OSError(error.errno, error.strerror, self.name)
        return size or 0

    def readinto(self, buffer: Any) -> int:
        """HDF5 expects zeros past the end of the file."""
        rest = memoryview(buffer).cast("B")
        while count := super().readinto(rest):
            rest = rest[count:]
        rest[:] = bytes(len(rest))
        return len(buffer)

    def check(self) -> None:
        if self.failure:
            raise self.failure from None


class _WritableFile(h5py.File):
    """If a write has failed, flushing or closing it raises that error."""

    def __init__(self, path: Path, mode: str) -> None:
        self._output = _Output(str(path), "w+" if mode == "w" else mode)
        super().__init__(path, mode, driver="fileobj", fileobj=self._output)
        if current_thread() is main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._interrupt)

    def flush(self) -> None:
        super().flush()
        self._output.check()

    def close(self) -> None:
        with self._output:
            super().close()
        if signal.getsignal(signal.SIGINT) == self._interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        self._output.check()

    def _interrupt(self, _number: int, frame: FrameType | None) -> None:
        """Ctrl-C within a write, to this file or to one that was opened after it, would be a failure too."""
        if not (frame and isinstance(output := frame.f_locals.get("self"), _Output)):
            raise KeyboardInterrupt
        output.failure = KeyboardInterrupt()


def open_file(path: Path, mode: str = "r") -> h5py.File:
    """Open without HDF5's own locks, which fail on NFS. A file has one writer, and is renamed when whole."""
    if mode == "w":
        file = _WritableFile(path, mode)
        file.attrs.update(stamp())
        return file
    try:
        file = h5py.File(path, mode, locking=False) if mode == "r" else _WritableFile(path, mode)
    except FileNotFoundError:
        raise InputError("there is no such file", path) from None
    except OSError as error:
        raise InputError(f"this is not a whole HDF5 file ({error})", path) from None
    try:
        check_stamp(file.attrs, path)
    except InputError:
        file.close()  # a notebook keeps the traceback, and HDF5 would not let its owner write the file meanwhile
        raise
    return file


@contextmanager
def create_file(path: Path) -> Iterator[h5py.File]:
    """A new file, which appears at `path` only if the block succeeds."""
    with atomic(path) as scratch, open_file(scratch, "w") as file:
        yield file


def ordered_group(parent: h5py.Group, name: str) -> h5py.Group:
    """A new group that lists its members as they were added. h5py's `track_order` would also store the time."""
    options = h5py.h5p.create(h5py.h5p.GROUP_CREATE)
    options.set_link_creation_order(h5py.h5p.CRT_ORDER_TRACKED | h5py.h5p.CRT_ORDER_INDEXED)
    options.set_obj_track_times(False)
    return h5py.Group(h5py.h5g.create(parent.id, name.encode(), gcpl=options))


def row_blocks(array: h5py.Dataset | np.ndarray) -> Iterator[slice]:
    """Slices that go through an array's rows in bounded memory."""
    rows = max(1, BUFFER_BYTES // max(1, array.dtype.itemsize * int(np.prod(array.shape[1:]))))
    return (slice(first, min(first + rows, len(array))) for first in range(0, len(array), rows))


def text_array(texts: Iterable[str]) -> np.ndarray:
    return np.array(list(texts), dtype=h5py.string_dtype())


def read_texts(dataset: h5py.Dataset) -> list[str]:
    return dataset.asstr()[:].tolist()
