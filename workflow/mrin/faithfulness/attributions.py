"""Every method's score of every training instance, for a trial's queries."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np

from mrin.agent.paper.model import Forward
from mrin.agent.suggestions import suggest
from mrin.attribution.ridge import RidgeInfluence
from mrin.evaluation.pool import state_similarity
from mrin.explain.explanation import INPUT_OF, Responsibility
from mrin.explain.influence import chosen_outputs, influence_scores
from mrin.faithfulness.retraining import store_q, trained
from mrin.faithfulness.tracin import TracIn
from mrin.faithfulness.trials import Trial, random_for
from mrin.levels.tensors import output_of
from mrin.logs.study import Study
from mrin.settings import Mrin, Settings, Suggestions

VARIANTS = {
    "mrin": Mrin(),
    "mrin_conv2": Mrin(layer="conv2"),
    "mrin_conv3": Mrin(layer="conv3"),
    "mrin_neuron": Mrin(unit="neuron"),
    "mrin_positive": Mrin(sign="positive"),
    "mrin_negative": Mrin(sign="negative"),
}


def attribute(file: h5py.File, trial: Trial, studies: Sequence[Study], settings: Settings) -> None:
    """Train, then store `q`, each query's `chosen` outputs, `scores/{method}` and `tracin/{variant}`."""
    tracin = TracIn(trial.training, trial.queries)
    with trained(trial, settings.training, tracin.checkpoint) as (agent, store):
        forward = agent.forward(trial.queries.dense_states())
        scores = {name: _votes(store, variant, forward) for name, variant in VARIANTS.items()}
    if trial.outputs is None:
        outputs = list(_best_suggestions(trial, studies, forward.q, settings.faithfulness.outputs))
    else:
        outputs = [trial.outputs.tolist()] * len(trial.queries)
    chosen = chosen_outputs(outputs, forward.q.shape[1])

    influence = RidgeInfluence.fit(agent.features(trial.training), trial.training.targets)
    variants = tracin.variants(chosen)
    scores = {
        "influence": influence_scores(influence, forward.features, outputs),
        "tracin": variants["all"],
        **scores,
        "nearest_state": state_similarity(trial.queries, trial.training),
        "random": random_for(trial.seed, "control").random(variants["all"].shape),
    }
    store_q(file, forward.q)
    file.create_dataset("chosen", data=chosen, compression=1)
    file.create_group("scores", track_order=True).update(scores)
    file.create_group("tracin").update(variants)
    if trial.source is not None:
        file["source"] = trial.source


def _votes(store: Path, variant: Mrin, forward: Forward) -> np.ndarray:
    """The paper's votes as scores. A fraction of a vote keeps its order among ties."""
    run = Responsibility(store, variant)
    scores = np.zeros((len(forward.q), len(run.ids)))
    inputs, outputs = forward.layers[INPUT_OF[variant.layer]], forward.layers[variant.layer]
    for row, vote in zip(scores, map(run.vote, inputs, outputs), strict=True):
        row[vote.instances] = vote.votes - 1e-6 * np.arange(len(vote.votes))
    return scores


def _best_suggestions(trial: Trial, studies: Sequence[Study], q: np.ndarray, count: int) -> Iterator[list[int]]:
    instances = {(study.name, each.id): (study, each) for study in studies for each in study.instances}
    for key, values in zip(zip(trial.queries.studies, trial.queries.ids, strict=True), q, strict=True):
        study, instance = instances[key]
        level = study.state(instance)
        best = suggest(values, level, instance.start, Suggestions(threshold=-np.inf, limit=count))
        yield [output_of(each.object, instance.start) for each in best]
