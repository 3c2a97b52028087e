"""A game's definition, and its levels as text and as CSV grids."""

import json
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from mrin.cli.main import main
from mrin.config.game_file import problem_with, read_game
from mrin.config.runs import load_runs
from mrin.errors import InputError
from mrin.game.art import sprite_sheet
from mrin.game.definition import MARIO, Size, Tile, current_game, using_game
from mrin.game.discovery import discover_game, game_yaml
from mrin.levels.files import default_format, level_files, level_text, read_level
from mrin.levels.level import Level, Object
from tests.made_games import CAVES, random_rows, tower_rows, write_levels

ROWS = ["..B..", ".g...", ".==..", "##.##"]
OBJECTS = {("Bat", 2, 3), ("Gem", 1, 2), ("Ledge", 1, 1), ("Ledge", 2, 1), *(("Rock", x, 0) for x in (0, 1, 3, 4))}
IDS = replace(
    CAVES,
    empty="-1",
    tiles=tuple(replace(t, character=str(n)) for t, n in zip(CAVES.tiles, (0, 7, 12, 3), strict=True)),
)
CSV = "-1,-1,3,-1,-1\n-1,12,-1,-1,-1\n-1,7,7,-1,-1\n0,0,-1,0,0\n"


def read(tmp_path, text, game=CAVES, name="level.txt"):
    (tmp_path / name).write_bytes(text.encode())
    with using_game(game):
        return read_level(tmp_path / name)


def discovered(folder):
    return discover_game(level_files(folder, of_any_game=True), folder)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(ROWS),
        "\ufeff" + "\r\n".join(ROWS) + "\r\n\r\n",
        "World 1, the cave\n\n" + "\n".join(ROWS),
        "\n\n".join(ROWS),
        "  \n".join(ROWS),
        "\n".join(ROWS).upper(),
        "\n".join(ROWS).lower(),
    ],
)
def test_a_level_as_people_save_it(tmp_path, text):
    level = read(tmp_path, text)
    assert (set(level), level.width, level.height) == (OBJECTS, 5, 4)


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        CSV.replace("\n", ",\n"),  # as LDtk ends its rows
        CSV.replace(",", ";"),
        CSV.replace("7", "7.0"),
        CSV.replace("12", str(12 - 2**31)),  # a tile that Tiled has flipped
        "Level one\n" + CSV,
    ],
)
def test_a_grid_of_ids_as_editors_export_it(tmp_path, text):
    assert set(read(tmp_path, text, IDS, "level.csv")) == OBJECTS


@pytest.mark.parametrize(("game", "kind"), [(CAVES, "txt"), (CAVES, "csv"), (IDS, "csv"), (MARIO, "csv")])
def test_what_is_written_reads_back(tmp_path, game, kind):
    with using_game(game):
        level = Level([Object(game.tiles[at % 4].name, 2 * at, at % 3) for at in range(9)], 20, 15)
        again = read(tmp_path, level_text(level, kind), game, f"level.{kind}")
    assert (set(again), again.width, again.height) == (set(level), 20, 15)


def test_marios_text_is_the_corpuss(shared_data):
    for path in level_files(shared_data / "vglc"):
        written, original = level_text(read_level(path), "txt"), path.read_text().replace("?", "Q")
        assert sum(ours != theirs for ours, theirs in zip(written.strip(), original.strip(), strict=True)) <= 2


def test_a_space_can_be_the_empty_tile_and_a_tile_can_be_large(tmp_path):
    game = replace(CAVES, empty=" ", tiles=(*CAVES.tiles, Tile("Door", "D", width=2, height=2)))
    level = read(tmp_path, "g\n\n DD\n DD\n####\n", game)
    assert {each for each in level if each.name != "Rock"} == {("Gem", 0, 4), ("Door", 1, 1)}
    with pytest.raises(InputError, match=r"line 2: Door is 2 by 2 cells"):
        read(tmp_path, " D\n DD\n####\n", game)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-----\n--E--\nXXXXX", "line 1: this is no level of Caves: column 1 has '-'"),
        (".....\n..g.\n#####", "line 2: this row has 4 tiles, but line 1 has 5"),
        ("\n\n", "it has no rows"),
    ],
)
def test_another_games_level_or_a_bad_one_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as error:
        read(tmp_path, text)
    assert "level.txt" in str(error.value)


def test_the_game_in_use_ends_with_its_block():
    with using_game(CAVES):
        assert Level().width == 60
    assert current_game() is MARIO


@pytest.mark.parametrize(
    ("sizes", "window", "axis"),
    [
        ([(90, 12), (70, 14)], (32, 14), 0),
        ([(10, 48)], (10, 32), 1),
        ([(20, 9)], (20, 9), 0),
        ([(50, 60)], (24, 24), 0),
        ([(40, 120)], (24, 24), 1),
    ],
)
def test_the_window_follows_the_levels_shape(tmp_path, sizes, window, axis):
    folder = write_levels(tmp_path, [random_rows(0, *size) for size in sizes])
    (folder / "notes.txt").write_text(
        "These levels were drawn by hand.\nThe second is harder.\nKeep them in this order!\n"
    )
    game = discovered(folder)
    assert (game.window, game.axis, game.empty) == (Size(*window), axis, ".")
    assert {tile.name for tile in game.tiles} == {"Number sign", "Equals sign", "Small g", "Tile B"}
    (tmp_path / "game.yaml").write_text(game_yaml(game))
    assert read_game(tmp_path / "game.yaml") == game


def test_names_and_behaviour_come_from_the_corpuss_list(tmp_path):
    folder = write_levels(tmp_path / "Processed", [tower_rows(0)])
    tags = {
        "#": ["solid", "ground"],
        "=": ["solid", "breakable", "ground"],
        "g": ["solidtop", "platform"],
        ".": ["empty"],
    }
    (tmp_path / "tiles.json").write_text(json.dumps({"tiles": tags}))
    found = [(tile.name, tile.solid, tile.platform) for tile in discovered(folder).tiles]
    assert found == [("Ground", True, False), ("Breakable ground", True, False), ("Platform", False, True)]


def test_another_games_list_is_not_used(tmp_path):
    folder = write_levels(tmp_path / "tower", [tower_rows(0)])
    (tmp_path / "other.json").write_text(json.dumps({"tiles": {"#": ["ladder"], "b": ["solid"], "-": ["empty"]}}))
    assert [tile.name for tile in discovered(folder).tiles if tile.solid] == ["Number sign"]


@pytest.mark.parametrize(
    ("name", "text", "empty", "kind"),
    [
        ("a.txt", ".....\n..--.\n#####", ".", "txt"),
        ("a.txt", "..... \n..0..  \n#####", ".", "txt"),
        ("a.txt", "#####\n# . #\n#   #\n#####", " ", "txt"),
        ("a.csv", "0,0,0\n0,-1,0\n1,1,1", "-1", "csv"),
        ("a.csv", "0,0,0,\n0,2,0,\n1,1,1,", "0", "csv"),
        ("a.csv", ",,2\n,,\n1,,\n1,1,1", " ", "csv"),
    ],
)
def test_the_empty_tile_and_the_format_are_found_and_the_level_is_written_as_it_was(tmp_path, name, text, empty, kind):
    (tmp_path / name).write_text(text)
    with using_game(game := discovered(tmp_path)):
        level = read_level(tmp_path / name)
        again = read(tmp_path, level_text(level, default_format()), game, name)
    assert (game.empty, game.format) == (empty, kind) and " " not in [tile.character for tile in game.tiles]
    assert (set(again), again.width, again.height) == (set(level), level.width, text.count("\n") + 1)


@pytest.mark.parametrize("kind", ["txt", "csv"])
def test_blank_margins_are_part_of_a_level_whose_empty_tile_is_a_space(tmp_path, kind):
    with using_game(game := replace(CAVES, empty=" ")):
        level = Level([Object("Gem", 3, 2), Object("Rock", 4, 3), Object("Rock", 6, 3)], 9, 7)
        again = read(tmp_path, level_text(level, kind), game, f"level.{kind}")
    assert (set(again), again.width, again.height) == (set(level), 9, 7)


def test_generated_levels_sessions_and_results_are_no_training_levels(tmp_path):
    own = sorted(write_levels(tmp_path, map(tower_rows, range(2))).iterdir())
    for name in "generated/level_001.txt", "sessions/Ann-1.txt", "results/runs/ids.txt":
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("\n".join(tower_rows(5)))
    for name in "generated/measures.tsv", "sessions/Ann-1.jsonl":
        (tmp_path / name).touch()
    (tmp_path / "results/.store").mkdir()
    with using_game(CAVES):
        assert level_files(tmp_path) == own
        assert level_files(tmp_path / "generated") == [tmp_path / "generated/level_001.txt"]


def test_a_stray_file_does_not_become_part_of_the_game(tmp_path):
    write_levels(tmp_path, map(tower_rows, range(3)))
    (tmp_path / "difficulty.csv").write_text("level,stars,time\n1,2,30\n2,3,45\n")
    with pytest.raises(InputError, match=r"difficulty\.csv: it has hardly a tile in common"):
        discovered(tmp_path)


def test_ids_in_a_text_file_are_not_read_digit_by_digit(tmp_path):
    (tmp_path / "map.txt").write_text("0 0 0\n0 1 0\n1 1 1\n")
    with pytest.raises(InputError, match=r"map\.txt: its rows are lists of ids"):
        discovered(tmp_path)


def test_a_window_shrinks_to_make_room_for_many_tiles(tmp_path):
    (tmp_path / "map.csv").write_text(
        "\n".join(",".join(str((36 * y + x) % 250) for x in range(36)) for y in range(36))
    )
    game = discovered(tmp_path)
    assert not problem_with(game) and game.window == Size(31, 32)


@pytest.mark.parametrize(
    ("tiles", "height", "is_mario"), [("-XoE", 14, True), ("-XoE", 16, False), ("-XKDg", 14, False)]
)
def test_only_what_is_surely_mario_is_taken_for_it(tmp_path, tiles, height, is_mario):
    rows = [*["-" * 20] * (height - 2), tiles.ljust(20, "-"), "X" * 20]
    folder = write_levels(tmp_path / "levels", [rows])
    for place, options in ("a", []), ("b", ["--own-game"]):
        CliRunner().invoke(main, ["init", str(tmp_path / place), "--levels", str(folder), *options])
    assert [(tmp_path / place / "game.yaml").exists() for place in "ab"] == [not is_mario, True]


def test_every_tile_of_a_large_set_looks_different(tmp_path):
    (tmp_path / "map.csv").write_text(
        "".join(",".join(str(10 * y + x - 1) for x in range(10)) + "\n" for y in range(10))
    )
    game = discovered(tmp_path)
    symbols = [each for each in ElementTree.fromstring(sprite_sheet(game)) if each.get("id", "").startswith("sprite-")]
    assert game.empty == "-1" and len({ElementTree.tostring(each[0]) for each in symbols}) == len(symbols) == 99


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('"g"', '"#"'), "two tiles have the character '#'"),
        (('"Gem"', '"rock"'), "two tiles have the name 'rock'"),
        (('"Gem"', '"<b>Gem"'), r"line \d+: tiles\[2\].name"),
        (('"g"', '"g", colour: red'), "a colour in quotes"),
        (('"g"', '"g", image: gem.png'), "gem.png: there is no such image"),
        (('"g"', '"g", image: game.yaml'), "must be a .png"),
        (("width: 60", "width: 6"), "at least as large as the window"),
        (("tiles:", "tile:"), "did you mean tiles"),
    ],
)
def test_a_bad_definition_is_refused(tmp_path, change, message):
    (tmp_path / "game.yaml").write_text(game_yaml(CAVES).replace(*change))
    with pytest.raises(InputError, match=message):
        read_game(tmp_path / "game.yaml")


def test_an_image_goes_into_the_sheet_and_is_no_part_of_what_results_depend_on(tmp_path):
    (tmp_path / "gem.svg").write_text("<svg><script>alert(1)</script></svg>")
    (tmp_path / "game.yaml").write_text(game_yaml(CAVES).replace('"g"', '"g", image: gem.svg'))
    game = read_game(tmp_path / "game.yaml")
    assert '<image href="data:image/svg+xml;base64,' in sprite_sheet(game) and "<script" not in sprite_sheet(game)
    assert game.without_art() == CAVES.without_art()


def test_init_writes_a_config_for_the_levels_and_replaces_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_levels(tmp_path / "my levels", map(tower_rows, range(6)))
    assert (
        "Found 6 levels of My Levels, with 3 tiles"
        in CliRunner().invoke(main, ["init", "--levels", "my levels"]).output
    )
    runs = load_runs()
    assert [(run.settings.agent, run.settings.game.axis) for run in runs] == [("paper", 1), ("local", 1)]
    assert runs[0].settings.studies[0].levels == "my levels"
    with pytest.raises(InputError, match="only Mario has a simulator"):
        load_runs(assignments=["studies=[{name: made, simulate: {}}]"])
    (tmp_path / "config.yaml").unlink()
    assert "game.yaml: the file is there already" in CliRunner().invoke(main, ["init", "--levels", "my levels"]).output
    assert not (tmp_path / "config.yaml").exists()


@pytest.mark.parametrize(
    ("folder", "found"),
    [
        ("vglc", "15 levels of Super Mario Bros., which is the built-in game"),
        ("games/lode-runner", "150 levels of Lode Runner, with 7 tiles"),
    ],
)
def test_init_tells_the_corpuss_games_apart(tmp_path, shared_data, folder, found):
    assert found in CliRunner().invoke(main, ["init", str(tmp_path), "--levels", str(shared_data / folder)]).output
