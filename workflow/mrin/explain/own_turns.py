"""A designer's own earlier turns as teachers, beside the training instances."""

from collections.abc import Sequence
from random import Random

import numpy as np
from scipy.special import logit

from mrin.agent.action import Action
from mrin.agent.local.learning import AdaptedAgent
from mrin.attribution.tracking import most_responsible_instances
from mrin.attribution.voting import filter_vote
from mrin.levels.level import Object
from mrin.levels.tensors import output_of
from mrin.logs.source import Source

_SURE = 1e-7  # float32 tells no chance from 1 that is nearer


def influential_turns(agent: AdaptedAgent, action: Action, group: Sequence[Object]) -> list[Source]:
    """Those that raised a `group` of the `action`'s additions, best first, with by how many log-odds."""
    effects = agent.effects(action, group)
    best = (index for index in np.argsort(-effects, kind="stable").tolist() if effects[index] > 0)
    return [_source(agent, index, effects[index], agent.teaching_object(action, group, index)) for index in best]


def trained_rise(agent: AdaptedAgent, action: Action, group: Sequence[Object], base_rate: float) -> float:
    """The log-odds that the training instances have to share out for a `group`, to be weighed against own turns.

    Influence ranks them well, but takes training to have converged, and so overstates each many times.
    """
    outputs = [output_of(each, action.start) for each in group]
    learned = agent.changes(action.forward).ravel()[outputs]
    return float(rise(action.forward.q[0, outputs], base_rate, learned).sum())


def rise(q: np.ndarray, base_rate: float, learned: np.ndarray | float = 0.0) -> np.ndarray:
    """How far training put some values' log-odds above the `base_rate` of its targets, and a little if it did not."""
    chances = np.clip(q.astype(float), _SURE, 1 - _SURE)
    return np.logaddexp(0, logit(chances) - learned - logit(max(base_rate, _SURE)))


def voted_turns(agent: AdaptedAgent, action: Action) -> list[Source]:
    """The paper's vote in the layer that the session has learned, which has a filter for each sprite."""
    vote = filter_vote(agent.changes(action.forward), *most_responsible_instances(agent.sums()))
    return [_source(agent, index, votes) for index, votes in zip(vote.instances, vote.votes, strict=True)]


def drawn_turn(agent: AdaptedAgent, sprite: str, rng: Random) -> Source:
    """Any turn after which the designer kept or placed that `sprite`, with one such object. Failing that, any turn."""
    wanted = [[each for each in (*turn.kept, *turn.placed) if each.name == sprite] for turn in agent.turns]
    index = rng.choice([at for at, objects in enumerate(wanted) if objects] or range(len(wanted)))
    return _source(agent, index, 0, rng.choice(wanted[index]) if wanted[index] else None)


def _source(agent: AdaptedAgent, index: int, score: float, placed: Object | None = None) -> Source:
    number = agent.turns[index].number
    return Source("", f"your turn {number}", "your level", float(score), placed, number)
