"""What a partner makes of a designer's turns, with a stand-in for the network whose values are known."""

from functools import partial
from random import Random

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from mrin.agent.interface import Forward
from mrin.agent.local.experience import REMEMBERED, Experience
from mrin.agent.local.learning import AdaptedAgent, learning_partner
from mrin.agent.local.turn import sampled_turn
from mrin.explain.own_turns import influential_turns, voted_turns
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of
from mrin.mario.sprites import ACTION_SHAPE, BY_NAME
from mrin.settings import Suggestions

FLOOR = [Object("Ground", x, y) for x in range(40) for y in (0, 1)]
GOOMBA, COIN, CLOUD = Object("Goomba", 5, 2), Object("Coin", 9, 6), Object("Cloud", 20, 11)


class Stand:
    """It values three sprites, each in its row. All that it sees at a cell is its row, and if its column is odd."""

    suggest = staticmethod(partial(sampled_turn, None))

    def forward(self, states):
        q = np.full(ACTION_SHAPE, 1e-4, np.float32)
        for each in GOOMBA, COIN, CLOUD:
            q[:, each.y, each.sprite.channel] = 0.1
        hidden = np.array([[[*np.eye(15)[y], x % 2] for y in range(15)] for x in range(40)], np.float32)
        layers = {"state": states, "into_conv1": states, "into_conv2": np.stack([hidden] * len(states))}
        return Forward(layers | {"into_conv3": np.ones((len(states), 20, 7, 4))}, np.stack([q.ravel()] * len(states)))


def acted(turns):
    agent = AdaptedAgent(Stand(), turns)
    return agent, agent.act(Level(FLOOR), 0, Suggestions())


def log_odds(turns, *objects):
    return logit(acted(turns)[1].forward.q[0, [output_of(each, 0) for each in objects]].astype(float))


def random_turns(seed, count=8):
    rng, experience, level = Random(seed), Experience(), Level(FLOOR)
    for number in range(1, count + 1):
        some = [Object(rng.choice(["Coin", "Goomba"]), rng.randrange(40), rng.randint(2, 6)) for _ in range(8)]
        state, additions = level.copy(), [each for each in some[:5] if level.add(each)]
        experience.add_turn(number, state, 0, additions)
        level = Level(each for each in (*level, *some[5:]) if each not in additions or rng.random() < 0.6)
    return experience.own_turns(level)


def test_what_became_of_a_turn_is_read_from_the_levels():
    experience, own, far, flag = Experience(), Object("Block", 3, 5), Object("Block", 60, 5), Object("Flag", 30, 2)
    experience.add_turn(1, FLOOR, 0, [GOOMBA, COIN])
    second = [*FLOOR, GOOMBA, COIN, own, far, flag, own.shifted(1)]
    experience.add_turn(2, second, 0, [CLOUD])
    now = [*FLOOR, COIN, own, far, CLOUD, own.shifted(2)]
    fates = [(each.number, each.kept, each.deleted, each.placed) for each in experience.own_turns(now)]
    assert fates == [(1, [COIN], [GOOMBA], [own]), (2, [CLOUD], [], [own.shifted(2)])]
    assert [(each.kept, each.deleted) for each in experience.own_turns_at(2)] == [([GOOMBA, COIN], [])]

    experience.end_level(now)
    experience.end_level([])
    assert [(each.kept, each.deleted) for each in experience.own_turns([])] == [([COIN], [GOOMBA]), ([], [])]


def test_only_the_latest_turns_are_remembered():
    assert [each.number for each in random_turns(0, REMEMBERED + 3)] == list(range(4, REMEMBERED + 4))


def test_each_fate_moves_its_own_sprite_most_in_its_own_place_and_an_empty_cell_teaches_nothing():
    experience = Experience()
    experience.add_turn(1, FLOOR, 0, [GOOMBA, COIN])
    asked = GOOMBA, GOOMBA._replace(y=8), COIN, CLOUD, Object("Koopa", 5, 2), Object("Ground", 9, 2)
    turns = experience.own_turns([*FLOOR, COIN, CLOUD, asked[-1]])
    deleted, elsewhere, kept, placed, other, floor = log_odds(turns, *asked) - log_odds([], *asked)
    assert deleted < elsewhere < other == floor == 0 < placed < kept
    assert kept == pytest.approx(-deleted, rel=1e-4)


def test_the_layer_is_scikit_learns_logistic_regression():
    def features(each):
        hidden = np.array([*np.eye(15)[each.y], each.x % 2])
        return [1, *1.5 * hidden / np.linalg.norm(hidden)]

    turns = random_turns(1)
    rows = [
        (np.mean([features(each) for each in coins], axis=0), wanted, weight * 0.8**turn.age)
        for turn in turns
        for objects, wanted, weight in [(turn.kept, 1, 1), (turn.deleted, 0, 1), (turn.placed, 1, 0.2)]
        if (coins := [each for each in objects if each.name == "Coin"])
    ]
    x, y, weights = zip(*rows, strict=True)
    reference = LogisticRegression(fit_intercept=False, tol=1e-10).fit(x, y, sample_weight=weights)
    asked = [Object("Coin", x, y) for x in (0, 1) for y in range(15)]
    expected = reference.decision_function([features(each) for each in asked])
    np.testing.assert_allclose(log_odds(turns, *asked) - log_odds([], *asked), expected, atol=1e-4)
    agent, _ = acted(turns)
    np.testing.assert_allclose(agent.sums().sum(axis=0)[BY_NAME["Coin"].channel], reference.coef_[0], atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_turns_score_is_what_leaving_it_out_does(seed):
    turns, group = random_turns(seed), [COIN, COIN.shifted(1), GOOMBA, CLOUD]
    full = log_odds(turns, *group).sum()
    lost = {each.number: full - log_odds([o for o in turns if o is not each], *group).sum() for each in turns}
    agent, action = acted(turns)
    np.testing.assert_allclose(agent.effects(action, group), list(lost.values()), atol=1e-4)
    named = [each.turn for each in influential_turns(agent, action, group)]
    assert named == sorted((number for number in lost if lost[number] > 0), key=lost.get, reverse=True)


def test_a_teacher_names_the_likest_object_and_the_papers_vote_goes_by_the_most_changed_sprite():
    experience, low, high = Experience(), Object("Coin", 3, 3), Object("Coin", 21, 6)
    experience.add_turn(4, FLOOR, 0, [low, high])
    experience.add_turn(5, [*FLOOR, low, high], 0, [GOOMBA])
    experience.add_turn(6, [*FLOOR, low, high], 0, [GOOMBA._replace(y=3), GOOMBA._replace(y=4)])
    agent, action = acted(experience.own_turns([*FLOOR, low, high]))
    [teacher] = influential_turns(agent, action, [COIN])
    assert (teacher.instance, teacher.object) == ("your turn 4", high)
    assert influential_turns(agent, action, [GOOMBA]) == []
    assert [each.turn for each in voted_turns(agent, action)] == [6, 5]


def offers_of_coins(turns):
    agent, seeds = AdaptedAgent(Stand(), turns), range(30)
    actions = (agent.act(Level(FLOOR), 0, Suggestions(), seed=seed) for seed in seeds)
    return np.mean([sum(each.object.name == "Coin" for each in action.suggestions) for action in actions])


def test_one_deleted_coin_makes_coins_rarer_for_a_few_turns_and_deleting_them_all_for_longer():
    def after(deletions, quiet):
        experience = Experience()
        for number in range(deletions + quiet):
            experience.add_turn(number + 1, FLOOR, 0, [COIN.shifted(number)] * (number < deletions))
        return offers_of_coins(experience.own_turns(FLOOR)) / offers_of_coins([])

    assert after(6, 0) < 0.2 < 0.3 < after(1, 0) < 0.6 < after(1, 6)


def test_a_learning_partner_never_offers_again_what_was_deleted():
    partner = learning_partner(Stand(), Suggestions())
    offered = [each for _ in range(6) for each in partner(Level(FLOOR), 0)]
    assert len(offered) == len(set(offered)) > 20


def test_a_certain_value_stays_a_chance():
    class Certain(Stand):
        def forward(self, states):
            forward = super().forward(states)
            return forward._replace(q=expit(1e3 * (forward.q - 0.05)).round())

    q = AdaptedAgent(Certain(), random_turns(0)).act(Level(FLOOR), 0, Suggestions()).forward.q
    assert set(np.unique(q)) == {0, 1}
