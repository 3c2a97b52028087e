"""Where a set-up keeps its large arrays: in memory, in a temporary file, or in a folder from which it can resume."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, Any, TypeVar

import numpy as np

from mrin.attribution.library.data import Batch, Data
from mrin.attribution.library.progress import progress_bar
from mrin.attribution.library.records import read_record, write_record
from mrin.attribution.trees import take
from mrin.errors import InputError
from mrin.hdf5 import create_file, open_file, text_array
from mrin.memory import spare_memory

_MARKER = "mrin-workspace"
_SECONDS = 5  # between two writes to the disk; a crash loses no more work than that

T = TypeVar("T")


class Workspace:
    """Without a `folder`, nothing outlives the process."""

    def __init__(self, folder: Path | str | None = None, *, progress: bool = False) -> None:
        self.folder, self.progress = None if folder is None else Path(folder).expanduser().absolute(), progress
        if self.folder is None or (self.folder / _MARKER).exists():
            return
        if self.folder.exists() and (not self.folder.is_dir() or any(self.folder.iterdir())):
            raise InputError("folder must be new, empty, or one that mrin.attribute has used", folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / _MARKER).touch()

    def require(self, what: str, describe: Callable[[], str | float]) -> None:
        """Refuse a folder that was created with a different value of `describe()`. A number may differ by rounding."""
        if self.folder is None:
            return
        now = describe()
        then: Any = self.cached(what.replace(" ", "-"), type(now), lambda: now)
        if now != then and not (isinstance(now, float) and np.isclose(now, then, rtol=1e-3, atol=0)):
            raise InputError(f"this folder was created with {what}; delete it, or use another folder", self.folder)

    def check_data(self, data: Data) -> None:
        """Refuse data that the folder was not created with, and give a shuffling dataset its earlier row numbers."""
        if self.folder is not None:
            data.read_through()
            self.require("other data", data.fingerprint)
            data.reorder(self.cached("ids", np.ndarray, lambda: text_array(data.ids)))

    def cached(self, name: str, kind: Any, make: Callable[[], T], **held: np.ndarray) -> T:
        """The result of `make()`, read from the folder if it is there. Fields that are `held` are not stored."""
        if self.folder is None:
            return make()
        path = self.folder / f"{name}.h5"
        if path.exists():
            with open_file(path) as file:
                found = read_record(file["value"], kind)
            return replace(found, **held) if held else found
        made: Any = make()
        with create_file(path) as file:
            write_record(file, "value", replace(made, **dict.fromkeys(held, np.empty(0))) if held else made)
        return made

    def compute_rows(
        self,
        title: str,
        data: Data,
        size: int,
        widths: list[int],
        function: Callable[[Batch], Sequence[np.ndarray]],
        dtype: type = np.float32,
    ) -> list[np.ndarray]:
        """Arrays (examples, width) of what a `function` gives for batches of some `size`. No row is done twice."""
        data.read_through()
        ends = np.cumsum([0, *widths]) * len(data) * np.dtype(dtype).itemsize
        whole = self._allocate(title.lower(), int(ends[-1]) + len(data))
        *parts, marks = np.split(np.asarray(whole), ends[1:])
        arrays: list[np.ndarray] = [
            each.view(dtype).reshape(len(data), width) for each, width in zip(parts, widths, strict=True)
        ]
        done, written = marks.astype(bool), time.monotonic()

        def commit() -> None:
            """A row is marked only once it is on the disk."""
            if self.folder is not None and isinstance(whole, np.memmap):
                whole.flush()
                marks[:] = done
                whole.flush()

        try:
            with progress_bar(self.progress, title, "example", total=int((~done).sum())) as bar:
                for batch in [] if done.all() else data.batches(size):
                    if not (wanted := ~done[batch.rows]).any():
                        continue
                    batch = batch if wanted.all() else take(batch, wanted)
                    for array, found in zip(arrays, function(batch), strict=True):
                        array[batch.rows] = found
                    done[batch.rows] = True
                    bar.update(len(batch.rows))
                    if time.monotonic() - written > _SECONDS:
                        commit()
                        written = time.monotonic()
        finally:
            commit()
        return arrays

    def _allocate(self, name: str, size: int) -> np.ndarray:
        """Bytes that are 0, or as they were left."""
        if self.folder is not None:
            with (path := self.folder / f"{name}.bin").open("a+b") as file:
                return _mapped(file, size, path)
        if size < 2**20 or size < spare_memory() / 2:
            return np.zeros(size, np.uint8)
        with TemporaryFile() as file:
            return _mapped(file, size, Path(gettempdir()))


def _mapped(file: IO[bytes], size: int, place: Path) -> np.ndarray:
    """The space is claimed first, since a write to a mapped file on a full disk kills the process."""
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
        file.truncate(size)
    except OSError as error:
        problem = f"the features need {size / 2**30:.1f} GiB of disk ({error.strerror}); pass a folder that has room"
        raise InputError(problem, place) from None
    return np.memmap(file, np.uint8, "r+", shape=size)
