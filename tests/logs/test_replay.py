import io
import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from mrin.cli.main import main
from mrin.errors import InputError
from mrin.levels.files import read_level
from mrin.logs.instances import lay_windows
from mrin.logs.labelling import labelling_errors
from mrin.logs.replay import replay_log
from mrin.simulation.study import simulate_session
from tests.scripts import LOAD, PLAY_TEST, ai, write_log


@pytest.fixture
def replay(tmp_path):
    return lambda script, **options: replay_log(write_log(tmp_path / "p-1.txt", script, **options))


def names(objects):
    return [str(each) for each in objects]


def test_a_remove_names_any_covered_cell_and_is_repeated(replay):
    removes = "Remove Pipe at 8, 3@9; Remove Pipe at 7, 3@9; Remove Pipe at 7, 2@9"
    done = replay(f"Added Pipe at 7, 2; Added Hill at 6, 2; Added Pipe at 9, 2; {ai()}; {removes}")
    assert names(done.levels[0].objects) == ["Hill at 6, 2", "Pipe at 9, 2"]
    assert done.warnings == []


def test_a_clear_ends_the_level_and_makes_no_false_positives(replay):
    done = replay(f"{ai('Coin at 1, 5')}; {ai()}; Grid Cleared; {ai('Snow Tree 2 at 2, 2')}")
    assert [names(level.objects) for level in done.levels] == [["Coin at 1, 5"], ["Snow Tree 2 at 2, 2"]]
    assert [turn.number for level in done.levels for turn in level.turns] == [1, 2, 3]
    assert not list(labelling_errors(done.levels[0]))


def test_turns_after_a_load_are_left_out_until_a_clear(replay):
    done = replay(f"{ai('Coin at 1, 5')}; {LOAD}; {ai('Coin at 2, 5')}; Grid Cleared; {ai('Coin at 3, 5')}")
    assert [names(level.objects) for level in done.levels] == [["Coin at 1, 5"], ["Coin at 3, 5"]]
    assert "turn 2 is left out" in done.warnings[0]


def test_a_play_test_changes_nothing(replay, tmp_path):
    script = f"{ai('Coin at 1, 5')}; {PLAY_TEST}; Remove Coin at 1, 5; {ai('Coin at 2, 5')}"
    path = write_log(tmp_path / "q-1.txt", script)
    gameplay = "Win!\nMario had score 200\nMario Jump: StTime = 3.1 EdTime = 3.6\nShellKill: Goomba time = 4\n"
    path.write_text(path.read_text().replace("End Run", gameplay + "End Run"))
    assert replay_log(path) == replay(script.replace(PLAY_TEST, ""))


def test_a_play_test_after_a_load_brings_back_a_saved_level_that_the_log_does_not_show(replay):
    done = replay(f"{LOAD}; Grid Cleared; {ai('Coin at 1, 5')}; {PLAY_TEST}; {ai('Coin at 2, 5')}")
    assert [names(level.objects) for level in done.levels] == [["Coin at 1, 5"]]
    done = replay(f"{LOAD}; {PLAY_TEST}; Grid Cleared; {ai('Coin at 1, 5')}; {PLAY_TEST}; {ai('Coin at 2, 5')}")
    assert names(done.levels[0].objects) == ["Coin at 1, 5", "Coin at 2, 5"]


def test_the_level_before_a_load_is_not_assumed_to_come_back(replay):
    done = replay(f"{ai('Coin at 1, 5')}; Added Bush at 4, 2; {LOAD}; {PLAY_TEST}; {ai('Coin at 2, 5')}")
    assert [names(level.objects) for level in done.levels] == [["Coin at 1, 5", "Bush at 4, 2"]]
    assert "turn 2 is left out" in done.warnings[0]


def test_the_window_starts_by_column_59_on_a_wider_grid_too(replay):
    (level,) = replay(f"Added Ground at 140, 0; {ai('Coin at 70, 5')}").levels
    assert list(lay_windows(level.turns[0], level.width)) == [(59, [("Coin", 70, 5)])]


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("Remove Pipe at 8, 3", ["Coin at 1, 5"]),
        ("Added Bush at 4, 2; Grid Cleared; Remove Pipe at 8, 3", ["Coin at 1, 5", "Bush at 4, 2"]),
        (f"{PLAY_TEST}; Remove Coin at 1, 5", ["Pipe at 7, 2"]),
        ("Added Ground at 120, 0", ["Pipe at 7, 2", "Coin at 1, 5", "Ground at 120, 0"]),
    ],
)
def test_a_resize_keeps_the_level(replay, after, expected):
    done = replay(f"Added Pipe at 7, 2; {ai('Coin at 1, 5')}; Grid Cleared; {after}; {ai()}")
    assert [names(level.objects) for level in done.levels] == [expected]
    assert done.warnings[0].startswith("line 7: this Grid Cleared is a resize")
    assert all("resize" in warning for warning in done.warnings)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("Added Bush at 4, 2", ["Bush at 4, 2"]),
        ("Added Pipe at 7, 2; Remove Pipe at 7, 2@20; Remove Pipe at 8, 3@20", []),
        ("Added Ground at 120, 0; Added Block at 8, 3", ["Ground at 120, 0", "Block at 8, 3"]),
        (f"{LOAD}; Added Bush at 4, 2; Grid Cleared; Added Ground at 120, 0", ["Ground at 120, 0"]),
    ],
)
def test_a_clear_is_not_taken_for_a_resize(replay, after, expected):
    done = replay(f"Added Pipe at 7, 2; {ai('Coin at 1, 5')}; Grid Cleared; {after}; {ai()}")
    assert (names(done.levels[1].objects), done.warnings) == (expected, [])


def test_a_loaded_level_stays_unknown_through_a_resize(replay):
    done = replay(f"{LOAD}; Grid Cleared; {ai('Coin at 1, 5')}; Remove Ground at 3, 0")
    assert (done.levels, done.turns) == ([], 1)


def test_inspect_tells_of_levels_without_a_turn(tmp_path):
    script = f"{ai('Coin at 1, 5')}; {LOAD}; {LOAD}; Grid Cleared; Added Coin at 1, 5; Added Coin at 2, 5"
    output = CliRunner().invoke(main, ["inspect", str(write_log(tmp_path / "p-1.txt", script))]).output
    assert output.split("\n\n")[2:] == [
        "A level was loaded, so its contents are unknown and it gives no instances.",
        "The last level ends with 2 objects, but has no AI turn and so gives no instances.\n",
    ]


def test_additions_are_the_ais_while_ended_turns_outnumber_player_turns(replay):
    script = "Ended Turn; Added Coin at 1, 5; Ended Turn; Player Turn; Added Coin at 2, 5; Player Turn"
    (level,) = replay(f"{script}; Added Coin at 3, 5; Remove Coin at 1, 5").levels
    assert [names(turn.additions) for turn in level.turns] == [["Coin at 1, 5"], ["Coin at 2, 5"]]
    assert level.kept(level.turns[0]) == set()


def test_a_play_test_ends_the_wait_for_an_absent_agent(replay):
    (level,) = replay(f"Ended Turn; {PLAY_TEST}; Added Coin at 1, 5").levels
    assert level.turns[0].additions == []
    assert names(level.objects) == ["Coin at 1, 5"]


def test_the_2018_form(replay):
    reload = "Starting Run@20; Added Ground at 0, 0@20; Grid Cleared@30; Added Ground at 0, 0@30; Added Coin at 1, 5@30"
    turn = f"Added Ground at 0, 0; {ai('Coin at 1, 5', 'Coin at 2, 5')}"
    old = replay(f"{turn}; Added Coin at 2, 5; {reload}; Added Bush at 4, 2@31")
    new = replay(f"{turn}; Remove Coin at 2, 5; {PLAY_TEST}; Added Bush at 4, 2")
    assert old == new
    assert names(old.levels[0].objects) == ["Ground at 0, 0", "Coin at 1, 5", "Bush at 4, 2"]


def test_a_cut_line_is_no_event(tmp_path):
    path = write_log(tmp_path / "p-1.txt", ai("Coin at 1, 5"), end=False)
    path.write_text(path.read_text() + "Added Ground at 6, 1")
    done = replay_log(path)
    assert done.status == "cut"
    assert names(done.levels[0].objects) == ["Coin at 1, 5"]
    assert done.levels[0].turns[0].end is None


def test_a_wider_grid_shows_in_its_placements(replay):
    assert replay(f"Added Pipe at 148, 2; {ai()}").levels[0].width == 150


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(".", ","),
        lambda text: text.replace(", ", "; "),
        lambda text: text.upper(),
        lambda text: "Pilot study: café\n\n" + text.replace("\n", " \n\n"),
    ],
)
def test_files_as_they_come(tmp_path, change):
    clean = write_log(tmp_path / "p-1.txt", f"Added Koopa 2 at 6, 1; {ai('Coin at 1, 5')}; Remove Koopa 2 at 6, 2")
    messy = tmp_path / "q-1.txt"
    messy.write_bytes(change(clean.read_text()).encode())
    assert replay_log(messy) == replay_log(clean)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"Added Dragon at 1, 1:  time = 3", "line 2: unknown sprite 'dragon'"),
        (b"Added Coin at 2000, 1:  time = 3", "line 2: .* past the limits"),
        (b"Added Coin at 1, -1:  time = 3", "line 2: .* past the limits"),
        (b"Added Coin at x, 1:  time = 3", "line 2: cannot read"),
        (b"Added Coin at 1, 1:  time = 1.2.3", "line 2: cannot read the seconds"),
        (b"x" * 10_001, "line 2: the line is over the limit"),
        (b"\xff\xfe", "line 2: this is not UTF-8"),
    ],
)
def test_bad_input_is_named_with_file_and_line(tmp_path, line, message):
    (tmp_path / "p-1.txt").write_bytes(b"Study Start:  time = 1\n" + line + b"\nStudy End:  time = 9\n")
    with pytest.raises(InputError, match=f"p-1.txt, {message}"):
        replay_log(tmp_path / "p-1.txt")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "p-1.txt").open("wb") as file:
        file.truncate(2**25 + 1)
    with pytest.raises(InputError, match="over the limit of 32 MiB"):
        replay_log(tmp_path / "p-1.txt")


@given(seed=st.integers(0, 5), share=st.floats(0, 1))
def test_any_prefix_reads_cleanly_as_the_start_of_the_whole(tmp_path_factory, seed, share):
    log = io.StringIO()
    simulate_session(log, "p", "1", seed=seed)
    path = tmp_path_factory.getbasetemp() / "prefix-1.txt"
    path.write_text(log.getvalue())
    (whole,) = replay_log(path).levels
    path.write_text(log.getvalue()[: int(share * len(log.getvalue()))])
    part = replay_log(path)
    assert len(part.warnings) <= 1
    assert all(level.edits == whole.edits[: len(level.edits)] for level in part.levels)


def test_inspect_prints_json_and_errors_without_a_traceback(tmp_path):
    path = write_log(tmp_path / "p-1.txt", f"{ai('Coin at 1, 5')}; {ai()}; Remove Coin at 1, 5; Added Bush at 4, 2")
    assert json.loads(CliRunner().invoke(main, ["inspect", "--json", str(path)]).output) == {
        "levels": [
            {
                "objects": [["Bush", 4, 2]],
                "turns": [{"additions": [["Coin", 1, 5]]}, {"additions": []}],
                "false_positives": [["Coin", 1, 5]],
                "false_negatives": [],
            }
        ],
        "warnings": [],
    }
    assert "False positive: Coin at 1, 5" in CliRunner().invoke(main, ["inspect", str(path)]).output
    failed = CliRunner().invoke(main, ["inspect", str(write_log(path, "Added Dragon at 1, 1"))])
    assert failed.exit_code == 1
    assert failed.output.startswith(f"Error: {path}, line 3: unknown sprite")


def test_the_real_log_p01(shared_data):
    done = replay_log(shared_data / "morai-maker/logs/p01/p01-1.txt")
    first, second = done.levels
    turns = first.turns + second.turns
    assert [len(turn.additions) for turn in turns] == [1, 3, 9, 8, 10, 9, 18, 17, 11, 1, 30, 25, 6]
    assert [turn.end is None for turn in turns] == [False] * 12 + [True]
    assert sum(not edit.added for level in done.levels for edit in level.edits) == 67
    assert (len(first.objects), len(second.objects)) == (275, 51)
    assert second.objects[:45] == list(read_level(shared_data / "morai-maker/levels/p011.csv"))[:45]
    errors = [(error.kind, str(error.object)) for level in done.levels for error in labelling_errors(level)]
    assert errors == [("false_negative", "Ground at 27, 1")]

    of_the_ais = 0
    for level in done.levels:
        theirs = {turn.begin + at for turn in level.turns for at in range(len(turn.additions))}
        placed_by = {}
        for index, (added, placed) in enumerate(level.edits):
            of_the_ais += not added and placed_by[placed] in theirs
            placed_by[placed] = index
    assert of_the_ais == 51


def test_the_real_log_p02(shared_data):
    (level,) = replay_log(shared_data / "morai-maker/logs/p02/p02-2.txt").levels
    assert [turn.additions for turn in level.turns] == [[]]
    assert len(level.objects) == 98
    assert level.objects == list(read_level(shared_data / "morai-maker/levels/p022.csv"))


def test_a_2018_reload_after_the_lines_of_a_load_deletes_nothing(replay):
    turn = ai("Coin at 1, 5")
    reload = "; ".join(f"{line}@30" for line in [*PLAY_TEST.split("; "), "Added Coin at 1, 5"])
    assert replay(f"{turn}; {reload}; Added Bush at 4, 2@30") == replay(f"{turn}; Added Bush at 4, 2")


def test_a_player_turn_within_a_play_test_does_not_lose_the_level(replay):
    late = PLAY_TEST.replace("End Run", "Player Turn; End Run")
    done = replay(f"Ended Turn; Added Coin at 1, 5; {late}; {ai('Coin at 2, 5')}")
    assert [names(level.objects) for level in done.levels] == [["Coin at 1, 5", "Coin at 2, 5"]]


@pytest.mark.parametrize("lines", range(1, 7))
def test_a_log_cut_within_a_play_test_keeps_its_level(replay, lines):
    script = ai("Coin at 1, 5")
    cut = "; ".join(PLAY_TEST.split("; ")[:lines])
    assert replay(f"{script}; {cut}", end=False).levels == replay(script, end=False).levels


def test_too_many_turns_are_refused(replay):
    with pytest.raises(InputError, match="line 5003: the log is over the limit of 5,000 AI turns"):
        replay("Ended Turn;" * 5001)
