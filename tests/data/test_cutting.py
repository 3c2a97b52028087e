from random import Random

import pytest

from mrin.data.cutting import cut_level
from mrin.levels.files import level_files, read_level
from mrin.levels.level import Level, Object, in_window
from tests.made_levels import drawn, write_levels


def cut(level, name="a"):
    final, instances = cut_level(level, name, test=False, target=0.25)
    return final, [(each, final.objects_at(each.moment)) for each in instances]


@pytest.fixture
def level(tmp_path):
    level = read_level(*write_levels(tmp_path, {"a.txt": drawn(0, 600)}))
    assert level.add(Object("Mario", 0, 14))
    return level


def test_a_state_is_the_level_up_to_a_frontier_without_three_in_ten_groups_of_details(level):
    final, cuts = cut(level)
    assert set(final.objects) == set(final.objects_at(10**9)) == set(level)
    assert [each.id for each, _ in cuts] == [f"a_x{frontier:03d}" for frontier in range(7, 600, 7)]
    fates = []
    for frontier, (instance, state) in zip(range(7, 600, 7), cuts, strict=True):
        assert instance.start == min(max(frontier - 20, 0), 560)
        assert len(set(state)) == len(state)
        assert set(state) <= {each for each in level if each.x < frontier}
        lacking = set(in_window(level, instance.start)) - set(state)
        assert sorted(instance.additions) == sorted(each for each in lacking if each.name != "Mario")
        assert (set(instance.kept), set(instance.targets), instance.participant) == ({True}, {0.25}, "a")
        groups = {}
        for each in in_window(level, instance.start):
            if each.x < frontier:
                groups.setdefault((each.name, each.y, each.x // 6), set()).add(each in lacking)
        assert all(len(fate) == 1 for fate in groups.values())
        assert not any(True in fate for (name, *_), fate in groups.items() if name == "Ground")
        fates += [True in fate for (name, *_), fate in groups.items() if name != "Ground"]
    assert sum(fates) / len(fates) == pytest.approx(0.3, abs=0.04)


def test_only_the_objects_decide_and_not_their_order_or_the_name(level):
    shuffled = Level(Random(0).sample(list(level), len(level)), level.width)
    one, other = ([(each.additions, state) for each, state in cuts] for _, cuts in (cut(level), cut(shuffled, "b")))
    assert one == other


def test_the_history_grows_with_the_level_and_not_with_its_instances(level):
    assert len(cut(level)[0].stays) < 1.5 * len(level)


@pytest.mark.parametrize(("width", "frontiers"), [(1, [0]), (6, [3]), (28, [7, 14, 21])])
def test_a_level_narrower_than_the_window(width, frontiers):
    final, cuts = cut(Level([Object("Ground", x, 0) for x in range(width)], width))
    assert final.width == width
    assert [(each.start, len(state), len(each.additions)) for each, state in cuts] == [
        (0, x, width - x) for x in frontiers
    ]


def test_nothing_to_add_gives_no_instance():
    assert cut(Level())[1] == cut(Level([Object("Mario", 30, 2)]))[1] == []
    _, cuts = cut(Level([Object("Ground", 0, 0), Object("Ground", 60, 0)]))
    assert [each.id for each, _ in cuts] == ["a_x042", "a_x049", "a_x056"]


def test_the_real_levels(shared_data):
    assert sum(len(cut(read_level(path))[1]) for path in level_files(shared_data / "vglc")) == 411
