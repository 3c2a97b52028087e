"""Train an agent for a trial, and store its Q values for the queries."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
from msgspec.structs import replace

from mrin.agent.checkpoint import Checkpoint
from mrin.agent.interface import Agent
from mrin.agent.kinds import AGENTS
from mrin.faithfulness.trials import Trial
from mrin.hdf5 import create_file
from mrin.settings import Settings


def retrain(path: Path, trial: Trial, settings: Settings) -> None:
    """Train, and store `q`."""
    with trained(trial, settings) as (agent, _):
        q = agent.forward(trial.queries.dense_states()).q
    with trial_file(path, q, settings):
        pass


@contextmanager
def trained(
    trial: Trial, settings: Settings, after_epoch: Callable[[Agent], None] | None = None
) -> Iterator[tuple[Agent, Path]]:
    """The agent, and its tracking file for as long as the block lasts."""
    examples, training = trial.training, replace(settings.training, keep_steps=False)
    if not len(examples):  # the empty coalition: an agent as it starts
        examples, training = trial.queries[:1], replace(training, learning_rate=0.0, epochs=1)
    train = AGENTS[settings.agent].trainer("train")
    with TemporaryDirectory() as folder:
        never = Checkpoint(Path(folder), fingerprint="", seconds=np.inf)
        yield train(examples, training, trial.seed, never, order=trial.order, after_epoch=after_epoch), never.store


@contextmanager
def trial_file(path: Path, q: np.ndarray, settings: Settings) -> Iterator[h5py.File]:
    with create_file(path) as file:
        file.attrs.update(settings.record("training", "training_seed"))
        file.create_dataset("q", data=q, compression=1)  # mostly zeros
        yield file
