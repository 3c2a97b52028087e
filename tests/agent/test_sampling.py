"""The causal head, the sampler that draws from it, and the turn that is made of a sample."""

from collections import Counter

import keras
import numpy as np
import pytest
from scipy.special import expit, logit

from mrin.agent.local.head import Head
from mrin.agent.local.sampling import ColumnHead, sample
from mrin.agent.local.turn import sampled_turn
from mrin.game.definition import MARIO, using_game
from mrin.levels.level import Level, Object
from mrin.levels.passage import passage
from mrin.levels.tensors import action_tensor, output_of
from mrin.settings import Suggestions
from tests.made_games import CAVES, FIELD, TOWER

FLOOR = [Object("Rock", x, 0) for x in range(6)]


def random_case(game):
    """A head, and a state, some additions and the network's values, with the state in the first half of the window."""
    keras.utils.set_random_seed(0)
    head, random = Head(), np.random.default_rng(0)
    for weight in head.weights:
        weight.assign_add(random.normal(0, 0.1, weight.shape).astype("f4"))
    kinds = random.integers(3 * game.actions, size=(2, *game.action_shape[:2], 1))
    state, added = (
        (kinds[0] == np.arange(len(game.tiles))).astype("f4"),
        (kinds[1] == np.arange(game.actions)).astype("f4"),
    )
    np.swapaxes(state, 0, game.axis)[5:] = 0
    return head, state, added, random.normal(-3, 3, game.action_shape).astype("f4")


@pytest.mark.parametrize("game", [MARIO, TOWER, FIELD])
def test_the_head_of_one_column_is_the_keras_head_and_so_that_one_sees_nothing_later(game):
    with using_game(game):
        head, *arrays = random_case(game)
        whole = np.swapaxes(head(*(each[None] for each in arrays)).numpy()[0], 0, game.axis)
        state, added, values = (np.swapaxes(each, 0, game.axis) for each in arrays)
        stepwise = ColumnHead(head.arrays(), state, values)
        for column in range(len(state)):
            stepwise.move_to(column)
            for row, channels in enumerate(added[column]):
                open_ = slice(channels.argmax() + 1 if channels.any() else None)  # later sprites cannot be drawn there
                np.testing.assert_allclose(stepwise.log_odds()[row, open_], whole[column, row, open_], atol=2e-4)
                if channels.any():
                    stepwise.add(row, channels.argmax())


def test_completions_are_drawn_as_often_as_the_heads_likelihood_says(monkeypatch):
    monkeypatch.setattr("mrin.agent.local.sampling.SHARPNESS", 1.0)
    with using_game(CAVES):
        head, _, _, values = random_case(CAVES)
        head.named["out_bias"].assign_add(np.full(4, 4.0, "f4"))
        least, rng, weights = np.ones(CAVES.action_shape), np.random.default_rng(0), head.arrays()
        least[0, :2] = 0
        drawn = Counter(tuple(next(sample(weights, values, Level(), 0, rng, least=least))) for _ in range(1500))
        assert len(drawn) > 10
        for objects, count in drawn.most_common(8):
            added = action_tensor(objects, 0).astype("f4")
            chances = expit(head(np.zeros((1, *CAVES.state_shape), "f4"), added[None], values[None]).numpy()[0])
            likelihood = np.where(added, chances, 1 - chances)[0, :2].prod(dtype=float)
            assert count / 1500 == pytest.approx(likelihood, abs=4 * np.sqrt(likelihood / 1500))


def test_the_likelier_sprite_is_favoured_but_the_cell_is_filled_as_often():
    with using_game(CAVES):
        values, least = np.full(CAVES.action_shape, -30.0), np.ones(CAVES.action_shape)
        values[0, 0, :2], least[0, 0] = logit([0.45, 0.05 / 0.55]), 0  # the second is drawn only if the first is not
        rng = np.random.default_rng(0)
        drawn = [next(sample(None, values, Level(), 0, rng, least=least)) for _ in range(4000)]
        channels = [each.sprite.channel for objects in drawn for each in objects]
    assert len(channels) / 4000 == pytest.approx(0.5, abs=0.025)
    assert np.mean(channels) == pytest.approx(1 / (1 + 9**1.25), abs=0.016)  # and not a tenth


def turn(chances, seed=0, level=FLOOR, limit=30, never=()):
    """Of an agent without a head, whose values are nearly 0 but for some."""
    q = np.full(np.prod(CAVES.action_shape), 1e-9, np.float32)
    for placed, chance in chances.items():
        q[output_of(placed, 0)] = chance
    suggestions = sampled_turn(None, q, Level(level), 0, Suggestions(limit=limit), seed=seed, never=never)
    return [each.object for each in suggestions]


@pytest.fixture
def caves():
    with using_game(CAVES):
        yield


def test_a_turn_ends_between_structures_and_has_the_floor_last(caves):
    floor, row = [Object("Rock", x, 0) for x in range(6, 16)], [Object("Gem", x, 3) for x in range(8, 12)]
    sure = dict.fromkeys([*floor, *row], 0.999999)
    assert turn(sure) == [*row, *floor]
    assert turn(sure, limit=9) == floor[:2]
    assert turn(sure, limit=11) == [*row, *floor[:7]]
    assert turn(sure, never=[floor[1]]) == [*row, floor[0], *floor[2:]]


def test_a_seed_gives_one_turn_and_others_give_others(caves):
    gems = {Object("Gem", x, y): 0.2 for x in range(6) for y in (2, 4)}
    assert turn(gems, 1) == turn(gems, 1) and turn(gems, None) == turn(gems, None)
    assert len({tuple(turn(gems, seed)) for seed in range(8)}) > 5


def test_with_nothing_likely_it_offers_its_best_placement(caves):
    assert turn({Object("Bat", 3, 2): 0.005}) == [Object("Bat", 3, 2)]


def test_it_never_makes_a_passable_level_impassable(caves):
    walls = {Object("Rock", x, y): 0.5 if y else 0.3 for x in range(16) for y in range(8)}
    turns = [turn(walls, seed) for seed in range(25)]
    assert all(turns) and all(passage(Level([*FLOOR, *each]), CAVES.jump.easy()).is_passable for each in turns)
    assert turn({Object("Rock", 13, 0): 0.999999}) != [Object("Rock", 13, 0)]  # beyond a jump
