import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from mrin.agent.suggestions import Suggestion
from mrin.cli.main import main
from mrin.explain.explanation import Explained, ScoredAnswer, read_explanation
from mrin.explain.question import Question
from mrin.layout import Results
from mrin.levels.level import Level, Object
from mrin.logs.final_level import FinalLevel
from mrin.logs.instances import Instance
from mrin.logs.study import Study, read_study
from mrin.report.picture import draw_explanation
from mrin.tables import read_table
from tests.running import TINY_CONFIG
from tests.workflow.inline import in_this_process, run_inline

RESULTS = Results()


@pytest.fixture
def stored(finished_run, tmp_path, monkeypatch):
    """A test instance's explanation, in a copy of the run that is now the working folder."""
    shutil.copytree(finished_run / "results", tmp_path / "results")
    (tmp_path / "level.csv").write_text("100,15\nGround,0,0,1,1\nGround,45,0,1,1\n")
    (tmp_path / "log.txt").write_text(
        "Study Start:  time = 0\nGrid Cleared:  time = 0\nEnded Turn:  time = 1\n"
        "Player Turn:  time = 2\nStudy End:  time = 3\n"
    )
    monkeypatch.chdir(tmp_path)
    return read_explanation(RESULTS.explanation("tiny", RESULTS.instances_of("tiny")[2]))


def explain(*arguments, fails=False):
    done = CliRunner().invoke(main, ["explain", *map(str, arguments)], catch_exceptions=False)
    assert bool(done.exit_code) == fails, done.output
    return done.output


def picture_text(output):
    return " ".join(ElementTree.parse(output.rpartition("Wrote ")[2].strip()).getroot().itertext())


def test_a_test_instance_needs_no_tensorflow(stored):
    command = [sys.executable, "-X", "importtime", "-m", "mrin", "explain", stored.instance]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "tensorflow" not in done.stderr
    assert all(str(each.object) in done.stdout for each in stored.suggestions)
    for text in "Simulated data", stored.mrin.instance, stored.scored["influence"].instance:
        assert text in done.stdout
        assert text in picture_text(done.stdout)


def test_a_turn_of_a_log_gives_what_was_stored_under_the_runs_own_settings(stored, tmp_path):
    (tmp_path / "config.yaml").write_text("mrin: {top_k: 1}\n")
    instance = next(e for e in read_study(RESULTS.study("tiny")).instances if e.id == stored.instance)
    log = next(RESULTS.simulated("tiny").rglob(stored.instance.rpartition("_t")[0] + ".txt"))
    live = explain(log, "--turn", instance.turn, "--start", instance.start)
    assert live.splitlines()[1:-1] == explain(f"tiny/{stored.instance}").splitlines()[1:-1]


def test_a_levels_window_is_the_editors_unless_given(stored):
    assert explain("level.csv").startswith("level.csv, columns 25 to 64")
    assert explain("level.csv", "--start", 60).startswith("level.csv, columns 60 to 99")


def test_one_addition(stored):
    first = stored.suggestions[0]
    output = explain(stored.instance, "--addition", str(first.object).upper())
    assert f"Influence, on {first.object} (Q = {first.q:.4f}, suggested)" in output
    assert str(first.object) in picture_text(output)


def test_why_not(stored):
    last = stored.suggestions[-1].object
    output = explain(stored.instance, "--why-not", last)
    edits = [line.strip() for line in output.splitlines() if line.startswith(("  add ", "  remove "))]
    assert f"would not suggest {last}" in output
    assert ("fewest possible" in output) == (len(edits) == 1)
    assert edits[0] in picture_text(output)


def test_replaces_only_its_own_picture(stored, tmp_path):
    assert explain(stored.instance) == explain(stored.instance)
    (picture,) = (tmp_path / "results" / "pictures").iterdir()
    for own in picture.read_bytes().replace(b"#fff", b"#eee"), b"notes", b"":
        picture.write_bytes(own)
        assert "--overwrite" in explain(stored.instance, fails=True)
        assert "--overwrite" in explain(stored.instance, "--out", picture, fails=True)
        assert picture.read_bytes() == own
    assert stored.instance in picture_text(explain(stored.instance, "--overwrite"))


def test_an_id_in_two_studies_needs_its_study(stored, tmp_path):
    twin = "{name: twin, logs: results/simulated/tiny, test: 0.34}"
    (tmp_path / "config.yaml").write_text(TINY_CONFIG.replace("training:", f"  - {twin}\ntraining:"))
    run_inline(tmp_path, "explain")
    assert f"tiny/{stored.instance} or twin/{stored.instance}" in explain(stored.instance, fails=True)
    assert "Wrote" in explain(f"tiny/{stored.instance}")


def test_mistakes_get_a_message(stored):
    mistakes = {
        "neither a file nor an instance": ["nobody"],
        "no finished run": ["level.csv", "--results", "elsewhere"],
        "no file gone.txt": ["gone.txt", "--turn", 1],
        "needs --turn; its AI turns are 1 to 1": ["log.txt"],
        "no turn 2": ["log.txt", "--turn", 2],
        "--turn needs a log": ["level.csv", "--turn", 1],
        "--start must be 0 to 60": ["level.csv", "--start", 61],
        "is not an addition": ["level.csv", "--addition", ""],
        "unknown sprite": ["level.csv", "--addition", "Yoshi at 30, 2"],
        "never adds a Flag": ["level.csv", "--addition", "flag at 30, 2"],
        "outside the agent's window": ["level.csv", "--why-not", "Goomba at 23, 2"],
        "there is no run other in results, only main": ["level.csv", "--run", "other"],
        "not both": ["level.csv", "--addition", "a", "--why-not", "b"],
        "end in .svg": ["level.csv", "--out", "level.csv"],
    }
    for message, arguments in mistakes.items():
        assert message in explain(*arguments, fails=True)


def test_the_picture_marks_as_many_patches_as_match():
    coins = [Object("Coin", x, 7) for x in (10, 30)]
    taught = Instance("a", "p", "l", 1, False, 0, 0, coins, [True, True], [0.1, 0.1])
    studies = {"s": Study("s", False, [taught], {"l": FinalLevel("l", "p", 100, coins)})}
    answer = ScoredAnswer(study="s", instance="a", level="l", instances=[], levels=[], opponents=[])
    suggested = [Object("Coin", 5, 5), Object("Goomba", 20, 5)]
    found = Explained([Suggestion(each, 0.1) for each in suggested], {"influence": answer}, None)
    picture = draw_explanation(Question('<b>&"x', Level(), 0), found, studies)
    text = " ".join(ElementTree.fromstring(picture).itertext())
    assert '<b>&"x' in text
    assert "Simulated" not in text
    assert "9 of 18 patches match: a local overlap ratio of 0.50" in text
    assert picture.count('<use href="#mark-patch"') == 9 + 9 + 1  # the state, the level and the legend


def test_the_sprite_table(stored):
    with in_this_process():
        done = CliRunner().invoke(main, ["sprite-importance", str(RESULTS.tensors("tiny"))])
    assert done.exit_code == 0, done.output
    rows = read_table(RESULTS.blackbox("sprites.tsv"))
    assert list(rows[0]) == ["sprite", "importance", "spread", "simulated"]
    assert len(rows) == 34
    assert {row["simulated"] for row in rows} == {"True"}
    assert float(rows[0]["importance"]) > float(rows[-1]["importance"]) == 0
