"""Tell a Snakemake lock whose owner is alive from one that a kill left behind.

Every Snakemake that runs this workflow holds a shared lock of the operating system's, which dies with it.
"""

import fcntl
import os
import shutil
from pathlib import Path

_STATE = Path(".snakemake")


def announce_life() -> None:
    """Hold the lock until this process ends."""
    fcntl.flock(_open(Path()), fcntl.LOCK_SH)


def clear_dead_locks(directory: Path) -> bool:
    """Remove Snakemake's locks if nobody holds them, and say whether there were any."""
    locks = directory / _STATE / "locks"
    if not any(locks.glob("*")):
        return False
    descriptor = _open(directory)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(locks)
    except BlockingIOError:
        return False
    finally:
        os.close(descriptor)
    return True


def _open(directory: Path) -> int:
    (directory / _STATE).mkdir(exist_ok=True)
    return os.open(directory / _STATE / "alive", os.O_RDWR | os.O_CREAT, 0o666)
