from random import Random

import pytest

from mrin.levels.level import Level, Object
from mrin.simulation import ideas
from mrin.simulation.partners import CHARACTERS, legal_additions, scripted_partner
from mrin.simulation.terrain import column, floor, row

PIPE = Object("Pipe", 3, 2)
BLOCKS = row("Block", 4, 5, 3)


@pytest.mark.parametrize(
    ("rule", "objects", "expected"),
    [
        (ideas.continue_floor, floor(0, 7), [floor(7, 3)]),
        (ideas.extend_rows, BLOCKS, [row("Block", 7, 5, 3)]),
        (ideas.place_coins, BLOCKS, [row("Coin", 4, 6, 3)]),
        (ideas.place_plants, [PIPE, PIPE.shifted(50)], [[("Plant", 3, 4)]]),
        (ideas.place_enemies, [*BLOCKS, Object("Koopa", 20, 2)], [[("Koopa", 5, 6)]]),
        (ideas.place_scenery, [*floor(0, 4), Object("Fence", 0, 2)], [[("Fence", 1, 2)]]),
        (ideas.span_gaps, floor(0, 1) + floor(3, 1), [[("Waves", 1, 0)], row("Coin", 1, 5, 2)]),
        (ideas.echo_motifs, [*floor(0, 10), PIPE], [[("Pipe", 11, 2)]]),
        (ideas.raise_obstacles, floor(0, 6), [[PIPE]]),
        (ideas.raise_stairs, column("Stair", 1, 2, 1) + column("Stair", 2, 2, 2), [column("Stair", 3, 2, 3)]),
    ],
)
def test_ideas_follow_from_the_window(rule, objects, expected):
    assert list(rule(ideas.View(Level(objects), 0))) == expected


@pytest.mark.parametrize("character", CHARACTERS.values(), ids=list(CHARACTERS))
def test_suggestions_move_with_what_is_in_the_window(character):
    scene = [*floor(0, 12), PIPE, *BLOCKS]
    here, there = (
        scripted_partner(character, Random(0))(Level(each.shifted(dx) for each in scene), 0) for dx in (0, 9)
    )
    assert here
    assert [each.shifted(9) for each in here] == there


def test_only_legal_actions_in_the_window_are_added():
    coins = row("Coin", 0, 9, 40)
    illegal = [Object("Coin", 4, 3), Object("Mario", 9, 9), Object("Coin", 40, 9), Object("Pipe", 9, 14)]
    assert legal_additions([*illegal, coins[0], *coins], Level([PIPE]), 0) == coins[:30]
