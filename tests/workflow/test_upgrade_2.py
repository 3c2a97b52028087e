"""A run that the release of format 2 made, with both agents and a table of faithfulness."""

import json
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

from tests.running import mrin, released_python
from tests.scripts import write_log
from tests.workflow.inline import command, planned, run_inline, snapshot
from tests.workflow.studies import edit, session, write_study

MORE = """  - {name: agent, simulate: {participants: 1, partner: agent}}
  - {name: scripted, simulate: {participants: 1}, test: 0}
local: {epochs: 1, learning_rate: 0.002}
faithfulness: {halves: 3, repeats: 0}
training:"""


def with_both_agents(folder):
    edit(write_study(folder) / "config.yaml", "training:", MORE)
    edit(folder / "config.yaml", "runs: []", "")
    return folder


@pytest.fixture(scope="module")
def released(release_2, tmp_path_factory):
    folder = with_both_agents(tmp_path_factory.mktemp("format 2"))
    released_python(release_2, folder, "-m", "mrin", "run", "all", "lds")
    return folder


@pytest.fixture
def folder(released, tmp_path):
    return shutil.copytree(released, tmp_path / "copy")


def contents(path):
    """Without the format version. A table is given by column, with numbers as numbers."""
    if path.suffix == ".json":
        return {key: value for key, value in json.loads(path.read_bytes()).items() if not key.endswith("_version")}
    if path.suffix == ".tsv":
        return {name: column.to_numpy() for name, column in pd.read_csv(path, sep="\t").items()}
    if path.suffix != ".h5":
        return path.read_bytes()
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        found = {name: file[name][()] for name in names if isinstance(file[name], h5py.Dataset)}
    if "suggestions" in found:
        found["suggestions"] = list(map(json.loads, found["suggestions"]))
    return found


def assert_holds(new, old, name):
    """It has all that the `old` had. Training adds up its numbers in another order, so their last bits differ."""
    if isinstance(old, dict | list):
        assert isinstance(old, dict) or len(new) == len(old), name
        for key in old if isinstance(old, dict) else range(len(old)):
            assert_holds(new[key], old[key], f"{name}: {key}")
    elif np.asarray(old).dtype.kind == "f":
        np.testing.assert_allclose(new, old, 1e-3, 1e-3 * np.nan_to_num(np.abs(old)).max(initial=0), err_msg=name)
    elif name.endswith("/mrin"):  # of two instances that changed a weight equally, either may be named
        assert np.mean(new == old) > 0.999, name
    else:
        np.testing.assert_equal(new, old, name)


def assert_has_the_results_of(released, folder):
    """Apart from the local agent's, which has gained a head, and from `influence`, which is stored in another form."""
    others = "runs/local/", "figures/", "report.html", "comparison.tsv", "rankings.tsv", "training/influence.h5"
    others += ("faithfulness/",)  # which a default run does not make
    for name in snapshot(released):
        if not name.startswith(others) and not name.endswith(".keras"):
            assert_holds(*(contents(each / "results" / name) for each in (folder, released)), name)


def test_it_opens_whole(released, folder):
    for run in "main", "local":
        assert "Influence" in command(folder, "explain", "0215-1_t01", "--addition", "Coin at 9, 5", "--run", run)
    command(folder, "report")
    assert (folder / "results/figures/faithfulness.tex").read_bytes() == snapshot(released)["figures/faithfulness.tex"]


@pytest.mark.parametrize("without", [".snakemake", "results/.store"])
def test_a_run_takes_over_the_papers_agent(released, folder, without):
    shutil.rmtree(folder / without)
    command(folder, "explain", "0215-1_t01")
    assert planned(folder, "train", "--run", "main").keys().isdisjoint({"simulate", "replay", "tensors", "train"})
    assert run_inline(folder)["train"] == 1
    assert_has_the_results_of(released, folder)
    assert snapshot(folder)["training/agent.h5"] == snapshot(released)["training/agent.h5"]
    command(folder, "clean", "--yes")
    assert run_inline(folder, "all") == {}


def test_only_what_has_the_same_settings_and_data_is_taken_over(released, folder):
    assert (
        "train" not in (steps := planned(folder, "--run", "main", config=["mrin.top_k=1"])) and "explain-study" in steps
    )
    assert planned(folder, "--run", "main", config=["training.slope=0.2"])["train"] == 1
    write_log(folder / "logs/p7-1.txt", session(30))
    assert (planned(folder)["train"], planned(folder)["replay"]) == (2, 5)  # four of them are of the agents' studies
    assert "the faithfulness tables" in run_inline(folder, "--run", "main").said
    (table,) = folder.glob("results/.store/earlier/*/faithfulness/lds.tsv")
    assert table.read_bytes() == snapshot(released)["faithfulness/lds.tsv"]


def test_what_is_taken_over_is_what_would_be_computed_today(released, tmp_path):
    """If this fails for a step, take that out of store/format_2.py, and its files out of this comparison."""
    mrin(fresh := with_both_agents(tmp_path), "run", "train", "--run", "main")
    names = [name for name in snapshot(fresh) if name.endswith((".h5", ".txt", ".tsv"))]
    assert {"tensors/main.h5", "training/agent.h5", "training/mrin.h5"} <= {*names}
    for name in {*names} - {"training/influence.h5"}:
        assert_holds(*(contents(each / "results" / name) for each in (fresh, released)), name)
