from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrin.levels.level import Level, Object
from mrin.simulation.features import BUILDERS
from mrin.simulation.plans import draw_plan
from mrin.simulation.style import draw_style
from mrin.simulation.terrain import FLAG, MARIO, SOLID, WALKERS, floor, makes_sense, name_at


@given(st.integers(0, 10**6))
def test_nothing_floats_and_no_gap_is_too_wide_to_jump(seed):
    rng = Random(seed)
    plan = draw_plan(draw_style(rng), rng)
    for name, x, y in plan:
        if name in (*WALKERS, "Mario", "Flag", "Castle", "Pipe", "Plant", "Stair", "Bush", "Tree"):
            assert name_at(plan, x, y - 1) in SOLID
    footing = {x for each in plan if each.name in (*SOLID, "Bridge") for _, x, _ in each.cells()}
    assert all(footing.intersection(range(x, x + 5)) for x in range(96))


@given(st.integers(0, 10**6))
def test_no_set_piece_collides_with_itself(seed):
    rng = Random(seed)
    style = draw_style(rng)
    for build in BUILDERS.values():
        piece = build(style, rng)
        assert list(Level(piece)) == piece


@pytest.mark.parametrize(
    ("placed", "expected"),
    [
        (("Goomba", 12, 2), True),
        (("Goomba", 12, 3), False),
        (("Goomba", 4, 2), False),
        (("Plant", 20, 4), True),
        (("Plant", 21, 4), False),
        (("PipeBody", 12, 2), False),
        (("Stair", 96, 2), False),
        (("Cloud", 96, 11), True),
        (("Cloud", 12, 3), False),
    ],
)
def test_what_makes_sense_to_a_designer(placed, expected):
    level = Level([*floor(0, 100), MARIO, FLAG, Object("Pipe", 20, 2)])
    assert makes_sense(Object(*placed), level) is expected
