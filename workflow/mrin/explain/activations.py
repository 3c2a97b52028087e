"""Run the network once on a test set, and store all that its explanations and its own score need."""

from pathlib import Path

import msgspec
import numpy as np

from mrin.agent.paper.model import Agent
from mrin.agent.suggestions import suggest
from mrin.attribution.ridge import RidgeInfluence
from mrin.data.examples import Examples
from mrin.explain.explanation import INPUT_OF
from mrin.explain.influence import influence_scores
from mrin.hdf5 import create_file, text_array
from mrin.levels.level import Level
from mrin.levels.tensors import output_of
from mrin.logs.instances import Instance
from mrin.logs.study import Study
from mrin.settings import Settings, Suggestions


def write_activations(
    path: Path,
    study: Study,
    examples: Examples,
    *,
    agent: Agent,
    influence: RidgeInfluence,
    mean_target: np.ndarray,
    settings: Settings,
) -> None:
    """`examples` are the study's test instances, and `mean_target` is the baseline that ignores the state."""
    instances = [each for each in study.instances if each.test]
    layer = settings.mrin.layer
    with create_file(path) as file:
        file.attrs.update(settings.record("suggestions", "mrin"), study=study.name, simulated=study.simulated)
        file["ids"] = text_array(examples.ids)
        for rows, forward in agent.batches(examples):
            batch = instances[rows]
            levels = [study.state(each) for each in batch]
            actions = [
                suggest(q, level, each.start, settings.suggestions)
                for q, level, each in zip(forward.q, levels, batch, strict=True)
            ]
            chosen = [
                [output_of(one.object, each.start) for one in action]
                for action, each in zip(actions, batch, strict=True)
            ]
            targets = examples.targets[rows].toarray()
            predictions = {"agent": forward.q, "baseline": np.broadcast_to(mean_target, targets.shape)}
            columns = {
                "fed": forward.layers[INPUT_OF[layer]] != 0,
                "outputs": forward.layers[layer],
                "suggestions": text_array(msgspec.json.encode(action).decode() for action in actions),
                "influence": influence_scores(influence, forward.features, chosen),
                "squared_error/zeros": np.square(targets).sum(axis=1),
            }
            for name, q in predictions.items():
                columns[f"squared_error/{name}"] = np.square(q - targets).sum(axis=1)
                columns[f"precision/{name}"] = np.array(
                    [_precision_at_10(*each) for each in zip(q, levels, batch, strict=True)]
                )
            for name, values in columns.items():
                file.require_dataset(name, (len(examples), *values.shape[1:]), values.dtype)[rows] = values


def _precision_at_10(q: np.ndarray, level: Level, instance: Instance) -> float:
    """The share of the ten best legal placements that the partner made and the designer kept."""
    kept = {addition for addition, stays in zip(instance.additions, instance.kept, strict=True) if stays}
    best = suggest(q, level, instance.start, Suggestions(threshold=-np.inf, limit=10))
    return sum(each.object in kept for each in best) / 10
