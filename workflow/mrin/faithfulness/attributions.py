"""Every method's score of every training instance, for a trial's queries."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from mrin.agent.kinds import AGENTS
from mrin.agent.precision import best_details
from mrin.agent.suggestions import suggest
from mrin.attribution.methods import METHODS
from mrin.explain.object_attribution import Splitting, with_objects
from mrin.explain.teachers import Teachers
from mrin.faithfulness.retraining import asked_of, trained, trial_file
from mrin.faithfulness.trials import Trial
from mrin.hdf5 import ordered_group
from mrin.levels.tensors import output_of
from mrin.logs.study import Study
from mrin.settings import Settings, Suggestions


def write_attributions(path: Path, trial: Trial, studies: Mapping[str, Study], settings: Settings) -> None:
    """Train, then store `values`, each query's `chosen` outputs, `scores/{method}` and `{method}/{variant}`."""
    snapshots: list[tuple] = []
    with trained(
        trial, settings, lambda agent: snapshots.append(agent.snapshot(trial.training, trial.queries))
    ) as done:
        agent, tracking = done
        seen, asked = zip(*snapshots, strict=True)
        forward = asked_of(agent, trial)
        queries = agent.queries(forward, list(_asked_outputs(trial, studies, forward.q, settings)))._replace(
            epochs=asked
        )
        subject = agent.subject(lambda: trial.training, tracking)._replace(epochs=seen, seed=trial.seed)
        with trial_file(path, agent.values(forward), queries.chosen, settings) as file:
            file.create_dataset("chosen", data=queries.chosen, compression=1)
            scores = ordered_group(file, "scores")
            for name, listed in ((each, AGENTS[settings.agent].method(each)) for each in METHODS):
                if listed.options.get("layer", "state") not in forward.layers:  # a user's network may have fewer
                    continue
                method = listed.fit(subject)
                if variants := method.variants(queries):
                    file.create_group(name).update(variants)
                scores[name] = variants["all"] if variants else method.scores(queries)
                if trial.planted and isinstance(method, Splitting):
                    answers = with_objects(method, queries, Teachers.read(tracking), trial.training, 1)
                    file[f"named_object/{name}"] = [
                        any(each.object in wanted for each in answer.instances)
                        for (answer, _), wanted in zip(answers, trial.planted.objects, strict=True)
                    ]
            if trial.planted:
                file["source"] = trial.planted.source


def _asked_outputs(
    trial: Trial, studies: Mapping[str, Study], q: np.ndarray, settings: Settings
) -> Iterator[list[int]]:
    """Those that the trial names, or else each query's best suggestions: with hindsight, its one best detail."""
    if trial.planted:
        yield from trial.planted.outputs[:, None].tolist()
        return
    instances = {(name, each.id): each for name, study in studies.items() for each in study.instances}
    for study, query, values in zip(trial.queries.studies, trial.queries.ids, q, strict=True):
        instance = instances[study, query]
        level = studies[study].state(instance)
        if settings.hindsight:
            best = best_details(values, level, instance.start, 1)
        else:
            wide = Suggestions(threshold=-np.inf, limit=settings.faithfulness.outputs)
            best = [each.object for each in suggest(values, level, instance.start, wide)]
        yield [output_of(each, instance.start) for each in best]
