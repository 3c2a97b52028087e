import pytest

from mrin.game.definition import MARIO, Jump, using_game
from mrin.levels.files import level_files, read_level
from mrin.levels.grids import level_of_grid
from mrin.levels.passage import is_no_harder, passage
from tests.made_games import CAVES, TOWER


def level(*rows):
    return level_of_grid(dict(enumerate(map(list, rows))), None)


@pytest.fixture(autouse=True)
def caves():
    with using_game(CAVES):
        yield


@pytest.mark.parametrize("jump", [Jump(1, 2), Jump(2, 7), Jump(3, 5), Jump(4, 9)])
def test_a_jump_goes_just_as_far_and_as_high_as_it_says(jump):
    def pit(width):
        return level(*["." * (width + 4)] * 2, f"##{'.' * width}##")

    def wall(height):
        return level(*["....."] * 2, *["..#.."] * height, "#####")

    assert [passage(pit(jump.distance - each), jump).stuck for each in (1, 0)] == [None, (1, 1)]
    assert [passage(wall(jump.height + each), jump).stuck for each in (0, 1)] == [None, (1, 1)]


def test_a_ceiling_shortens_a_jump_and_its_roof_is_no_start():
    assert passage(level("........", "########", "........", "##....##"), CAVES.jump).stuck == (1, 1)
    assert passage(level("........", "........", "........", "##....##"), CAVES.jump).is_passable


def test_the_way_may_lead_back_before_it_leads_on():
    rows = [".......", ".....#.", ".....#.", "==...#.", ".....#.", ".....#.", "#######"]
    assert passage(level(*rows), CAVES.jump).is_passable
    assert passage(level(*(row.replace("=", "g") for row in rows)), CAVES.jump).stuck == (4, 1)


def test_a_tower_is_climbed_through_its_ledges_but_not_through_rock():
    with using_game(TOWER):
        rows = ["...", "===", "...", "...", "===", "...", "...", "###"]
        assert passage(level(*rows), TOWER.jump).is_passable
        assert passage(level(rows[0], "###", *rows[2:]), TOWER.jump).stuck == (2, 4)


def test_a_change_may_neither_block_a_level_nor_need_a_longer_jump_than_an_easy_one():
    before = level(*["." * 10] * 5, "###.......")
    assert is_no_harder(before, level(*["." * 10] * 5, "###..#...."))
    assert not is_no_harder(before, level(*["." * 10] * 5, "###....#.."))
    assert not is_no_harder(before, level("." * 10, *[".#........"] * 4, "###......."))
    assert not passage(level("...", "..."), CAVES.jump).is_passable


def test_every_level_of_super_mario_bros_can_be_crossed(shared_data):
    with using_game(MARIO):
        assert all(passage(read_level(path), MARIO.jump).is_passable for path in level_files(shared_data / "vglc"))
