"""Caching and interruption, on a small study of ordinary log files."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

from mrin.paths import ROOT
from mrin.simulation.study import simulate_study
from mrin.wiring.locks import clear_dead_locks
from tests.running import mrin
from tests.scripts import ai, write_log

CONFIG = """
studies:
  - {name: main, logs: logs, test: [0215]}
  - {name: other, logs: more logs, test: 1}
training: {epochs: 4}
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reruns")
    simulate_study(folder / "logs", logs=[("Zoë B", "1"), ("Zoë B", "2")], seed=0)
    write_log(folder / "logs/0215-1.txt", f"Added Ground at 3, 0; {ai('Coin at 1, 5')}; {ai('Coin at 2, 5')}")
    write_log(folder / "logs/0215-2.txt", ai("Coin at 3, 5"))
    write_log(folder / "more logs/x-1.txt", ai())  # a test set without instances
    (folder / "config.yaml").write_text(CONFIG)
    mrin(folder, "run")
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved")


def jobs(output):
    """How many jobs of each rule a dry run lists."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE) if rule != "all"}


def planned(folder, *arguments):
    return jobs(mrin(folder, "run", "--dry-run", *arguments).stdout)


def edit(path, old, new):
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


def test_a_second_run_does_nothing_even_if_the_logs_were_touched(folder):
    for path in folder.glob("logs/**/*.txt"):
        path.touch()
    assert "Nothing to be done" in mrin(folder, "run").stdout


def test_a_test_set_without_examples_has_n_0(original):
    assert "other\texplainability\tmrin\t0\t\t" in (original / "results/evaluation/summary.tsv").read_text()


def test_an_evaluation_setting_only_evaluates(folder):
    assert planned(folder, "--config", "evaluation={random_levels: 5}") == {"evaluate": 1, "write_report": 1}


def test_a_new_test_only_study_does_not_retrain(folder):
    edit(
        folder / "config.yaml",
        "training:",
        "  - {name: new, simulate: {participants: 1}, test: 1}\ntraining:",
    )
    assert {"simulate", "check", "evaluate"} <= planned(folder).keys() - {"train"}
    assert "train" not in planned(folder)


@pytest.mark.parametrize("setting", ["training={learning_rate: 1e-4}", "targets={kept: 0.2}"])
def test_a_training_setting_retrains(folder, setting):
    assert "train" in planned(folder, "--config", setting)


def test_a_changed_training_log_retrains_even_with_an_older_date(folder):
    path = folder / "logs/Zoë B/Zoë B-1.txt"
    edit(path, "Study End", "Added Cloud at 97, 13:  time = 9999\nStudy End")
    os.utime(path, (0, 0))
    assert {"replay": 1, "train": 1}.items() <= planned(folder).items()


def test_moving_the_logs_neither_parses_nor_retrains(folder):
    (folder / "logs").rename(folder / "renamed")
    edit(folder / "config.yaml", "logs: logs", "logs: renamed")
    assert not {"replay", "train"} & planned(folder).keys()


def test_adding_a_log_parses_only_that_one(folder):
    write_log(folder / "logs/new-1.txt", ai("Coin at 1, 5"))
    assert {"replay": 1, "train": 1}.items() <= planned(folder).items()


def test_removing_a_training_log_retrains(folder):
    (folder / "logs/Zoë B/Zoë B-2.txt").unlink()
    assert "train" in planned(folder)


def test_removing_a_test_log_and_a_study_leaves_nothing_stale_and_does_not_retrain(folder):
    (folder / "logs/0215-2.txt").unlink()
    edit(folder / "config.yaml", "  - {name: other, logs: more logs, test: 1}\n", "")
    trained_at = (folder / "results/training/mrin.h5").stat().st_mtime
    mrin(folder, "run")
    assert (folder / "results/training/mrin.h5").stat().st_mtime == trained_at
    left = [str(path.relative_to(folder)) for path in (folder / "results").rglob("*")]
    assert not [name for name in left if "0215-2" in name or "other" in name]
    assert "other" not in (folder / "results/evaluation/summary.tsv").read_text()
    assert planned(folder) == {}


def test_a_change_to_test_data_hides_no_other_change(folder):
    edit(folder / "config.yaml", "  - {name: other, logs: more logs, test: 1}\n", "")
    assert "train" in planned(folder, "--config", "training={epochs: 1}")
    edit(folder / "config.yaml", "training:", "influence: {top_k: 1}\ntraining:")
    assert "localrule train" not in mrin(folder, "run", "explain", "train").stdout
    explanation = json.loads((folder / "results/explanations/main/0215-1_t02.json").read_text())
    assert explanation["settings"]["influence"] == {"top_k": 1}


def test_a_deleted_explanation_is_rebuilt_alone(folder):
    path = folder / "results/explanations/main/0215-1_t02.json"
    before = path.read_bytes()
    path.unlink()
    assert planned(folder, "explain") == {"explain_instance": 1, "explain": 1}
    assert jobs(mrin(folder, "run", path.relative_to(folder)).stdout) == {"explain_instance": 1}
    assert path.read_bytes() == before


@pytest.mark.parametrize(("module", "retrains"), [("levels/overlap.py", False), ("agent/paper/kernel.py", True)])
def test_only_the_training_code_retrains(folder, tmp_path, module, retrains):
    clone = tmp_path / "a clone"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "results", "tests", "docs", "__pycache__"))
    edit(clone / "workflow/mrin" / module, '"""', '"""Changed. ')
    found = planned(folder, "--snakefile", clone / "Snakefile")
    assert ("train" in found, "evaluate" in found, "replay" in found) == (retrains, True, False)


def test_each_part_of_faithfulness_can_be_asked_for_alone(folder):
    assert planned(folder, "lds") == {
        "attribute": 1,
        "retrain": 44,
        "measure": 1,
        "write_report": 1,
        "lds": 1,
    }
    assert planned(folder, "faithfulness")["measure"] == 5


def test_a_killed_run_resumes_to_the_same_bits(original, folder):
    (folder / "results/training/mrin.h5").unlink()
    command = [sys.executable, "-m", "mrin", "run", "train", "--config", "checkpoint_seconds=0"]
    run = subprocess.Popen(
        command, cwd=folder, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        while not (folder / "results/training/.checkpoint/checkpoint.h5").exists():
            assert run.poll() is None
            time.sleep(0.005)
        os.killpg(run.pid, signal.SIGSTOP)
        assert not clear_dead_locks(folder)  # its owner is alive
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    for name in "training/mrin.h5", "training/influence.h5", "evaluation/summary.tsv", "report.html":
        assert not (folder / "results" / name).exists()
    assert "Resuming from the checkpoint" in mrin(folder, "run", "train").stdout
    for name, dataset in ("mrin.h5", "conv1/sums"), ("mrin.h5", "loss"), ("agent.h5", "dense/weights"):
        with (
            h5py.File(folder / "results/training" / name) as ours,
            h5py.File(original / "results/training" / name) as whole,
        ):
            np.testing.assert_array_equal(ours[dataset], whole[dataset])
    assert not list(folder.glob("results/training/.checkpoint/*.h5"))
