"""How good an agent's values are on held-out instances, beside two baselines that learn nothing of what matters."""

from collections.abc import Collection, Sequence

import numpy as np

from mrin.agent.suggestions import suggest
from mrin.data.examples import Examples
from mrin.game.definition import current_game
from mrin.levels.level import Level, Object
from mrin.logs.instances import Instance
from mrin.logs.study import Study
from mrin.settings import Suggestions

DETAILS = 5


def agent_scores(
    q: np.ndarray,
    mean_target: np.ndarray,
    examples: Examples,
    study: Study,
    instances: Sequence[Instance],
    levels: Sequence[Level],
) -> dict[str, np.ndarray]:
    """Each instance's score, by `measure/predictor`.

    `examples` are the `instances` of a study, `levels` are their states, and `q` is for them.
    """
    targets = examples.targets.toarray()
    to_the_left = np.zeros_like(states := examples.dense_states()[..., : current_game().actions])
    to_the_left[:, 1:] = states[:, :-1]
    mean = np.broadcast_to(mean_target, targets.shape)
    predictions = {"agent": q, "baseline": mean, "repeat": mean + to_the_left.reshape(targets.shape)}
    scores = {"squared_error/zeros": np.square(targets).sum(axis=1)}
    for name, values in predictions.items():
        asked = list(zip(values, levels, instances, strict=True))
        if name != "repeat":  # its values only rank the placements
            scores[f"squared_error/{name}"] = np.square(values - targets).sum(axis=1)
        scores[f"precision/{name}"] = np.array([_precision_at_10(*each) for each in asked])
        scores[f"detail_precision/{name}"] = np.array(
            [detail_precision(own, level, each.start, study.levels[each.level].objects) for own, level, each in asked]
        )
    return scores


def detail_precision(q: np.ndarray, level: Level, start: int, final: Collection[Object]) -> float:
    """The share of the five best legal placements other than the floor that are in the `final` level."""
    return len(set(best_details(q, level, start, DETAILS)).intersection(final)) / DETAILS


def best_details(q: np.ndarray, level: Level, start: int, count: int) -> list[Object]:
    """The best legal placements other than the floor. They fit each other too."""
    details = q.reshape(-1, current_game().actions).copy()
    details[:, current_game().floor.channel] = -np.inf
    return [each.object for each in suggest(details.ravel(), level, start, Suggestions(-np.inf, count))]


def _precision_at_10(q: np.ndarray, level: Level, instance: Instance) -> float:
    """The share of the ten best legal placements that the partner made and the designer kept."""
    kept = {addition for addition, stays in zip(instance.additions, instance.kept, strict=True) if stays}
    best = suggest(q, level, instance.start, Suggestions(threshold=-np.inf, limit=10))
    return sum(each.object in kept for each in best) / 10
