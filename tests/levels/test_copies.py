import pytest

from mrin.levels.copies import Outline, copies, originals
from mrin.levels.files import level_files, read_level
from tests.made_levels import drawn, in_the_framework, with_a_path, write_levels

LEVEL = drawn(0, 200)


def outlines(folder, *levels):
    return list(map(Outline, write_levels(folder, {f"{index}.txt": rows for index, rows in enumerate(levels)})))


def pairs(found):
    return {frozenset(pair) for pair in copies(found)}


@pytest.mark.parametrize(
    "copy",
    [
        with_a_path(LEVEL),
        in_the_framework(LEVEL),
        [row[57:140] for row in LEVEL],
        [row[0] * 9 + row for row in in_the_framework(LEVEL)],
        [row[:20] + other[20:35] + row[35:] for row, other in zip(LEVEL, drawn(9), strict=True)],
    ],
    ids=["path", "framework", "cropped", "shifted", "edited"],
)
def test_a_copy_is_found_among_other_levels(tmp_path, copy):
    assert pairs(outlines(tmp_path, drawn(1), LEVEL, drawn(2), copy, drawn(3, 200))) == {frozenset([1, 3])}


def test_a_level_that_the_editor_saved_is_a_copy_of_its_text(tmp_path):
    (text,) = outlines(tmp_path, LEVEL)
    objects = [f"{name},{x},{y},1,1" for name, x, y in read_level(text.path) if x < 100]
    (saved,) = write_levels(tmp_path, {"saved.csv": ["100,15", *objects, "Cloud,3,12,2,2"]})
    assert pairs([text, Outline(saved)]) == {frozenset([0, 1])}


def test_levels_that_share_half_their_length_are_two(tmp_path):
    half = [row[:100] + other for row, other in zip(LEVEL, drawn(1, 100), strict=True)]
    assert not pairs(outlines(tmp_path, LEVEL, half))


def test_plain_levels_are_copies_only_if_their_objects_agree(tmp_path):
    goomba, coin, empty = ["--E---", "XXXXXX"], ["--o---", "XXXXXX"], ["------"]
    found = outlines(tmp_path, goomba, coin, ["M-k---", "XXXXXX"], empty, empty, ["xxE--x", "XXXXXX"])
    assert pairs(found) == {frozenset([0, 2]), frozenset([0, 5])}
    assert originals(found) == [0, 1, 2, 3, 4, 0]


def test_many_variants_of_one_level_are_all_joined(tmp_path):
    variants = [["-" * x + "S" + "-" * (199 - x), *LEVEL[1:]] for x in range(60)]
    joined, found = {0}, pairs(outlines(tmp_path, *variants))
    for _ in variants:
        joined = joined.union(*(pair for pair in found if pair & joined))
    assert len(joined) == 60


def test_only_one_real_level_is_a_remake_of_another(shared_data):
    paths = level_files(shared_data / "vglc")
    found = {frozenset(paths[index].stem for index in pair) for pair in copies(list(map(Outline, paths)))}
    assert found == {frozenset(["mario-1-3", "mario-5-3"])}
