"""Windows, cuts and copies in levels that are wide, tall, both, or one screen."""

import numpy as np
import pytest
from msgspec.structs import replace

from mrin.data.cutting import cut_level
from mrin.game.definition import Size, using_game
from mrin.levels.copies import Outline, copies
from mrin.levels.files import read_level
from mrin.levels.level import Box, Object, in_window, start_at, window_at
from mrin.levels.stretches import stretches
from mrin.levels.tensors import object_of, output_of, state_tensor
from tests.made_games import CAVES, FIELD, ROOM, TOWER, random_rows, write_levels

SHAPES = [(CAVES, 45, 10), (CAVES, 9, 7), (TOWER, 10, 50), (FIELD, 29, 31), (ROOM, 14, 10)]
SHAPES += [(replace(FIELD, grid=Size(20, 50)), 19, 45)]  # which goes upwards, in bands


@pytest.mark.parametrize(("game", "width", "height"), SHAPES)
def test_the_stretches_cover_each_cell_once_and_each_lies_in_its_window(game, width, height):
    cells, seen = [Object("Gem", x, y) for x in range(width) for y in range(height)], []
    with using_game(game):
        for stretch in stretches(width, height):
            own = stretch.box.anchored(cells)
            assert in_window(own, stretch.start) == own
            seen += own
    assert sorted(seen) == cells


@pytest.mark.parametrize(("game", "width", "height"), SHAPES)
def test_a_cuts_state_and_action_are_its_window_of_the_level(tmp_path, game, width, height):
    with using_game(game):
        level = read_level(write_levels(tmp_path, [random_rows(1, width, height)]) / "level 1.txt")
        final, instances = cut_level(level, "one", test=False, target=1, from_empty=True)
        for each in instances:
            state = in_window(final.objects_at(each.moment, each.start), each.start)
            assert sorted([*state, *each.additions]) == sorted(in_window(level, each.start))
    assert not final.objects_at(instances[0].moment) and set(final.objects_at(10**6)) == set(level)
    assert len({each.id for each in instances}) == len(instances) > 1


def test_a_window_that_is_off_the_floor_has_coordinates_of_its_own():
    start, gem = start_at(5, 18), Object("Gem", 7, 29)
    with using_game(FIELD):
        assert window_at(start) == Box(5, 18, 12, 12)
        assert np.argwhere(state_tensor([gem, gem._replace(y=30), gem._replace(y=17)], start)).tolist() == [[2, 11, 2]]
        assert object_of(output_of(gem, start), start) == gem == gem.shifted(-start).shifted(start)


@pytest.mark.parametrize(
    ("game", "cropped"), [(TOWER, lambda rows: rows[9:]), (FIELD, lambda rows: [row[6:] for row in rows])]
)
def test_a_cropped_level_is_a_copy_and_another_is_not(tmp_path, game, cropped):
    rows = [random_rows(seed, game.grid.width, game.grid.height) for seed in (0, 1)]
    folder = write_levels(tmp_path, [*rows, cropped(rows[0])])
    with using_game(game):
        assert {frozenset(each) for each in copies(list(map(Outline, sorted(folder.iterdir()))))} == {frozenset([0, 2])}
