"""What a run leaves, by the names that users rely on."""

import json
import shutil

import h5py
import numpy as np
import pytest

from mrin import __version__
from mrin.tables import read_table
from tests.running import mrin
from tests.scripts import ai, write_log


def test_the_tensors_and_the_store(finished_run):
    with h5py.File(finished_run / "results/tensors/tiny.h5") as file:
        ids, test = file["ids"].asstr()[:], file["test"][:]
        assert file["states"].shape == (len(ids), 40, 15, 34)
        assert file["targets"].shape == (len(ids), 40, 15, 32)
        assert np.unique(file["targets"][:]) == pytest.approx([-0.1, 0, 0.1])
    trained, tested = ({each.partition("-")[0] for each in ids[test == side]} for side in (False, True))
    assert (len(trained), len(tested), trained & tested) == (2, 1, set())
    with h5py.File(finished_run / "results/training/mrin.h5") as file:
        assert list(file["ids"].asstr()) == list(ids[~test])
        assert file["conv1/sums"].shape == (sum(~test), 8, 4, 4, 34)
        assert (file.attrs["format_version"], file.attrs["mrin_version"], file.attrs["seed"]) == (
            3,
            __version__,
            0,
        )
        assert json.loads(file.attrs["settings"])["training"]["epochs"] == 2
    assert {path.stem for path in finished_run.glob("results/explanations/tiny/*")} == set(ids[test])


def test_an_explanation_is_the_papers_vote_worked_out_afresh(finished_run):
    path = min(finished_run.glob("results/explanations/tiny/*"))
    explanation = json.loads(path.read_text())
    with h5py.File(finished_run / "results/tensors/tiny.h5") as file:
        state = file["states"][list(file["ids"].asstr()).index(path.stem)]
    with h5py.File(finished_run / "results/training/agent.h5") as file:
        patches = np.lib.stride_tricks.sliding_window_view(np.pad(state, [(1, 2), (1, 2), (0, 0)]), (4, 4), (0, 1))
        summed = np.einsum("xycij,ijcf->xyf", patches, file["conv1/kernel"][:]) + file["conv1/bias"][:]
    best = np.abs(np.maximum(summed, 0.1 * summed)).sum(axis=(0, 1)).argmax()
    with h5py.File(finished_run / "results/training/mrin.h5") as file:
        sums, ids = np.abs(file["conv1/sums"][:, best]), list(file["ids"].asstr())
    votes = np.bincount(sums.argmax(axis=0)[sums.max(axis=0) > 0], minlength=len(ids))
    answer = explanation["mrin"]
    assert (answer["filter"], answer["votes"], answer["voters"]) == (best, votes.max(), votes.sum())
    assert votes[ids.index(answer["instance"])] == votes.max()
    assert answer["level"].startswith(answer["instance"].partition("_t")[0])
    assert explanation["influence"]["instances"][0]["score"] > 0
    assert explanation["simulated"]


def test_the_summary_has_every_method_and_both_controls(finished_run):
    rows = read_table(finished_run / "results/evaluation/summary.tsv")
    assert list(rows[0])[:7] == [
        "study",
        "evaluation",
        "method",
        "n",
        "overlap",
        "random_overlap",
        "win_rate",
    ]
    assert {(row["evaluation"], row["method"]) for row in rows} == {
        (evaluation, method)
        for evaluation in ("explainability", "labelling_error")
        for method in ("mrin", "influence", "nearest_state", "best_level")
    }


def test_the_real_logs_alone(shared_data, tmp_path):
    logs = shutil.copytree(shared_data / "morai-maker/logs", tmp_path / "Étude data")
    (tmp_path / "config.yaml").write_text(f"studies: [{{name: real, logs: {logs.name}, test: 0}}]", encoding="utf-8")
    said = mrin(tmp_path, "run").stdout
    assert "There is nothing to score." in said
    assert "Study real: 12 instances from 4 logs. Of those files: 3 left out" in said
    intake = read_table(tmp_path / "results/intake/real.tsv")
    assert [(row["status"], row["instances"]) for row in intake] == [
        ("cut", "12"),
        ("closed", "0"),
        *[("empty", "0")] * 2,
    ]
    assert (tmp_path / "results/report.html").exists()
    assert (tmp_path / "results/runs/local/training/agent.h5").exists()  # although no test set needs it


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ("{name: b, logs: nowhere}", "study b: nowhere: there is no such folder"),
        ("{name: b, logs: good, test: [0215]}", "test participant 0215 has no log"),
        ("{name: b, logs: bad, test: 1}", "q-1.txt, line 3: unknown sprite 'dragon'"),
        ("{name: b, logs: good, tset: 1}", "unknown key studies[1].tset; did you mean test?"),
    ],
)
def test_a_fault_in_any_study_stops_the_run_before_training(tmp_path, study, message):
    write_log(tmp_path / "good/p-1.txt", ai("Coin at 1, 5"))
    write_log(tmp_path / "bad/q-1.txt", "Added Dragon at 1, 1")
    (tmp_path / "config.yaml").write_text(f"studies: [{{name: a, logs: good, test: 0}}, {study}]")
    done = mrin(tmp_path, "run", check=False)
    assert done.returncode == 1
    assert message in "".join(done.stdout.splitlines()[-8:])
    assert ("Its log: " in done.stdout, len(done.stdout.splitlines()) < 20) == ("dragon" in message, True)
    assert not list(tmp_path.glob("results/logs/train/*"))


def test_an_empty_training_set(tmp_path):
    write_log(tmp_path / "logs/p-1.txt", ai())
    (tmp_path / "config.yaml").write_text("studies: [{name: a, logs: logs, test: 0}]")
    assert "the training set is empty" in mrin(tmp_path, "run", check=False).stdout


def test_init_never_overwrites(tmp_path):
    mrin(tmp_path, "init")
    assert "# " in (tmp_path / "config.yaml").read_text(encoding="utf-8")
    (tmp_path / "config.yaml").write_text("seed: 1")
    assert mrin(tmp_path, "init", check=False).returncode == 1
    assert (tmp_path / "config.yaml").read_text() == "seed: 1"
