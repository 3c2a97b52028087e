"""Train an agent for a trial, and store its Q values for the queries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
from msgspec.structs import replace

from mrin.agent.checkpoint import Checkpoint
from mrin.agent.paper.model import Agent
from mrin.agent.training import train
from mrin.faithfulness.trials import Trial
from mrin.settings import Training


@contextmanager
def trained(
    trial: Trial, settings: Training, after_epoch: Callable[[Agent], None] | None = None
) -> Iterator[tuple[Agent, Path]]:
    """The agent, and its tracking file for as long as the block lasts."""
    examples = trial.training
    settings = replace(settings, keep_steps=False)
    if not len(examples):  # the empty coalition: an agent as it starts
        examples, settings = trial.queries[:1], replace(settings, learning_rate=0.0, epochs=1)
    with TemporaryDirectory() as folder:
        never = Checkpoint(Path(folder), fingerprint="", seconds=np.inf)
        yield (
            train(examples, settings, trial.seed, never, order=trial.order, after_epoch=after_epoch),
            never.store,
        )


def store_q(file: h5py.File, q: np.ndarray) -> None:
    file.create_dataset("q", data=q, compression=1)  # mostly zeros
