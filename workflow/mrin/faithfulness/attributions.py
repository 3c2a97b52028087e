"""Every method's score of every training instance, for a trial's queries."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from mrin.agent.interface import Agent, subject_of
from mrin.agent.suggestions import suggest
from mrin.attribution.method import LastLayer, Queries
from mrin.attribution.methods import METHODS
from mrin.attribution.tracin import TracIn
from mrin.faithfulness.retraining import trained, trial_file
from mrin.faithfulness.trials import Trial
from mrin.levels.tensors import output_of
from mrin.logs.study import Study
from mrin.settings import Settings, Suggestions


def attribute(path: Path, trial: Trial, studies: Mapping[str, Study], settings: Settings) -> None:
    """Train, then store `q`, each query's `chosen` outputs, `scores/{method}` and `tracin/{variant}`."""
    seen: list[LastLayer] = []
    asked: list[LastLayer] = []

    def keep(agent: Agent) -> None:
        seen.append(agent.last_layer(trial.training, of_loss=True))
        asked.append(agent.last_layer(trial.queries, of_loss=False))

    with trained(trial, settings, keep) as (agent, tracking):
        forward = agent.forward(trial.queries.dense_states())
        outputs = list(_asked_outputs(trial, studies, forward.q, settings.faithfulness.outputs))
        queries = Queries.about(forward.layers, outputs, forward.q.shape[1])._replace(epochs=asked)
        subject = subject_of(agent, trial.training, tracking)._replace(epochs=seen, seed=trial.seed)
        with trial_file(path, forward.q, settings) as file:
            file.create_dataset("chosen", data=queries.chosen, compression=1)
            scores = file.create_group("scores", track_order=True)
            for name, listed in METHODS.items():
                method = listed.fit(subject)
                scores[name] = method.scores(queries)
                if isinstance(method, TracIn):
                    file.create_group(name).update(method.variants(queries))
            if trial.source is not None:
                file["source"] = trial.source


def _asked_outputs(trial: Trial, studies: Mapping[str, Study], q: np.ndarray, count: int) -> Iterator[list[int]]:
    """Those that the trial names, or else each query's best suggestions."""
    instances = {(name, each.id): each for name, study in studies.items() for each in study.instances}
    for study, query, values in zip(trial.queries.studies, trial.queries.ids, q, strict=True):
        if trial.outputs is not None:
            yield trial.outputs.tolist()
            continue
        instance = instances[study, query]
        level = studies[study].state(instance)
        best = suggest(values, level, instance.start, Suggestions(threshold=-np.inf, limit=count))
        yield [output_of(each.object, instance.start) for each in best]
