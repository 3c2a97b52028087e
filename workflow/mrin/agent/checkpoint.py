"""What an interrupted training leaves behind, so that the next one carries on to the same bits."""

import fcntl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from mrin.attribution.tracking import Tracker
from mrin.errors import InputError
from mrin.files import atomic, sync
from mrin.hdf5 import open_file, row_blocks

_TIME_SHARE = 1 / 40  # of training, at most, goes on checkpoints


class Checkpoint:
    """`fingerprint` stands for the inputs and settings. A checkpoint with another is never used."""

    def __init__(self, folder: Path, fingerprint: str, seconds: float) -> None:
        self.fingerprint = fingerprint
        self.seconds = seconds
        self.store = folder / "tracking.h5"  # the tracker's working file
        self._path = folder / "checkpoint.h5"
        self._due = time.monotonic() + seconds

    def usable(self) -> bool:
        try:
            with open_file(self._path) as file, open_file(self.store):
                return file.attrs["fingerprint"] == self.fingerprint
        except InputError:
            return False

    def restore(self, state: Sequence, store: h5py.File) -> np.ndarray:
        """Put back an engine's state and the sums. Returns the losses of the steps done."""
        with open_file(self._path) as file:
            for index, part in enumerate(state):
                if isinstance(part, np.ndarray):
                    file[f"state/{index}"].read_direct(part)
                else:
                    part.assign(file[f"state/{index}"][()])
            for layer, sums in file["sums"].items():
                for rows in row_blocks(sums):
                    store[layer]["sums"][rows] = sums[rows]
            return file["losses"][:]

    def save_if_due(self, state: Sequence, tracker: Tracker, losses: np.ndarray) -> None:
        began = time.monotonic()
        if began < self._due:
            return
        tracker.flush()
        sync(self.store)
        with atomic(self._path) as scratch:
            with open_file(scratch, "w") as file:
                file.attrs["fingerprint"] = self.fingerprint
                file["losses"] = losses[: tracker.step]
                for index, part in enumerate(state):
                    file[f"state/{index}"] = np.asarray(part)
                for layer in tracker.layers:
                    tracker.file.copy(f"{layer}/sums", file.require_group("sums"), name=layer)
            sync(scratch)
        ended = time.monotonic()
        self._due = ended + max(self.seconds, (ended - began) / _TIME_SHARE)

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
        self.store.unlink(missing_ok=True)


@contextmanager
def sole_use(folder: Path) -> Iterator[None]:
    """Wait out a training that outlived its Snakemake, so that two never write one checkpoint."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another training that is using {folder}.", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        except OSError:  # the file system has no locks, and the run's own lock must do
            pass
        yield
