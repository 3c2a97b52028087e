import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrin.errors import InputError
from mrin.levels.files import level_files, level_ids, read_level
from mrin.mario.notations import CORPUS_TILES, FRAMEWORK_TILES

ZELDA = "\n".join(["W" * 16, *["WWFFFMFFBFFFDDWW"] * 9, "W" * 16])


def read(folder, text):
    (folder / "a.txt").write_text(text)
    return read_level(folder / "a.txt")


def on_a_floor(rows):
    """Sixteen rows, as the Framework has them."""
    rows = rows.split()
    return "\n".join(["-" * len(rows[0])] * (14 - len(rows)) + rows + ["X" * len(rows[0])] * 2)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("SCLU12", {("Block", x, 2) for x in range(6)}),
        ("@!?Q", {("Question", x, 2) for x in range(4)}),
        ("X#D", {("Ground", 0, 2), ("Stair", 1, 2), ("Stair", 2, 2)}),
        ("%% -|", {("Treetop", 0, 3), ("Treetop", 1, 3), ("Bark", 1, 2)}),
        ("gGE", {("Goomba", x, 2) for x in range(3)}),
        ("kKrR", {("Koopa", 0, 2), ("Koopa", 1, 2), ("Koopa 2", 2, 2), ("Koopa 2", 3, 2)}),
        ("yYo", {("Hard Shell", 0, 2), ("Hard Shell", 1, 2), ("Coin", 2, 2)}),
        ("o| kk", {("Coin", 0, 3), ("Goomba", 0, 2), ("Bark", 1, 3), ("Koopa", 1, 2)}),
        ("k k", {("Koopa", 0, 3), ("Goomba", 0, 2)}),
        ("M-F-", {("Mario", 0, 2), ("Flag", 2, 2)}),
        ("--F", {("Flag", 1, 2)}),
        ("F- -- -- --", set()),
        ("tt tt tt", {("Pipe", 0, 3), ("PipeBody", 0, 2)}),
        ("TT TT", {("Pipe", 0, 2), ("Plant", 0, 4)}),
        ("Tt tt", {("Pipe", 0, 2), ("Plant", 0, 4)}),
        ("-S TT TT", {("Pipe", 0, 2), ("Block", 1, 4)}),
        ("TT", {("PipeBody", 0, 2), ("Plant", 0, 3)}),
        ("--TT ttTT ttTT", {("Pipe", 0, 2), ("Pipe", 2, 3), ("PipeBody", 2, 2), ("Plant", 2, 5)}),
        ("ttt ttt", {("Pipe", 0, 2), ("Stair", 2, 2), ("Stair", 2, 3)}),
        ("*-- **- ***", {("Cannon", 0, 3), ("CannonBody", 0, 2), ("Cannon", 1, 2), ("SmallCannon", 2, 2)}),
        ("g<> B[]", {("Goomba", 0, 3), ("SmallCannon", 0, 2), ("Pipe", 1, 2)}),
    ],
)
def test_the_frameworks_tiles(tmp_path, rows, expected):
    level = read(tmp_path, on_a_floor(rows))
    assert set(level) == expected | {("Ground", x, y) for x in range(level.width) for y in (0, 1)}


def test_a_pipe_that_rises_past_the_grid_has_no_top(tmp_path):
    level = read(tmp_path, on_a_floor("tt " * 14))
    assert {placed for placed in level if placed.y > 1} == {("PipeBody", 0, y) for y in range(2, 15)}


@given(st.lists(st.text(CORPUS_TILES + FRAMEWORK_TILES, min_size=5, max_size=5), min_size=1, max_size=13))
def test_no_enemy_coin_or_brick_of_the_frameworks_is_lost(tmp_path_factory, rows):
    names = [
        placed.name for placed in read(tmp_path_factory.getbasetemp(), on_a_floor(" ".join(rows).replace("E", "g")))
    ]
    for tiles, sprites in {
        "EgGkKrRyY": ("Goomba", "Koopa", "Koopa 2", "Hard Shell"),
        "o": ["Coin"],
        "SCLU12": ["Block"],
    }.items():
        assert sum(map(names.count, sprites)) == sum(map("".join(rows).count, tiles))


def test_a_players_path_is_air(tmp_path):
    walked = "xx-xxx-\n-xx<>x?\nx-E[]-x\nXXXXXXX"
    assert list(read(tmp_path, walked)) == list(read(tmp_path, walked.replace("x", "-")))
    assert len(read(tmp_path, walked)) == 14 + 3


@pytest.mark.parametrize("title", ["1-1", "Level 12", "Try 2", "# My level"])
def test_a_title_is_no_row_even_in_the_frameworks_characters(tmp_path, title):
    for text in on_a_floor("-g-o-#"), "--E---\nXXXXXX":
        assert list(read(tmp_path, f"{title}\n{text}")) == list(read(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("--xx--\nxx--xx\n------", "path of a player"),
        ("-M-B?B\nxxg-xx\n######", "no ground"),  # the corpus's multi-layer key, in which M is a block and B a brick
        ("\n".join(["#--TTT--MM--DD-#"] * 40), "no ground"),
        (ZELDA, "unknown tile 'W'"),
        ("\n".join(["1212112"] * 16), "no ground"),
        ("|---|---|\n|-1-|-2-|", "no ground"),
        ("id\tscore\n1\t2\n2\t1", "no rows of the tiles|unknown tile"),
        ("-g-tt-\nxxxxxx", "line 2: unknown tile 'x'"),  # case tells the ground from a path
    ],
    ids=lambda value: value[:12],
)
def test_what_is_no_level_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_folder_passes_over_notes_but_not_over_another_games_level(tmp_path):
    files = {"cave.txt": "####\n#gk#\nXXXX", "ids.txt": "1212\n2101\n" * 9, "zelda.txt": ZELDA}
    files["instances.txt"] = "".join(f"mario-1-1_x{x:03d}\n" for x in range(7, 200, 7))
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [path.name for path in level_files(tmp_path)] == ["cave.txt", "zelda.txt"]


def test_ids_are_as_short_as_tells_levels_apart(tmp_path):
    ids = {
        "a/one.txt": "one",
        "a/lvl 1.txt": "a_lvl_1",
        "b/c/LVL 1.txt": "b_c_LVL_1",
        "x.csv": "x_csv",
        "x.txt": "x_txt",
    }
    assert level_ids([tmp_path / name for name in ids], tmp_path) == list(ids.values())
    assert level_ids([tmp_path / "x.csv"], tmp_path / "x.csv") == ["x"]
    with pytest.raises(InputError, match="two levels have the id a_b_txt"):
        level_ids([tmp_path / "a b.txt", tmp_path / "a_b.txt"], tmp_path)


def test_the_rows_of_another_game_are_not_dropped_as_a_title(tmp_path):
    rows = ["....G....#..", "..bb.....#..", "..M......#..", "BBBBBBBBBBBB"]
    with pytest.raises(InputError, match="no level of Mario's"):
        read(tmp_path, "\n".join(rows))
