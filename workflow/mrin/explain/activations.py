"""Run the network once on a test set, and store all that its explanations and its own score need."""

import msgspec
import numpy as np

from mrin.agent.suggestions import suggest
from mrin.attribution.method import Queries
from mrin.attribution.voting import inputs_of
from mrin.finished import FinishedRun
from mrin.hdf5 import create_file, text_array
from mrin.layout import Results
from mrin.levels.level import Level
from mrin.levels.tensors import output_of
from mrin.logs.instances import Instance
from mrin.logs.study import read_study
from mrin.settings import Suggestions


def write_activations(run: FinishedRun, name: str, made: Results) -> None:
    """For the test instances of the study `name`, whose ids it also lists."""
    settings, study, examples = (
        run.settings,
        read_study(run.results.study(name)),
        run.examples([run.results.tensors(name)], test=True),
    )
    instances = [each for each in study.instances if each.test]
    mean_target = run.training.targets.mean(axis=0)  # the baseline that ignores the state
    layer = settings.mrin.layer
    with create_file(made.activations(name)) as file:
        file.attrs.update(
            settings.record("suggestions", mrin={"layer": layer}), study=name, simulated=examples.simulated
        )
        file["ids"] = text_array(examples.ids)
        for rows in examples.batches():
            batch, forward = instances[rows], run.agent.forward(examples[rows].dense_states())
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
                "fed": inputs_of(layer, forward.layers) != 0,
                "outputs": forward.layers[layer],
                "suggestions": text_array(msgspec.json.encode(action).decode() for action in actions),
                "influence": run.method("influence").scores(Queries.about(forward.layers, chosen, forward.q.shape[1])),
                "squared_error/zeros": np.square(targets).sum(axis=1),
            }
            for predictor, q in predictions.items():
                columns[f"squared_error/{predictor}"] = np.square(q - targets).sum(axis=1)
                columns[f"precision/{predictor}"] = np.array(
                    [_precision_at_10(*each) for each in zip(q, levels, batch, strict=True)]
                )
            for key, values in columns.items():
                file.require_dataset(key, (len(examples), *values.shape[1:]), values.dtype)[rows] = values
    made.test_ids(name).write_text("".join(f"{instance}\n" for instance in examples.ids), encoding="utf-8")


def _precision_at_10(q: np.ndarray, level: Level, instance: Instance) -> float:
    """The share of the ten best legal placements that the partner made and the designer kept."""
    kept = {addition for addition, stays in zip(instance.additions, instance.kept, strict=True) if stays}
    best = suggest(q, level, instance.start, Suggestions(threshold=-np.inf, limit=10))
    return sum(each.object in kept for each in best) / 10
