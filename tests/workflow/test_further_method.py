"""A further method takes one file and one line. They are added to a copy of the package, which then runs."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

from mrin.cli.serve import command as serve
from mrin.finished import FinishedRun
from mrin.levels.level import Level
from mrin.paths import PACKAGE, ROOT
from mrin.serve.live import LiveRun
from mrin.tables import read_table
from tests.workflow.inline import command, run_inline
from tests.workflow.studies import edit
from tests.workflow.test_local import NETWORK

THE_FILE = '''
from dataclasses import dataclass

import numpy as np

from mrin.attribution.method import Method


@dataclass(frozen=True)
class SharedTargets(Method):
    """An example's score is its targets for the outputs that are asked about."""

    targets: np.ndarray

    @classmethod
    def fit(cls, subject, scale):
        return cls(scale * subject.targets().toarray())

    def scores(self, queries):
        return queries.chosen @ self.targets.T
'''
THE_LINE = '    "same_targets": Listed("shared:SharedTargets", {"scale": 7}, title="Shared targets"),\n'
RUNS = "runs: [{name: own, agent: local, local: {network: net.py:build, epochs: 1}}]"
RUNS += "\nfaithfulness: {removal_queries: 1}"


def test_one_file_and_one_line(folder, tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "clone/workflow/mrin")
    shutil.copytree(ROOT / "workflow/rules", tmp_path / "clone/workflow/rules")
    shutil.copy(ROOT / "Snakefile", tmp_path / "clone")
    for name in "resources", "config.yaml", "envs":
        (tmp_path / "clone" / name).symlink_to(ROOT / name)
    (package / "attribution/shared.py").write_text(THE_FILE)
    edit(package / "attribution/methods.py", '    "random":', THE_LINE + '    "random":')
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(package.parent), str(Path(__file__).parents[2])])}
    checks = "from tests.workflow.test_further_method import check; check()"
    done = subprocess.run([sys.executable, "-c", checks], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def check():
    """In the folder of a run that was finished before the method was added."""
    here, results = Path.cwd(), Path("results")
    steps = run_inline(here)
    assert steps["fit"] == 1 and "train" not in steps, steps

    (here / "net.py").write_text(NETWORK)
    edit(here / "config.yaml", "runs: []", RUNS)
    run_inline(here, "all", "results/faithfulness/removal.tsv")
    for table in "evaluation/explainability", "evaluation/labelling_error", "faithfulness/removal":
        assert "same_targets" in {row["method"] for row in read_table(results / f"{table}.tsv")}, table
    compared = {(row["run"], row["method"]) for row in read_table(results / "comparison.tsv")}
    assert compared >= {("main", "same_targets"), ("own", "same_targets")}
    for name in "explainability.svg", "comparison.svg":
        assert ">same targets<" in (results / "figures" / name).read_text(), name
    assert 'name="method" value="same_targets"' in (results / "report.html").read_text()

    # Its option reaches a trial, and a run.
    targets = FinishedRun.open(results).training.targets.toarray()
    with h5py.File(results / "faithfulness/trials/seed-0.h5") as trial:
        np.testing.assert_allclose(trial["scores/same_targets"], 7 * trial["chosen"][:] @ targets.T, atol=1e-6)
    said = command(here, "explain", "main/0215-1_t01", "--addition", "Coin at 9, 5", "--out", "coin.svg")
    assert "+0.7  main/p7-1_t03" in said.partition("Shared targets, on Coin at 9, 5")[2], said  # which added that coin
    assert "Shared targets: the state" in (here / "coin.svg").read_text()

    stored = json.loads((results / "runs/own/explanations/main/0215-1_t01.json").read_text())
    assert stored["same_targets"].keys() == stored["influence"].keys()
    assert "Shared targets, on these suggestions" in command(here, "explain", "main/0215-1_t01", "--run", "own")

    (show,) = serve.make_context("serve", ["--show", "same_targets"]).params["show"]
    turn = asyncio.run(LiveRun(FinishedRun.open(results)).turn(1, Level(), 0, never=(), show=show, seed=""))
    assert list(turn.additions[0].teachers) == ["same_targets"]
