"""The local agent's turn: the first part of a sampled completion of the window.

The turn ends between two structures, before it has more objects than the limit. Each addition is then drawn given
exactly those that come before it in the turn, so nothing is left floating or half built.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from scipy.special import logit

from mrin.agent.local.sampling import Weights, is_built, sample
from mrin.agent.suggestions import Suggestion, seed_of, suggest
from mrin.game.definition import current_game
from mrin.levels.level import Level, Object
from mrin.levels.passage import is_no_harder
from mrin.levels.stretches import turned
from mrin.levels.structures import group_additions, touch
from mrin.levels.tensors import output_of, state_tensor
from mrin.settings import Suggestions

_TRIES = 6  # samples, of which the first that keeps the level passable is taken
_SURE = 1e-7  # float32 tells no chance from 1 that is nearer


def log_odds_of(q: np.ndarray) -> np.ndarray:
    """(x, y, sprites), from the network's chances."""
    return logit(q.clip(1e-30, 1 - _SURE)).reshape(current_game().action_shape)


def sampled_turn(
    weights: Weights | None,
    q: np.ndarray,
    level: Level,
    start: int,
    settings: Suggestions,
    *,
    never: Collection[Object] = (),
    seed: int | None = None,
    nudges: np.ndarray | None = None,
) -> list[Suggestion]:
    """The likeliest structure first, and the floor last. Each has its value in `q`, the network's chances.

    Where the level is built already, nothing is added whose chance is below the threshold.
    """
    game, state = current_game(), state_tensor(level, start)
    rng = np.random.default_rng(seed_of(state) if seed is None else seed)
    values, least = log_odds_of(q), _least_chances(state, settings.threshold)

    def draws(least: np.ndarray) -> Iterator[list[Object]]:
        columns = sample(weights, values, level.copy(), start, rng, least=least, nudges=nudges, never=never)
        return _endings(columns, settings.limit)

    def with_likeliest() -> Iterator[list[Object]]:
        for each in suggest(q, level, start, Suggestions(settings.threshold, _TRIES), never=never):
            begun = least.copy()
            begun.flat[output_of(each.object, start)] = -1
            yield from draws(begun)

    samples = [draws(least) for _ in range(_TRIES)]
    turns = chain(*(islice(each, 1) for each in samples), *samples, with_likeliest())
    turn = next((each for each in turns if each and is_no_harder(level, _with(level, each))), [])
    chances = {placed: float(q[output_of(placed, start)]) for placed in turn}
    groups = [[turn[at] for at in group] for group in group_additions(turn)]
    groups.sort(key=lambda group: (group[0].name == game.floor.name, -max(map(chances.__getitem__, group))))
    return [Suggestion(placed, chances[placed]) for group in groups for placed in group]


def _least_chances(state: np.ndarray, threshold: float) -> np.ndarray:
    """For `sample`. In a level that scrolls, the turn begins no earlier than the designer's work does."""
    game, state = current_game(), np.swapaxes(state, 0, current_game().axis)
    least = np.repeat(np.where(is_built(state), max(threshold, 0), 0.0), game.actions, axis=-1)
    if turned(*game.scrolls)[0]:
        least[: state.any(axis=(1, 2)).argmax()] = 1
    return np.swapaxes(least, 0, game.axis)


def _endings(columns: Iterator[list[Object]], limit: int) -> Iterator[list[Object]]:
    """The turns that one sample offers, the longest first. Those that end inside a structure come last."""
    added: list[Object] = []
    ends = []
    for column in columns:
        ends += [len(added)] * bool(column and added)
        added += column
        if len(added) > limit:
            break
    else:
        ends.append(len(added))
    clean = [end for end in ends if not _splits(added[:end], added[end:])]
    yield from (added[:end] for end in (reversed(clean) if clean else reversed(ends or [limit])))


def _splits(before: Sequence[Object], after: Sequence[Object]) -> bool:
    """Whether two details touch across the end of a turn. The floor can end anywhere."""
    floor = current_game().floor.name
    return any(touch(one, other) for other in after if other.name != floor for one in before if one.name != floor)


def _with(level: Level, additions: Sequence[Object]) -> Level:
    after = level.copy()
    for placed in additions:
        after.add(placed)
    return after
