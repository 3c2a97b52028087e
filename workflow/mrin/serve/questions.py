"""The question of `mrin serve --predict`: which of a few candidates is the agent's coming turn?

A wrong candidate is a turn that the agent makes on the designer's level with the values that it gives to a similar
state of someone else's. So it fits the level, and is built by the same rules as the real turn.
"""

from collections.abc import Collection, Sequence
from random import Random

import numpy as np

from mrin.explain.explainer import Explainer
from mrin.levels.level import Level, Object
from mrin.levels.tensors import state_tensor
from mrin.logs.records import CANDIDATES
from mrin.serve.other_states import OtherStates

_TRIED = 32  # other states, for one question
_MAX_SHARED = 0.7  # of two candidates' objects; with more, they would be hard to tell apart

Turn = list[Object]


def is_asked(number: int, every: int, seed: str) -> bool:
    """Whether a turn has a question. One in each block of `every` turns does, after the first turn."""
    if not every or number < 2:
        return False
    block, place = divmod(number - 2, every)
    return place == Random(f"{seed}/{block}").randrange(every)


def draw_candidates(
    explainer: Explainer,
    others: OtherStates,
    real: Turn,
    level: Level,
    start: int,
    never: Collection[Object],
    rng: Random,
) -> list[Turn]:
    """The `real` turn among wrong ones, shuffled. The list is empty if too few distinct turns fit the level."""
    filled = state_tensor(level, start).any(axis=-1)
    distances = (others.filled != filled).sum(axis=(1, 2))
    similar = np.argsort(distances, kind="stable")[:_TRIED].tolist()
    rng.shuffle(similar)
    turns = [real]
    for q in others.forward(similar).q:
        suggested = explainer.agent.suggest(
            q, level, start, explainer.settings.suggestions, never=never, seed=rng.getrandbits(32)
        )
        turn = [each.object for each in suggested]
        if turn and all(_differ(turn, other) for other in turns):
            turns.append(turn)
    return _of_like_size(turns, real, rng) if real and len(turns) >= CANDIDATES else []


def _differ(one: Sequence[Object], other: Sequence[Object]) -> bool:
    return len({*one} & {*other}) <= _MAX_SHARED * len({*one, *other})


def _of_like_size(turns: Sequence[Turn], real: Turn, rng: Random) -> list[Turn]:
    """Neighbours by size, among which the real turn is as likely to be the smallest as the largest, where possible."""
    ranked = sorted(turns, key=lambda each: (len(each), rng.random()))
    first = min(max(0, ranked.index(real) - rng.randrange(CANDIDATES)), len(ranked) - CANDIDATES)
    return rng.sample(ranked[first : first + CANDIDATES], CANDIDATES)
