"""What only Snakemake itself, in processes of its own, can show."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import pytest

from mrin.paths import ROOT
from tests.running import mrin
from tests.workflow.inline import jobs, snapshot
from tests.workflow.studies import write_study


@pytest.fixture
def copy(finished_run, tmp_path):
    """As `cp -r old/* new/` makes it: with new dates, and without .snakemake/."""
    return shutil.copytree(
        finished_run, tmp_path / "{a} copy", copy_function=shutil.copy, ignore=shutil.ignore_patterns(".snakemake")
    )


def test_a_copy_is_up_to_date_until_a_setting_changes(copy):
    said = mrin(copy, "run").stdout
    assert said.startswith("Nothing to be done")
    assert f"The report: {copy / 'results/report.html'}" in said
    assert (
        jobs(mrin(copy, "run", "-n", "--config", "training.epochs=1", "--config", "seed=0").stdout)["train_agent"] == 1
    )
    assert jobs(mrin(copy, "run", "-n", "--force", "train").stdout) == {"train_agent": 1, "publish": 1, "train": 1}


def test_the_main_run_has_a_job_for_each_instance_and_a_named_one_does_not(finished_run, copy):
    instances = len(list(copy.glob("results/explanations/tiny/*")))
    (log,) = finished_run.glob(".snakemake/log/*")
    assert log.read_text().count("rule explain_instance:") == instances
    said = mrin(copy, "run", "results/runs/a", "--config", "runs=[{name: a, mrin.top_k: 1}]", "--verbose").stdout
    assert ("rule explain_study:" in said, "rule explain_instance:" in said) == (True, False)
    assert "The finding for the paper’s agent (run a): " in said
    assert len(list(copy.glob("results/runs/a/explanations/tiny/*"))) == instances


def test_no_flag_passes_a_failed_job_for_finished_or_deletes_the_agent(finished_run, copy):
    wild = "--config", "training.learning_rate=1e30"
    done = mrin(copy, "run", "--keep-incomplete", *wild, check=False)
    assert (done.returncode, "Error: the loss diverged" in done.stdout[-1500:]) == (1, True)
    assert "--touch has no effect" in mrin(copy, "run", "--touch", *wild, check=False).stdout
    assert "train_agent" in jobs(mrin(copy, "run", "-n", "--ignore-incomplete", *wild).stdout)
    assert snapshot(copy) == snapshot(finished_run)
    (copy / "results/figures/thesis.svg").write_text("mine")
    mrin(copy, "run", "--delete-all-output")
    assert not (copy / "results/report.html").exists()
    assert (copy / "results/figures/thesis.svg").read_text() == "mine"
    assert "train_agent" not in jobs(mrin(copy, "run", "-n").stdout)


def test_a_clone_may_lie_in_a_folder_with_braces(tmp_path, monkeypatch):
    clone = write_study(tmp_path / "a {clone}")
    for name in "workflow", "envs", "profiles", "resources":
        shutil.copytree(ROOT / name, clone / name)
    shutil.copy(ROOT / "Snakefile", clone)
    monkeypatch.setenv("PYTHONPATH", str(clone / "workflow"))
    mrin(clone, "run", "results/replays/main/p7-1.json")
    assert (clone / "results/replays/main/p7-1.json").exists()


def test_a_killed_run_resumes_whatever_keras_json_says(tmp_path, monkeypatch):
    whole, cut = (write_study(tmp_path / name) for name in ("whole", "cut"))
    mrin(whole, "run", "train", "--config", "training.epochs=30")
    (tmp_path / "keras.json").write_text(
        json.dumps({"backend": "jax", "floatx": "float16", "image_data_format": "channels_first"})
    )
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    monkeypatch.setenv("HOME", str(tmp_path / "keras.json" / "home"))  # in which nothing can be written
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    arguments = "run", "train", "--config", "training.epochs=30"
    command = [sys.executable, "-m", "mrin", *arguments, "checkpoint_seconds=0"]
    run = subprocess.Popen(
        command, cwd=cut, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        while not list(cut.glob("results/.store/train/*/.checkpoint/checkpoint.h5")):
            assert run.poll() is None
            time.sleep(0.005)
        os.killpg(run.pid, signal.SIGSTOP)
        assert f"at work in this folder, as process {run.pid}" in mrin(cut, "run", "tensors", check=False).stdout
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    said = mrin(cut, *arguments).stdout
    assert ("The last run was killed" in said, "Resuming from the checkpoint" in said) == (True, True)
    with h5py.File(cut / "results/training/mrin.h5") as ours, h5py.File(whole / "results/training/mrin.h5") as theirs:
        np.testing.assert_array_equal(ours["conv1/sums"], theirs["conv1/sums"])
    assert not list(cut.glob("results/.store/train/*/.checkpoint/*.h5"))


def test_jobs_on_a_cluster_keep_to_the_plan_that_was_made(tmp_path):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    folder, arriving = write_study(tmp_path), "logs/late-1.txt"
    submit = f"touch {arriving}; sh >/dev/null 2>&1"  # the scheduler is a shell
    target = "results/replays/main/p7-1.json"
    options = "--profile", "cluster", "--cluster-generic-submit-cmd", submit, "--seconds-between-status-checks", 1
    said = mrin(folder, "run", target, *options).stdout
    assert (folder / target).exists()
    assert "needs --cluster-generic-status-cmd" in said.partition("Reading logs: done")[0]
