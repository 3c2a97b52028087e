"""Run the network once on a test set, and store all that its explanations and its own score need."""

from collections.abc import Iterator, Sequence
from itertools import chain

import msgspec
import numpy as np

from mrin.agent.action import after_turns
from mrin.agent.interface import Forward
from mrin.agent.precision import agent_scores
from mrin.agent.suggestions import Suggestion
from mrin.attribution.methods import FITTED
from mrin.attribution.threads import side_by_side
from mrin.attribution.voting import Votes, inputs_of
from mrin.explain.explanation import ObjectAttribution
from mrin.explain.object_attribution import Splitting, with_objects
from mrin.finished import FinishedRun
from mrin.hdf5 import create_file, text_array
from mrin.layout import Results
from mrin.levels.tensors import output_of
from mrin.logs.instances import Instance
from mrin.logs.study import read_study


def write_activations(run: FinishedRun, name: str, made: Results) -> None:
    """For the test instances of the study `name`, whose ids it also lists."""
    settings, study = run.settings, read_study(run.results.study(name))
    examples = run.examples([run.results.tensors(name)], test=True)
    instances = [each for each in study.instances if each.test]
    mean_target = run.training.targets.mean(axis=0)  # the baseline that ignores the state
    layer = Votes.read(run.results.tracking(), layer=settings.mrin.layer).layer  # which the network must have

    def columns_of(rows: slice) -> dict[str, np.ndarray]:
        batch, own = instances[rows], examples[rows]
        forward, levels = run.agent.forward(own.dense_states()), [study.state(each) for each in batch]
        actions = [
            run.agent.suggest(q, level, each.start, settings.suggestions)
            for q, level, each in zip(forward.q, levels, batch, strict=True)
        ]
        return {
            "fed": inputs_of(layer, forward.layers) != 0,
            "outputs": forward.layers[layer],
            "suggestions": _as_json(actions),
            **dict(_scores(run, forward, batch, actions)),
            **agent_scores(forward.q, mean_target, own, study, batch, levels),
        }

    batches = list(examples.batches())
    # The first goes alone, since it reads the files and has TensorFlow trace the agent.
    found = chain.from_iterable(side_by_side(columns_of, some) for some in (batches[:1], batches[1:]))
    with create_file(made.activations(name)) as file:
        record = settings.record("suggestions", mrin={"layer": layer})
        file.attrs.update(record, study=name, simulated=examples.simulated)
        file["ids"] = text_array(examples.ids)
        for rows, columns in zip(batches, found, strict=True):
            for key, values in columns.items():
                file.require_dataset(key, (len(examples), *values.shape[1:]), values.dtype)[rows] = values
    made.test_ids(name).write_text("".join(f"{instance}\n" for instance in examples.ids), encoding="utf-8")


def _scores(
    run: FinishedRun, forward: Forward, batch: Sequence[Instance], actions: Sequence[Sequence[Suggestion]]
) -> Iterator[tuple[str, np.ndarray]]:
    """Each method's for each whole action and, if `influence` can tell, the objects that taught its first addition."""
    chosen = [
        [output_of(one.object, each.start) for one in action] for action, each in zip(actions, batch, strict=True)
    ]
    turns = [(each.start, [one.object for one in action]) for action, each in zip(actions, batch, strict=True)]
    forward = after_turns(forward, turns)
    for name in FITTED:
        yield name, run.method(name).scores(run.agent.queries(forward, chosen))
    if isinstance(method := run.method("influence"), Splitting):
        queries = run.agent.queries(forward, [outputs[:1] for outputs in chosen])
        answers = with_objects(method, queries, run.teachers, run.training, 1)
        lessons = (
            ObjectAttribution(action[0].object, answer.instances) if action else None
            for action, (answer, _) in zip(actions, answers, strict=True)
        )
        yield "lessons", _as_json(list(lessons))


def _as_json(values: Sequence[object]) -> np.ndarray:
    return text_array(msgspec.json.encode(each).decode() for each in values)
