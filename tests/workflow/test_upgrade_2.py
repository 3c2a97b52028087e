"""A run that the release of format 2 made, with both agents and a table of faithfulness."""

import json
import shutil

import h5py
import numpy as np
import pytest

from mrin.tables import read_table
from tests.running import mrin, released_python
from tests.scripts import write_log
from tests.workflow.inline import command, planned, run_inline, snapshot
from tests.workflow.studies import edit, session, write_study

MORE = """  - {name: agent, simulate: {participants: 1, partner: agent}}
  - {name: scripted, simulate: {participants: 1}, test: 0}
local: {epochs: 1}
faithfulness: {halves: 3, repeats: 0}
training:"""

NEW = {
    "evaluation/prediction.tsv",
    "runs/local/evaluation/prediction.tsv",
    "excerpts/local.json",
    "figures/prediction.tex",
}
WIDENED = ("summary.tsv", "by_kind.tsv", "agent.tsv", "comparison.tsv")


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
    """Without the format version, and without the text that describes a network."""
    if path.suffix == ".json":
        return {key: value for key, value in json.loads(path.read_bytes()).items() if not key.endswith("_version")}
    if path.suffix != ".h5":
        return path.read_bytes()
    with h5py.File(path) as file:
        names = []
        file.visit(names.append)
        datasets = (name for name in names if isinstance(file[name], h5py.Dataset) and name != "architecture")
        return {name: file[name][()] for name in datasets}


def has_only_new_columns(name, released, todays):
    """Whether it is one of the tables that have gained columns, and has all of its earlier cells."""
    if not name.endswith(WIDENED):
        return False
    old, new = (read_table(each / "results" / name) for each in (released, todays))
    return [{key: row[key] for key in old[0]} for row in new] == old


def test_it_opens_whole(released, folder):
    for run in "main", "local":
        assert "Influence" in command(folder, "explain", "0215-1_t01", "--addition", "Coin at 9, 5", "--run", run)
    command(folder, "report")
    assert (folder / "results/figures/faithfulness.tex").read_bytes() == snapshot(released)["figures/faithfulness.tex"]


@pytest.mark.parametrize("without", [".snakemake", "results/.store"])
def test_a_run_takes_over_all_but_the_evaluation(released, folder, without):
    shutil.rmtree(folder / without)
    command(folder, "explain", "0215-1_t01")
    before = snapshot(folder)
    steps = run_inline(folder)
    assert steps.keys() == {"evaluate", "compare", "rankings", "excerpt", "report", "publish"}
    after = snapshot(folder)
    assert after.keys() == before.keys() | NEW
    for name in (each for each in before if each.endswith((".h5", ".tsv"))):
        assert after[name] == before[name] or has_only_new_columns(name, released, folder), name
    command(folder, "clean", "--yes")
    assert run_inline(folder, "all", "lds") == {}


def test_only_what_has_the_same_settings_and_data_is_taken_over(released, folder):
    assert "train" not in (steps := planned(folder, config=["mrin.top_k=1"])) and "explain-study" in steps
    assert planned(folder, config=["training.slope=0.2"])["train"] == 1
    write_log(folder / "logs/p7-1.txt", session(30))
    assert (planned(folder)["train"], planned(folder)["replay"]) == (2, 5)  # four of them are of the agents' studies
    assert "the faithfulness tables" in run_inline(folder, "--run", "main").said
    (table,) = folder.glob("results/.store/earlier/*/faithfulness/lds.tsv")
    assert table.read_bytes() == snapshot(released)["faithfulness/lds.tsv"]


def test_what_is_taken_over_is_what_would_be_computed_today(released, tmp_path):
    """If this fails for a step, take that out of store/format_2.py, and its files out of this comparison."""
    mrin(fresh := with_both_agents(tmp_path), "run", "all", "lds")  # on the same threads, so with the same bits
    assert snapshot(fresh).keys() == snapshot(released).keys() | NEW
    for name in snapshot(released):
        if name.endswith(WIDENED):
            assert has_only_new_columns(name, released, fresh), name
        elif not name.startswith(("figures/", "report.html")) and not name.endswith(".keras"):
            old, new = (contents(each / "results" / name) for each in (released, fresh))
            np.testing.assert_equal({key: new[key] for key in old} if isinstance(old, dict) else new, old, name)
