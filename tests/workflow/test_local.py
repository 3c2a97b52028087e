"""The local agent as a named run, with a user's own small network."""

import json
import shutil
from xml.etree import ElementTree

import h5py
import keras
import pytest

from mrin.attribution.methods import METHODS
from mrin.errors import InputError
from mrin.tables import read_table
from tests.running import chromium, mrin
from tests.scripts import ai, write_log
from tests.workflow.inline import command, jobs, planned, run_inline
from tests.workflow.studies import edit, session, write_study

NETWORK = """
import keras

def build():
    rare = keras.initializers.Constant(-6)
    hidden = keras.layers.Conv2D(4, (3, 11), padding="same", activation="relu")
    return keras.Sequential([hidden, keras.layers.Conv2D(32, 1, bias_initializer=rare)])
"""
RUNS = """
runs:
  - {name: own, agent: local, local: {network: net.py:build, epochs: 15, learning_rate: 0.05}}
faithfulness: {halves: 3, repeats: 1}
"""
OWN = "results/runs/own"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("local"))
    (folder / "net.py").write_text(NETWORK)
    edit(folder / "config.yaml", "runs: []", RUNS)
    run_inline(folder, "all", f"{OWN}/report.html")
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_it_is_a_whole_run_beside_the_papers(finished):
    assert keras.saving.load_model(finished / OWN / "training/agent.keras").output_shape == (None, 40, 15, 32)
    rows = [row for row in read_table(finished / OWN / "evaluation/agent.tsv") if row["study"] == "main"]
    scores = {row["predictor"]: float(row["detail_precision"]) for row in rows}
    assert list(scores) == ["agent", "baseline", "repeat"] and scores["agent"] > 0
    assert [(row["relative_error"] != "", row["precision_at_10"] != "") for row in rows][1:] == [(1, 1), (0, 1)]
    compared = {(row["run"], row["study"]): row for row in read_table(finished / "results/comparison.tsv")}
    assert float(compared["own", "main"]["detail_precision"]) == scores["agent"]


def test_an_explanation_names_and_draws_the_object(folder):
    stored = json.loads((folder / OWN / "explanations/main/0215-1_t01.json").read_text())
    (teacher,) = stored["lesson"]["teachers"]
    name, x, y = teacher["object"]
    assert name == stored["lesson"]["addition"][0]
    said = command(folder, "explain", "0215-1_t01", "--run", "own", "--out", "why.svg")
    assert f"({name} at {x}, {y} in level {teacher['level']})" in said
    assert f"was taught by this {name} at {x}, {y}" in "".join(
        ElementTree.parse(folder / "why.svg").getroot().itertext()
    )

    addition = "{} at {}, {}".format(*stored["lesson"]["addition"])
    assert f"({name} at {x}, {y} in level" in command(
        folder, "explain", "0215-1_t01", "--run", "own", "--addition", addition
    )
    assert "would not suggest" in command(folder, "explain", "0215-1_t01", "--run", "own", "--prevent", addition)


def test_its_report_shows_the_object_beside_the_suggestion(finished):
    with chromium() as browser:
        page = browser.new_page()
        page.goto((finished / OWN / "report.html").as_uri() + "#example=main/0215-1_t01")
        captions = page.locator("#panels figure.close figcaption b").all_inner_texts()
        assert captions == ["The agent’s first suggestion", "The object that taught it most"]


def test_its_training_data_is_ranked_in_the_main_report_and_can_be_excluded(folder):
    assert read_table(folder / OWN / "training/ranking.tsv") == []  # of two participants
    for number in range(3):
        write_log(folder / f"logs/more{number}-1.txt", session(number))
    odd = "; ".join(f"Added Lakitu at {x}, {9 + x % 4}" for x in range(0, 36, 3))
    write_log(folder / "logs/R&D-1.txt", f"Added Ground at 0, 0; {ai('Ground at 1, 0')}; {odd}")
    run_inline(folder)
    with chromium() as browser:
        page = browser.new_page()
        page.goto((folder / "results/report.html").as_uri())
        assert page.locator("#ranking tbody th").first.inner_text() == "R&D main"
        left, right = (each.bounding_box() for each in page.locator("#ranking [role=region]").all())
        assert right["x"] - left["x"] - left["width"] > 40  # or the two tables read as one
        advice = page.locator("#ranking .warning code").inner_text()
        assert advice == 'exclude: ["main/R&D"]'

    write_log(folder / "logs/0215-1.txt", session(7))
    assert "rank" not in planned(folder)  # a test log is nothing to it
    edit(folder / "config.yaml", "agent: local,", f"agent: local, {advice},")
    run_inline(folder, f"{OWN}/training/ranking.tsv", f"{OWN}/evaluation")
    assert "R&D" not in {row["participant"] for row in read_table(folder / OWN / "training/ranking.tsv")}
    with pytest.raises(InputError, match="run main has the paper's agent"):
        planned(folder, "results/training/ranking.tsv")


def test_editing_the_network_retrains_that_run_alone(folder):
    edit(folder / "net.py", "Conv2D(4", "Conv2D(5")
    assert planned(folder)["train"] == 1
    edit(folder / "net.py", "Conv2D(32", "Conv2D(31")
    with pytest.raises(InputError, match=r"net.py: build\(\) must return .* but it gives \(40, 15, 31\)"):
        run_inline(folder)
    (folder / "net.py").unlink()
    with pytest.raises(InputError, match=r"net\.py"):
        planned(folder)


def test_rewards_are_nothing_to_it(folder):
    assert planned(folder, config=["targets.discount=0.5"])["train"] == 1
    said = command(folder, "train", "results/tensors/main.h5", "--results", OWN, "--network", "net.py", fails=True)
    assert "its targets are for the paper agent" in said


def test_it_is_tested_by_retraining(folder):
    run_inline(folder, f"{OWN}/faithfulness/lds.tsv")
    rows = {row["method"]: row for row in read_table(folder / OWN / "faithfulness/lds.tsv")}
    assert {"influence", "mrin", "ceiling"} <= rows.keys()
    # Three halves are too few to judge a method. tests/attribution/test_whitened.py does that.
    assert all(-1 <= float(row["lds"]) <= 1 for row in rows.values())
    with h5py.File(folder / OWN / "faithfulness/trials/seed-0.h5") as trial:
        assert list(trial["scores"]) == [name for name in METHODS if name in trial["scores"]]
    for path in (folder / OWN).rglob("*.h5"):  # a date in any of them would give other bytes each time
        with h5py.File(path) as file:
            file.visit((names := ["/"]).append)
            assert not any(h5py.h5o.get_info(file[name].id).ctime for name in names), path


def test_a_target_is_made_for_one_run(folder):
    assert planned(folder, "--run", "own") == {}
    assert planned(folder, "train", "--run=own", config=["training_seed=1"]) == {"train": 1}
    assert f"{OWN}/faithfulness/lds.tsv" in run_inline(folder, "lds", "--run", "own").said
    assert not (folder / "results/faithfulness").exists()
    with pytest.raises(InputError, match="give it without --run"):
        planned(folder, "blackbox", "--run", "own")
    with pytest.raises(InputError, match="the config has no run onw; it has main, own"):
        planned(folder, "--run", "onw")


def test_a_network_that_reads_another_file_retrains_when_that_changes_and_not_for_a_comment(folder):
    edit(folder / "net.py", "import keras", "# Mine.\nimport   keras")
    assert planned(folder) == {}
    edit(folder / "net.py", "Conv2D(4", "Conv2D(int(open('width.txt').read())")
    (folder / "width.txt").write_text("4")
    run_inline(folder, "train", "--run", "own")
    (folder / "width.txt").write_text("5")
    assert "train_agent" in jobs(mrin(folder, "run", "train", "--run", "own", "-n").stdout)


def test_custom_layers_reach_every_job_and_come_by_hand_only_from_a_named_file(folder):
    layer = "class Twice(keras.Layer):\n    def call(self, x):\n        return 2 * x\n\ndef build"
    edit(folder / "net.py", "def build", layer)
    edit(folder / "net.py", "[hidden,", "[hidden, Twice(),")
    edit(folder / "config.yaml", "epochs: 15", "epochs: 1")
    assert run_inline(folder, "evaluate")["activations"] == 2
    for step in ["fit", "influence"], ["train"]:
        assert "--network" in command(folder, *step, "--results", OWN, fails=True)
        assert "Wrote" in command(folder, *step, "--results", OWN, "--network", "net.py")
