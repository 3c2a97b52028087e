import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrin.levels.level import Level, Object
from mrin.levels.tensors import object_of, output_of, state_tensor


def test_objects_of_one_layer_never_overlap():
    level = Level([Object("Pipe", 3, 2)])
    assert not level.add(Object("Coin", 4, 3))
    assert level.add(Object("Coin", 5, 3))
    assert level.add(Object("Hill", 2, 2))
    assert level.at(4, 3) == Object("Pipe", 3, 2)
    level.remove(Object("Pipe", 3, 2))
    assert level.add(Object("Coin", 4, 3))


@pytest.mark.parametrize("placed", [("Pipe", 99, 0), ("Pipe", 0, 14), ("Ground", -1, 0), ("Ground", 100, 0)])
def test_nothing_may_leave_the_grid(placed):
    assert not Level().fits(Object(*placed))


@pytest.mark.parametrize(("x", "start"), [(5, 0), (20, 0), (21, 1), (79, 59), (80, 59), (99, 59)])
def test_the_window_follows_the_object_placed_last(x, start):
    for width in max(x + 1, 51), 100, 200:
        assert Level([Object("Coin", 50, 5), Object("Ground", x, 0)], width).window_start() == start


def test_a_state_has_a_single_one_at_each_anchor_in_the_window():
    state = state_tensor([Object("Castle", 12, 2), Object("Pipe", 9, 2), Object("Mario", 49, 3)], 10)
    assert state.shape == (40, 15, 34)
    assert state.sum() == 2
    assert state[2, 2, 21] == state[39, 3, 33] == 1


@given(st.integers(0, 19199), st.integers(0, 60))
def test_outputs_and_additions_correspond(output, start):
    assert output_of(object_of(output, start), start) == output
