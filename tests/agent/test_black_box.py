"""The search for edits and the sprites' importance, on agents whose answers are known."""

import numpy as np
import pytest

from mrin.agent.action import act
from mrin.agent.paper.model import PaperAgent
from mrin.agent.paper.network import build_convolutions
from mrin.errors import InputError
from mrin.explain.importance import sprite_importance
from mrin.explain.why_not import why_not
from mrin.levels.level import Level, Object
from mrin.levels.tensors import output_of, state_tensor
from mrin.logs.history import Edit
from mrin.mario.sprites import ACTION_SHAPE, BY_NAME, STATE_SHAPE, WINDOW
from mrin.settings import Suggestions

START = 10
GOOMBA, BLOCK = Object("Goomba", 23, 2), Object("Block", 40, 9)
COINS = [Object("Coin", x, 6) for x in (12, 22, 24)]
DEFAULTS = Suggestions()


@pytest.fixture(scope="module")
def linear_agent():
    """Makes an agent from {addition: (bias, {object: weight})}. Its features are the coins."""
    convolutions = build_convolutions(WINDOW, 0.1)
    for name, channels in {"conv1": (10, 0), "conv2": (0, 0), "conv3": (0, 10)}.items():
        layer = convolutions.get_layer(name)
        kernel, bias = (np.zeros_like(each) for each in layer.get_weights())
        kernel[1, 1, *channels] = 1  # passes the coins on, and nothing else
        layer.set_weights([kernel, bias])

    def make(rows):
        weights = np.zeros((len(rows), np.prod(ACTION_SHAPE)), np.float32)
        for row, (_, coins) in zip(weights, rows.values(), strict=True):
            row[[output_of(coin, START) for coin in coins]] = list(coins.values())
        outputs = np.array([output_of(each, START) for each in rows])
        return PaperAgent(convolutions, outputs, weights, np.float32([bias for bias, _ in rows.values()]), 0.1)

    return make


def test_screening_equals_a_forward_pass_for_each_edit():
    random = np.random.default_rng(0)
    weights = random.normal(0, 0.1, (3, np.prod(ACTION_SHAPE))).astype(np.float32)
    agent = PaperAgent(build_convolutions(WINDOW, 0.1), np.array([5, 9, 70]), weights, np.full(3, 50, "f4"), 0.1)
    state = (random.random(STATE_SHAPE) < 0.02).astype(np.uint8)
    cells = [(0, 0, 0), (39, 14, 33), *map(tuple, random.integers(STATE_SHAPE, size=(30, 3)))]
    cells += map(tuple, np.argwhere(state)[::40])
    toggled = np.repeat(state[None], len(cells), axis=0)
    toggled[np.arange(len(cells)), *np.transpose(cells)] ^= 1
    outputs = [70, 6, 5]  # 6 has no row
    expected = (agent.forward(toggled).q - agent.forward(state[None]).q)[:, outputs]
    effects = agent.toggle_effects(state, outputs)
    np.testing.assert_allclose(effects[*np.transpose(cells)], expected, atol=2e-4)


@pytest.mark.parametrize(
    ("rows", "settings", "expected"),
    [
        pytest.param(
            {GOOMBA: (0, {COINS[0]: 0.05, COINS[1]: 0.005}), BLOCK: (0.1, {})},
            DEFAULTS,
            {Edit(False, COINS[0])},
            id="it falls below the threshold",
        ),
        pytest.param(
            {GOOMBA: (0.05, {}), BLOCK: (0.02, {Object("Coin", 49, 14): 0.1})},
            Suggestions(limit=1),
            {Edit(True, Object("Coin", 49, 14))},
            id="a rival takes its place",
        ),
        pytest.param(
            {GOOMBA: (0, {COINS[0]: 0.001, COINS[1]: 0.05, COINS[2]: 0.05}), BLOCK: (0.1, {})},
            DEFAULTS,
            {Edit(False, COINS[1]), Edit(False, COINS[2])},
            id="it takes two",
        ),
    ],
)
def test_finds_the_only_smallest_edits(linear_agent, rows, settings, expected):
    agent, level = linear_agent(rows), Level(COINS)
    found = why_not(agent, level, START, GOOMBA, settings)
    assert set(found.edits) == expected
    assert list(level) == COINS
    edited = Level(set(COINS) ^ {edit.object for edit in found.edits})
    assert [each.object for each in act(agent, edited, START, settings).suggestions] == [BLOCK]


def test_blocking_its_cells_does_not_count_and_the_search_ends(linear_agent):
    agent = linear_agent({GOOMBA: (0.05, {Object("Coin", 23, 2): -1}), BLOCK: (0.1, {})})
    found = why_not(agent, Level(COINS), START, GOOMBA, DEFAULTS, max_edits=3)
    assert (found.edits, found.after, found.checked) == ([], None, 128 + 2 * 12)


def test_an_addition_that_is_not_suggested_is_refused(linear_agent):
    agent = linear_agent({BLOCK: (0.1, {})})
    with pytest.raises(InputError, match=r"does not suggest Goomba at 23, 2 as it is$"):
        why_not(agent, Level(), START, GOOMBA, DEFAULTS)
    with pytest.raises(InputError, match="does not fit"):
        why_not(agent, Level([BLOCK]), START, BLOCK, DEFAULTS)


def test_only_the_sprite_that_the_agent_reads_matters(linear_agent):
    agent = linear_agent({GOOMBA: (0.1, {COINS[0]: 0.1})})
    levels = [[Object("Ground", START + n, 0), *COINS[: n % 2]] for n in range(20)]
    states = np.stack([state_tensor(level, START) for level in levels])
    found = sprite_importance(agent, states, DEFAULTS, repeats=12)
    coin = BY_NAME["Coin"].channel
    assert found.features[coin] == "Coin"
    # A shuffle gives or takes the coin in half of the states, and that is 0.1 of a mean Q of 0.15.
    assert found.mean[coin] == pytest.approx(1 / 3, abs=0.06)
    assert not np.delete(found.increases, coin, axis=0).any()
