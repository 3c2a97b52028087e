from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrin.errors import InputError
from mrin.levels.files import level_files, read_level

SAVED = "120,15\nGround,110,0,1,1\nSnow Tree 2,3,2,1,3\nPipe,3,2,2,2\n"
TILES = "?Q-E-\nSo<>-\nXE[]-\nXXXX-\n"


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return read_level(tmp_path / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        SAVED,
        SAVED.rstrip(),
        SAVED.upper(),
        "\ufeff" + SAVED.replace("\n", "\r\n"),
        SAVED.replace(",", ";").replace("110", "110,0"),
        SAVED.replace(",", "\t"),
        SAVED.replace(",", " , ").replace("\n", "\n\n"),
        SAVED.replace("15\n", "15,,,\n,,,,\nName,x,y,width,height\n").replace("Pipe", '"Pipe"'),
        "My level, second try\n\n" + SAVED,
    ],
)
def test_a_saved_level_keeps_its_width_and_order_however_it_was_saved(read, text):
    level = read("p1.CSV", text)
    assert level.width == 120
    assert list(level) == [("Ground", 110, 0), ("Snow Tree 2", 3, 2), ("Pipe", 3, 2)]


def test_a_saved_level_may_have_no_objects(read):
    assert list(read("p1.csv", "100,15\n")) == []


@pytest.mark.parametrize(
    "text",
    [TILES, TILES.lower(), TILES.upper(), "\ufeffWorld 1-1\n\n" + TILES.replace("\n", " \r\n\r\n")],
)
def test_tiles_become_objects_on_a_floor_two_deep(read, text):
    level = read("1-1.txt", text)
    assert level.width == 5
    assert set(level) == {("Ground", x, y) for x in range(4) for y in (0, 1)} | {
        ("Stair", 0, 2),
        ("Goomba", 1, 2),
        ("Pipe", 2, 2),
        ("Block", 0, 3),
        ("Coin", 1, 3),
        ("Question", 0, 4),
        ("Question", 1, 4),
        ("Plant", 2, 4),
    }


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("B- bB", {("Cannon", 0, 2), ("SmallCannon", 1, 2)}),
        ("B- b- b-", {("Cannon", 0, 3), ("CannonBody", 0, 2)}),
        ("<> [] []", {("Pipe", 0, 3), ("PipeBody", 0, 2)}),
        ("<> --", {("PipeBody", 0, 3)}),
        ("-< -[", set()),
        ("-S -E <> []", {("Block", 1, 5), ("Pipe", 0, 2)}),
        ("E- >- ]-", set()),
    ],
)
def test_pipes_cannons_and_their_fragments(read, rows, expected):
    assert set(read("a.txt", "\n".join([*rows.split(), "--"]))) == expected


def test_a_tall_level_keeps_its_bottom_15_rows(read):
    level = read("a.txt", "\n".join(["S", "o", *"-" * 13, "X"]))
    assert set(level) == {("Coin", 0, 14), ("Ground", 0, 0)}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "a.csv: .*no line of width,height"),
        ("a.csv", "Ground,1,1,1,1", "line 1: .*must come before"),
        ("a.csv", "9999,15", "line 1: .*2,000 columns"),
        ("a.csv", "100,15\nYoshi,1,1,1,1", "line 2: unknown sprite 'Yoshi'"),
        ("a.csv", "100,15\n\nGround,12,1", "line 3: expected the 5 values"),
        ("a.csv", "100,15\nGround,1.5,1,1,1", "line 2: '1.5' is not a whole number"),
        ("a.csv", "100,15\nGround,inf,1,1,1", "line 2: 'inf' is not a whole number"),
        ("a.csv", "100,15\nGround,1,-1,1,1", "line 2: .*past the limits"),
        ("a.csv", "100,15\nPipe,99,1,2,2", "line 2: Pipe at 99, 1 leaves the grid"),
        ("a.csv", "100,15\nPipe,1,1,2,2\nCoin,2,2,1,1", "line 3: Coin at 2, 2 overlaps Pipe at 1, 1"),
        ("a.txt", "", "a.txt: .*no rows of the tiles"),
        ("a.txt", "----\n--&-\nXXXX", "line 2: unknown tile '&' in column 3"),
        ("a.txt", "-b--\n-b--\nxxxx", "line 3: unknown tile 'x'"),
        ("a.txt", "----\nXXX", "line 2: this row has 3 tiles, but line 1 has 4"),
        ("a.txt", "X" * 2001, "line 1: .*2,000 columns"),
        ("a.json", "{}", "a.json: levels must be"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_level_is_refused_with_its_file_and_line(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


@given(st.lists(st.text("-XS?QoE<>[]Bb", min_size=6, max_size=6), min_size=1, max_size=17))
def test_no_tile_of_one_cell_is_lost_whatever_surrounds_it(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "tiles.txt"
    path.write_text("\n".join(rows))
    kept = "".join(rows[-15:] if len(rows) >= 15 else [*rows, rows[-1]])
    counts = Counter(placed.name for placed in read_level(path))
    assert counts["Ground"] + counts["Stair"] == kept.count("X")
    assert (counts["Block"], counts["Coin"]) == (kept.count("S"), kept.count("o"))


def test_levels_are_found_among_stray_files(tmp_path):
    levels = {"a.csv": SAVED, "broken.txt": "----\n-&--\nXXXX", "é x/1-1.TXT": TILES}
    strays = {
        "a.csv.meta": "guid: 1",
        ".DS_Store": "\0\1",
        "._a.csv": "\0\1",
        ".old/b.csv": SAVED,
        "License.md": "MIT",
        "smb.json": "{}",
        "README.txt": "Key\n---\nXXX",
        "notes.txt": "Notes\n-----\nThese are the easy ones.",
    }
    for name, text in (levels | strays).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert level_files(tmp_path) == [tmp_path / name for name in levels]
    assert level_files(tmp_path / "a.csv") == [tmp_path / "a.csv"]


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="gone: there is no such folder"):
        level_files(tmp_path / "gone")
    with pytest.raises(InputError, match="holds no levels"):
        level_files(tmp_path)


def test_the_real_vglc_levels(shared_data):
    paths = level_files(shared_data / "vglc")
    levels = [read_level(path) for path in paths]
    assert len(levels) == 15
    assert (min(level.width for level in levels), max(level.width for level in levels)) == (149, 373)
    counts = Counter(placed.name for level in levels for placed in level)
    text = "".join(path.read_text() for path in paths)
    assert counts["Pipe"] == text.count("<>")
    assert counts["Cannon"] + counts["SmallCannon"] == text.count("B")
    assert counts["Goomba"] + counts["Plant"] == text.count("E")


def test_the_real_saved_levels(shared_data):
    paths = level_files(shared_data / "morai-maker")
    assert len(paths) == 16
    for path in paths:
        assert len(read_level(path)) == len(path.read_text().splitlines()) - 1
