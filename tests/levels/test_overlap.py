from hypothesis import given
from hypothesis import strategies as st

from mrin.levels.level import Box, Object
from mrin.levels.overlap import local_overlap_ratio, match_patches, patches


def coins(*cells):
    return [Object("Coin", x, y) for x, y in cells]


def ratio(action, level):
    return local_overlap_ratio(patches(action, Box(0, 0, 40, 15)), patches(level, Box(0, 0, 100, 15)))


def test_only_patches_inside_the_grid_count():
    assert patches(coins((5, 5)), Box(0, 0, 40, 15)).total() == 9
    assert patches(coins((0, 0)), Box(0, 0, 40, 15)).total() == 1
    assert patches(coins(*((x, y) for x in range(40) for y in range(15))), Box(0, 0, 40, 15)).total() == 494
    assert patches(coins((9, 5), (10, 5)), Box(10, 0, 40, 15)).total() == 3


def test_patches_match_wherever_they_lie():
    assert ratio(coins((5, 5)), coins((90, 10))) == 1
    assert ratio(coins((5, 5)), [Object("Goomba", 5, 5)]) == 0


def test_a_pair_against_a_single_by_hand():
    # The pair has 12 patches: 3 see only the left coin, 3 only the right one, and 6 both.
    assert ratio(coins((5, 5), (6, 5)), coins((50, 8))) == 6 / 12


def test_each_patch_of_the_level_is_used_once():
    assert ratio(coins((5, 5), (20, 5)), coins((50, 8))) == 9 / 18


def test_every_channel_must_be_equal():
    assert ratio(coins((5, 5)), [*coins((50, 8)), Object("Fence", 50, 8)]) == 0


objects = st.sets(
    st.builds(Object, st.sampled_from(["Coin", "Fence"]), st.integers(0, 7), st.integers(0, 4)), min_size=1
)


@given(objects, objects)
def test_against_striking_out_matches_one_by_one(action, level):
    def listed(things, width):
        corners = ((x, y) for x in range(width - 2) for y in range(13))
        found = ({(n, a - x, b - y) for n, a, b in things if 0 <= a - x < 3 and 0 <= b - y < 3} for x, y in corners)
        return [patch for patch in found if patch]

    wanted, offered, matched = listed(action, 40), listed(level, 100), 0
    for patch in wanted:
        if patch in offered:
            offered.remove(patch)
            matched += 1
    assert ratio(action, level) == matched / len(wanted)


def test_each_patch_of_a_level_is_matched_once_and_nearby():
    action, level = ([Object("Coin", x, 7) for x in columns] for columns in ((10, 20, 30), (11, 70)))
    matches = match_patches(action, level, Box(0, 0, 100, 15))
    pairs = dict(zip(matches.in_action, matches.in_level, strict=True))
    assert (len(pairs), len(set(matches.in_level)), matches.total) == (18, 18, 27)
    assert (pairs[8, 5], pairs[18, 5]) == ((9, 5), (68, 5))
    assert matches.ratio == local_overlap_ratio(patches(action, Box(0, 0, 40, 15)), patches(level, Box(0, 0, 100, 15)))
    assert match_patches([], level, Box(0, 0, 100, 15)).ratio == 0
