"""Named runs, side by side."""

import re
import shutil
import statistics

import h5py
import pytest

from mrin.errors import InputError
from mrin.tables import read_table
from tests.workflow.inline import command, planned, run_inline, snapshot
from tests.workflow.studies import edit

RUNS = """
runs:
  - {name: without, exclude: [P7, main/Zoë_B-2_level1]}
  - {name: seeds, sweep: {mrin.layer: [conv1, conv2], training_seed: [0, 1]}}
"""


@pytest.fixture(scope="module")
def compared(original, tmp_path_factory):
    folder = shutil.copytree(original, tmp_path_factory.mktemp("runs") / "copy")
    edit(folder / "config.yaml", "runs: []", RUNS)
    return folder, run_inline(folder)


@pytest.fixture
def folder(compared, tmp_path):
    return shutil.copytree(compared[0], tmp_path / "copy")


def test_what_runs_have_in_common_is_computed_once(compared):
    steps = compared[1]
    assert (steps["train"], steps["fit"], steps["training-set"], steps["evaluate"]) == (2, 2, 1, 4)
    assert not {"replay", "tensors"} & steps.keys()


def test_a_run_with_the_main_runs_settings_has_its_results(compared):
    results = snapshot(compared[0])
    twin = {name.removeprefix("runs/seeds-1/"): data for name, data in results.items() if "seeds-1" in name}
    assert {"training/agent.h5", "evaluation/summary.tsv", "explanations/main/0215-1_t01.json"} <= twin.keys()
    assert twin.items() <= results.items()
    assert results["runs/seeds-2/training/agent.h5"] != results["training/agent.h5"]


def test_the_excluded_are_neither_trained_on_nor_named_nor_drawn_at_random(compared):
    run = compared[0] / "results/runs/without"
    with h5py.File(run / "training/mrin.h5") as file:
        assert set(file["levels"].asstr()) == {"Zoë_B-1_level1"}
    rows = read_table(run / "evaluation/explainability.tsv")
    assert {row["level"] for row in rows} == {"Zoë_B-1_level1"}
    assert {row["outcome"] for row in rows} == {"tie"}  # the one level is also the only random one


def test_the_comparison_has_each_runs_own_scores_and_a_sweeps_spread(compared):
    results = compared[0] / "results"
    rows = read_table(results / "comparison.tsv")
    assert list(dict.fromkeys(row["run"] for row in rows)) == ["main", "without", *(f"seeds-{n}" for n in range(1, 5))]
    own = read_table(results / "runs/seeds-4/evaluation/summary.tsv")
    assert [{key: row[key] for key in own[0]} for row in rows if row["run"] == "seeds-4"] == own
    pair = [r for r in rows if (r["variant"], r["study"], r["method"]) == ("mrin.layer=conv2", "main", "influence")][
        ::2
    ]
    errors = [float(row["relative_error"]) for row in pair]
    assert [(row["run"], row["seeds"]) for row in pair] == [("seeds-3", "2"), ("seeds-4", "2")]
    assert float(pair[0]["relative_error_mean"]) == pytest.approx(statistics.mean(errors), rel=1e-5)
    assert float(pair[0]["relative_error_sd"]) == pytest.approx(abs(errors[0] - errors[1]) / 2**0.5, rel=1e-5)


def test_the_main_report_has_every_runs_explanations_and_knows_that_their_examples_are_the_same(compared, folder):
    page = (folder / "results/report.html").read_text(encoding="utf-8")
    assert re.findall('data-records="(.*?)"', page) == ["main", "without", *(f"seeds-{n}" for n in range(1, 5))]
    digests = {(row["study"], row["test_digest"]) for row in read_table(folder / "results/comparison.tsv")}
    assert len(digests) == len({digest for _, digest in digests}) == 2  # one for each study
    command(folder, "report")
    assert snapshot(folder)["report.html"] == snapshot(compared[0])["report.html"]


def test_a_command_chooses_its_run(folder):
    said = command(folder, "explain", "0215-1_t01", "--run", "seeds-3")
    assert "of conv2 is the most activated" in said
    assert "Wrote results/runs/seeds-3/pictures/" in said
    assert (
        "p7" not in command(folder, "explain", "p7-1_t01", "--run", "without").partition("\n")[2].partition("Wrote")[0]
    )


def test_a_run_that_leaves_the_config_is_taken_away_and_can_come_back(compared, folder):
    shutil.copytree(folder / "results/runs/without", folder / "results/runs/my copy")
    (folder / "results/runs/seeds-1/notes.txt").write_text("mine")
    run_inline(folder, config=["runs=[]"])
    assert sorted(path.name for path in folder.glob("results/runs/*")) == ["my copy", "seeds-1"]
    assert [path.name for path in folder.glob("results/runs/seeds-1/*")] == ["notes.txt"]
    assert run_inline(folder).keys() == {"publish"}
    assert snapshot(compared[0]).items() <= snapshot(folder).items()


def test_runs_that_were_brought_from_elsewhere_stay(original, compared, tmp_path):
    theirs, ours = (shutil.copytree(source, tmp_path / name) for source, name in ((compared[0], "a"), (original, "b")))
    shutil.copytree(theirs / "results/runs/without", ours / "results/runs/without")
    (ours / "results/runs/seeds-1").symlink_to(theirs / "results/runs/seeds-1")
    before = snapshot(ours)
    run_inline(ours, config=["evaluation.random_levels=1"])
    assert snapshot(ours).keys() == before.keys()
    assert snapshot(theirs) == snapshot(compared[0])


def test_a_run_is_renamed_for_free_even_without_the_store(folder):
    shutil.rmtree(folder / "results/.store")
    edit(folder / "config.yaml", "name: without", "name: less")
    assert run_inline(folder).keys() == {"compare", "excerpt", "report", "publish"}


def test_faithfulness_of_other_settings_stays_apart(folder):
    edit(folder / "config.yaml", "name: seeds,", "name: seeds, training.epochs: 1,")
    run_inline(folder, "lds", "--run", "seeds-1", config=["faithfulness={halves: 3, repeats: 0}"])
    assert [path.parts[-4] for path in folder.glob("results/runs/**/half-0.h5")] == ["next"]


def test_a_sweeps_values_can_be_reordered_for_free(folder):
    edit(folder / "config.yaml", "[0, 1]", "[1, 0]")
    assert planned(folder) == {"compare": 1, "excerpt": 4, "report": 1}


def test_one_run_can_be_asked_for_by_its_path(folder):
    edit(folder / "config.yaml", "runs:", "runs:\n  - {name: a, training.epochs: 1}\n  - {name: b, training.epochs: 3}")
    assert run_inline(folder, "results/runs/a")["train"] == 1
    assert (folder / "results/runs/a/evaluation/summary.tsv").exists()
    assert not (folder / "results/runs/b").exists()
    assert planned(folder, "results/runs/a") == planned(folder, "results/report.html") == {}
    assert "a" in {row["run"] for row in read_table(folder / "results/comparison.tsv")}
    assert planned(folder, "results/runs/a/faithfulness/order.tsv") == {
        "attribute": 5,
        "measure": 1,
        "excerpt": 1,
        "report": 1,
    }
    with pytest.raises(InputError, match="has no such result"):
        run_inline(folder, "results/runs/a/explanations/main/nobody.json")


def test_a_job_that_the_main_run_shares_is_split_by_instance(original, tmp_path):
    folder, twin = shutil.copytree(original, tmp_path / "twins"), ["mrin.top_k=1", "runs=[{name: twin, seed: 0}]"]
    steps = run_inline(folder, "results/runs/twin/evaluation/summary.tsv", "results/report.html", config=twin)
    assert (steps["explain-study"], len(list(folder.glob("results/.store/explain-study/*/.instances/main")))) == (2, 2)


def test_a_failure_names_its_run(folder):
    with pytest.raises(InputError, match=r"run wild: the loss diverged"):
        run_inline(folder, config=["runs=[{name: wild, training.learning_rate: 1e30}]"])


@pytest.mark.parametrize(
    ("exclude", "message"),
    [
        ("p8", "p8 is not a participant, log or level of the studies; .* include .*p7"),
        ("nowhere/p7", "nowhere/p7 is not a participant"),
        ("x", "several studies have x; write main/x or other/x"),
        ("p7-1_level2", "study main has no level p7-1_level2; that log has p7-1_level1"),
        ("p7, Zoë B, main/x", "the training set is empty"),
    ],
)
def test_an_exclusion_that_cannot_be_is_named(folder, exclude, message):
    (folder / "logs/x-1.txt").touch()
    with pytest.raises(InputError, match=message):
        run_inline(folder, "train", config=["runs=[]", f"exclude=[{exclude}]"])


def test_no_log_is_both_trained_on_and_tested(folder):
    shutil.copy(folder / "logs/0215-1.txt", folder / "logs/p9-1.txt")
    with pytest.raises(InputError, match="copies of one session"):
        planned(folder)
    assert "train" not in planned(folder, config=["runs=[]", "exclude=[p9]"])


def test_nor_is_a_copy_of_a_simulated_one(tmp_path):
    (tmp_path / "config.yaml").write_text("studies: [{name: s, simulate: {participants: 1}, test: 0}]")
    run_inline(tmp_path, "results/simulated/s")
    shutil.copytree(tmp_path / "results/simulated/s", tmp_path / "copy")
    edit(tmp_path / "config.yaml", "}]", "}, {name: t, logs: copy, test: 1}]")
    with pytest.raises(InputError, match="one trains on this simulated log and one tests on it"):
        planned(tmp_path)
