"""Train the paper's agent while each instance's weight changes stream into HDF5."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from mrin.agent.checkpoint import Checkpoint
from mrin.agent.paper.fused import FusedEngine
from mrin.agent.paper.model import PaperAgent, limit_threads
from mrin.agent.paper.needs import check_needs
from mrin.agent.paper.reference import KerasEngine
from mrin.attribution.loop import DivergedError, shuffled_order, tracked_steps
from mrin.attribution.tracking import Tracker, lay_out
from mrin.data.examples import Examples
from mrin.hdf5 import open_file, text_array
from mrin.settings import Training

# Adam bounds each step, so a runaway loss stays finite: it shows against that of predicting zeros.
_DIVERGED = 1e4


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


def train(
    examples: Examples,
    settings: Training,
    seed: int,
    checkpoint: Checkpoint,
    *,
    order: np.ndarray | None = None,
    attributes: Mapping[str, object] | None = None,
    progress: bool = False,
    after_epoch: Callable[[PaperAgent], None] | None = None,
) -> PaperAgent:
    """Train, from the checkpoint if it is usable. The finished store is at `checkpoint.store`."""
    order = shuffled_order(len(examples), settings.epochs, seed) if order is None else order
    fused = settings.engine == "fused"
    engine = FusedEngine(examples, order, settings, seed) if fused else KerasEngine(examples, settings, seed)
    losses, done = np.zeros(len(order)), 0
    resuming = checkpoint.usable()
    if not resuming:
        checkpoint.discard()
    try:
        with open_file(checkpoint.store, "r+" if resuming else "w") as store:
            if resuming:
                earlier = checkpoint.restore(engine.state(), store)
                done = len(earlier)
                losses[:done] = earlier
                print(f"Resuming from the checkpoint at step {done} of {len(order)}.", flush=True)
            else:
                store.attrs.update(attributes or {})
                store["studies"], store["levels"] = text_array(examples.studies), text_array(examples.levels)
                lay_out(store, examples.ids.tolist(), engine.kernels(), order, keep_steps=settings.keep_steps)
            tracker = Tracker(store, engine.kernels(), done)
            for done in tracked_steps(engine, examples.example, tracker, losses, progress=progress):
                checkpoint.save_if_due(engine.state(), tracker, losses)
                if after_epoch and done % len(examples) == 0:
                    after_epoch(engine.agent())
        _check_convergence(examples, losses)
    except DivergedError:
        checkpoint.discard()
        raise
    return engine.agent()


def _check_convergence(examples: Examples, losses: np.ndarray) -> None:
    zeros = np.square(examples.targets.data, dtype=float).sum() / np.prod(examples.targets.shape)
    last = losses[-len(examples) :].mean()
    if last > _DIVERGED * max(zeros, losses[0]):
        raise DivergedError(
            f"the loss diverged to {last:.3g}, where predicting zeros scores {zeros:.3g}; lower the learning rate"
        )
