"""The local agent as it learns from one designer.

The network stays as it was trained. A session adds a layer of its own, from what the network sees at a cell to a change
in each sprite's log-odds there. That layer is a logistic regression of whether the designer wanted a structure, with a
normal prior about 0. It has one best fit, so it follows from the session's turns alone, and a turn's part in a
suggestion can be had by really fitting it without that turn.

A verdict fades with each turn. A sprite that is deleted once becomes rarer for a few turns, and one that is always
deleted stays rare.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from mrin.agent.action import Action, action_of
from mrin.agent.interface import Agent, Forward
from mrin.agent.local.experience import Experience, OwnTurn
from mrin.agent.suggestions import Suggestion
from mrin.game.definition import current_game
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of, state_tensor
from mrin.settings import Suggestions

# The prior's standard deviations, in log-odds: of a liking for a sprite anywhere, and for it in one kind of place.
_ANYWHERE, _HERE = 1.0, 1.5
# The weight of what the designer placed, beside a verdict's 1. The network already sees it in the level.
_PLACED = 0.2
_FADING = 0.8  # of an example's weight, with each later turn
_STEPS, _TOLERANCE = 30, 1e-9  # Newton's


class _Example(NamedTuple):
    """One turn's objects of one sprite that had one fate. A row counts once, as a designer decides it once."""

    turn: int  # its place among the own turns
    objects: list[Object]
    features: np.ndarray  # (objects, features)
    wanted: bool
    weight: float


class AdaptedAgent:
    """`agent` after it has learned from some `turns`. It is not changed, and without turns nothing differs from it."""

    def __init__(self, agent: Agent, turns: Sequence[OwnTurn]) -> None:
        self.turns, self._agent = turns, agent
        self._examples: dict[int, list[_Example]] = defaultdict(list)  # by channel
        if turns:
            seen = _hidden(agent.forward(np.stack([state_tensor(each.state, each.start) for each in turns])))
            for index, (turn, hidden) in enumerate(zip(turns, seen, strict=True)):
                for example in _examples_of(index, turn, hidden):
                    self._examples[example.objects[0].sprite.channel].append(example)
        self._weights = {channel: _fit(examples, [None])[0] for channel, examples in self._examples.items()}

    def act(
        self,
        level: Level,
        start: int,
        settings: Suggestions,
        *,
        never: Collection[Object] = (),
        seed: int | None = None,
    ) -> Action:
        """Its turn, with the arguments of `action.act`."""
        forward = self._agent.forward(state_tensor(level, start)[None])
        changes = self.changes(forward)
        turn = self._agent.suggest(forward.q[0], level, start, settings, never=never, seed=seed, nudges=changes)
        odds = np.exp(changes).reshape(forward.q.shape)
        q = (forward.q * odds / (1 + forward.q * (odds - 1))).astype(forward.q.dtype)
        valued = [Suggestion(each.object, float(q[0, output_of(each.object, start)])) for each in turn]
        return action_of(forward._replace(q=q), start, valued)

    def changes(self, forward: Forward) -> np.ndarray:
        """(x, y, sprites): what it has learned to add to the log-odds, for a batch of one."""
        features = _features(_hidden(forward)[0])
        changes = np.zeros(current_game().action_shape)
        for channel, weights in self._weights.items():
            changes[..., channel] = features @ weights
        return changes

    def effects(self, action: Action, group: Sequence[Object]) -> np.ndarray:
        """For each turn: how much lower the total log-odds of some additions would be, had it not learned from it."""
        effects = np.zeros(len(self.turns))
        for channel, asked in self._asked(action, group).items():
            left_out = sorted({each.turn for each in self._examples[channel]})
            effects[left_out] += (self._weights[channel] - _fit(self._examples[channel], left_out)) @ asked
        return effects

    def teaching_object(self, action: Action, group: Sequence[Object], turn: int) -> Object | None:
        """The object that did most for some additions, of those that were kept or placed after `turns[turn]`."""
        parts = {
            placed: self._pull(example) * (features @ asked) / len(example.objects)
            for channel, asked in self._asked(action, group).items()
            for example in self._examples[channel]
            if example.turn == turn and example.wanted
            for placed, features in zip(example.objects, example.features, strict=True)
        }
        return max(parts, key=parts.__getitem__, default=None)

    def sums(self) -> np.ndarray:
        """(turns, sprites, features): each turn's part of each weight. They add up to the weights."""
        sums = np.zeros((len(self.turns), current_game().actions, max(map(len, self._weights.values()), default=0)))
        for channel, examples in self._examples.items():
            for each in examples:
                sums[each.turn, channel] += self._pull(each) * each.features.mean(axis=0)
        return sums

    def _pull(self, example: _Example) -> float:
        """The slope of its log-likelihood at the best fit."""
        weights = self._weights[example.objects[0].sprite.channel]
        return example.weight * (example.wanted - expit(example.features.mean(axis=0) @ weights))

    def _asked(self, action: Action, group: Sequence[Object]) -> dict[int, np.ndarray]:
        """The total features of some additions, for each of their sprites of which it has learned something."""
        hidden = _hidden(action.forward)[0]
        return {
            channel: _features_at(hidden, objects, action.start).sum(axis=0)
            for channel, objects in _by_channel(group).items()
            if channel in self._weights
        }


def learning_partner(agent: Agent, settings: Suggestions) -> Callable[[Level, int], list[Object]]:
    """A partner for one simulated session. As in the server, it offers nothing that has been deleted."""
    experience, numbers = Experience(), count(1)
    seen: set[Object] = set()

    def partner(level: Level, start: int) -> list[Object]:
        action = AdaptedAgent(agent, experience.own_turns(level)).act(level, start, settings, never=seen)
        additions = [each.object for each in action.suggestions]
        experience.add_turn(next(numbers), level, start, additions)
        seen.update(level, additions)
        return additions

    return partner


def _examples_of(index: int, turn: OwnTurn, hidden: np.ndarray) -> Iterator[_Example]:
    """An empty cell is no example: the designer may not have got there yet. Nor is their floor, which all need."""
    details = [each for each in turn.placed if each.sprite != current_game().floor]
    for objects, wanted, weight in (turn.kept, True, 1.0), (turn.deleted, False, 1.0), (details, True, _PLACED):
        for alike in _by_channel(objects).values():
            yield _Example(index, alike, _features_at(hidden, alike, turn.start), wanted, weight * _FADING**turn.age)


def _by_channel(objects: Sequence[Object]) -> dict[int, list[Object]]:
    found = defaultdict(list)
    for each in objects:
        found[each.sprite.channel].append(each)
    return found


def _hidden(forward: Forward) -> np.ndarray:
    """(n, x, y, filters): the last inputs to a tracked layer that still have the window's cells."""
    fed = (values for name, values in reversed(forward.layers.items()) if name.startswith(("into_", "state")))
    return next(values for values in fed if values.shape[1:-1] == current_game().state_shape[:2])


def _features_at(hidden: np.ndarray, objects: Sequence[Object], start: int) -> np.ndarray:
    _, x, y = zip(*(each.shifted(-start) for each in objects), strict=True)
    return _features(hidden[list(x), list(y)])


def _features(hidden: np.ndarray) -> np.ndarray:
    """Of one length, so that every network learns as fast, and scaled so that each weight's prior is standard."""
    lengths = np.linalg.norm(hidden.astype(float), axis=-1, keepdims=True)
    return np.concatenate([np.full_like(lengths, _ANYWHERE), _HERE * (hidden / lengths.clip(min=1e-12))], axis=-1)


def _fit(examples: Sequence[_Example], without: Sequence[int | None]) -> np.ndarray:
    """(fits, features): one sprite's likeliest weights, for each turn that is to be left out."""
    rows = np.array([each.features.mean(axis=0) for each in examples])
    wanted = np.array([each.wanted for each in examples])
    counts = np.array([[each.weight * (each.turn != turn) for each in examples] for turn in without])
    basis = np.linalg.qr(rows.T)[0]  # the weights lie in the examples' span, which a wide network's features exceed
    x, weights = rows @ basis, np.zeros((len(counts), basis.shape[1]))
    for _ in range(_STEPS):
        chances = expit(weights @ x.T)
        curvature = x.T * (counts * chances * (1 - chances))[:, None] @ x + np.eye(x.shape[1])
        step = np.linalg.solve(curvature, (counts * (wanted - chances) @ x - weights)[..., None])[..., 0]
        weights += step
        if np.abs(step).max() < _TOLERANCE:
            break
    return weights @ basis.T
