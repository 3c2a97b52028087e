"""What the training of the paper's agent needs."""

from pathlib import Path

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from mrin.agent.paper.fused import FusedEngine
from mrin.agent.paper.needs import check_needs
from mrin.agent.paper.reference import KerasEngine
from mrin.agent.threads import limit_threads
from mrin.data.examples import Examples
from mrin.settings import Training


def engine(examples: Examples, order: np.ndarray, settings: Training, seed: int) -> FusedEngine | KerasEngine:
    fused = settings.engine == "fused"
    return FusedEngine(examples, order, settings, seed) if fused else KerasEngine(examples, settings, seed)


def use_threads(threads: int, settings: Training) -> None:
    """Keep to `threads`. Under the fused engine they are Numba's: the convolutions are too small to share out."""
    limit_threads(1 if settings.engine == "fused" else threads)
    # OpenMP's threads spin while they wait, which makes a step many times slower on a machine with other work.
    numba.config.THREADING_LAYER = "workqueue"
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    threadpool_limits(threads, "blas")


def check_resources(examples: Examples, settings: Training, folder: Path) -> None:
    """Refuse now a training that would run out of memory, or of disk in `folder`."""
    check_needs(settings, len(examples.outputs()), len(examples), folder)
