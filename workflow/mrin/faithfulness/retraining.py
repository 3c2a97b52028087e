"""Train an agent for a trial, and store its values for the queries."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import h5py
import numpy as np
from msgspec.structs import replace

from mrin.agent.interface import Agent, Forward
from mrin.agent.kinds import AGENTS
from mrin.agent.training import trained_aside
from mrin.errors import InputError
from mrin.faithfulness.schedule import needs
from mrin.faithfulness.trials import Trial
from mrin.hdf5 import create_file, open_file
from mrin.layout import Results
from mrin.settings import Settings


def retrain(name: str, trial: Trial, given: Results, made: Results, settings: Settings) -> None:
    """Train for the trial `name`, and store the values of what its reference asks."""
    if not needs(name):
        raise InputError(f"the trial {name} is one for `mrin attribute`")
    with open_file(given.trial(*needs(name))) as reference:
        chosen = reference["chosen"][:]
    with trained(trial, settings) as (agent, _):
        q = agent.values(asked_of(agent, trial))
    with trial_file(made.trial(name), q, chosen, settings):
        pass


def asked_of(agent: Agent, trial: Trial) -> Forward:
    """The queries' states. An agent that samples is asked about a placement given the final level's earlier ones."""
    return agent.forward(trial.queries.dense_states())._replace(added=(trial.queries.targets > 0).toarray())


def trained(
    trial: Trial, settings: Settings, after_epoch: Callable[[Agent], None] | None = None
) -> AbstractContextManager[tuple[Agent, Path]]:
    """The agent, and its tracking file for as long as the block lasts."""
    examples, training = trial.training, settings.agent_training
    if not len(examples):  # the empty coalition: an agent as it starts
        examples, training = trial.queries[:1], replace(training, learning_rate=0.0, epochs=1)
    return trained_aside(examples, training, trial.seed, order=trial.order, after_epoch=after_epoch)


@contextmanager
def trial_file(path: Path, q: np.ndarray, chosen: np.ndarray, settings: Settings) -> Iterator[h5py.File]:
    """It has `values`: each query's total Q over its `chosen` outputs."""
    with create_file(path) as file:
        file.attrs.update(settings.record(AGENTS[settings.agent].section, "training_seed"))
        file["values"] = q.sum(axis=1, where=chosen, dtype=float)
        yield file
