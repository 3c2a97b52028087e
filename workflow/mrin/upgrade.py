"""Take over an agent that release 0.1 trained, in place of training the same again."""

from pathlib import Path

import msgspec
import numpy as np

from mrin.agent.kinds import AGENTS
from mrin.attribution.ridge import RidgeInfluence
from mrin.data.examples import Examples
from mrin.errors import InputError
from mrin.explain.teachers import Teachers
from mrin.hdf5 import open_file
from mrin.layout import NAMES, Results
from mrin.settings import Settings
from mrin.store.format_1 import FORMAT_1
from mrin.store.jobs import duplicate
from mrin.store.manifest import read_manifest


def take_over(folder: Path, examples: Examples, settings: Settings, made: Results) -> bool:
    """Whether the agent in a `folder` of format 1 is of these very examples and settings. If so, it is `made`."""
    earlier = Results(folder)
    if not any(
        record.job.step == FORMAT_1 and NAMES.agent().as_posix() in record.files
        for record in read_manifest(folder).records
    ):
        return False
    try:
        if not (_has_settings(earlier, settings) and _was_trained_on(earlier, examples)):
            return False
    except (InputError, KeyError):  # a file is missing or damaged
        return False
    duplicate(earlier.agent(), made.agent())
    duplicate(earlier.tracking(), made.tracking())
    print("The agent that mrin 0.1 trained here has the same data and settings, so it is kept.")
    return True


def _has_settings(earlier: Results, settings: Settings) -> bool:
    with open_file(earlier.agent()) as file:
        seed, recorded = file.attrs["seed"], msgspec.json.decode(file.attrs["settings"])
    return (settings.agent, settings.agent_seed, settings.some("training", "targets")) == ("paper", seed, recorded)


def _was_trained_on(earlier: Results, examples: Examples) -> bool:
    """It kept no digest of its data. But its influence file follows from the agent and every state and target."""
    named = Teachers(list(examples.studies), list(examples.ids), list(examples.levels), examples.simulated)
    if Teachers.read(earlier.tracking()) != named:
        return False
    with open_file(earlier.method("influence")) as file:
        stored = RidgeInfluence.load(file)
    features = AGENTS["paper"].load(earlier.agent()).subject(lambda: examples, earlier.tracking()).features()
    again = RidgeInfluence.solve(features, examples.targets, stored.damping)
    return np.array_equal(again.outputs, stored.outputs) and all(
        np.abs(ours - theirs).max() <= 1e-3 * np.abs(theirs).max()
        for ours, theirs in ((again.projection, stored.projection), (again.residuals, stored.residuals))
    )
