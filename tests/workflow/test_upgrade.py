"""A run that the release of format 1 made."""

import re
import shutil

import h5py
import numpy as np
import pytest

from mrin.tables import read_table
from tests.workflow.inline import command, run_inline, snapshot


@pytest.fixture
def folder(released_run, tmp_path):
    return shutil.copytree(released_run, tmp_path / "copy")


@pytest.fixture(scope="module")
def todays_run(released_run, finished_run, tmp_path_factory):
    """With that release's damping, which it chose in another way."""
    folder = shutil.copytree(finished_run, tmp_path_factory.mktemp("damped") / "run")
    shutil.rmtree(folder / "results/.store/fit")
    (folder / "results/training/influence.h5").unlink()
    with h5py.File(released_run / "results/training/influence.h5") as file, pytest.MonkeyPatch.context() as patch:
        patch.setattr("mrin.attribution.ridge.DAMPINGS", np.array([file["damping"][()]]))
        assert "train" not in run_inline(folder)
    return folder


def test_it_opens_whole(released_run, todays_run, folder, tmp_path):
    instance = (folder / "results/activations/tiny.txt").read_text().split()[0]
    ours = shutil.copytree(todays_run, tmp_path / "ours")
    for arguments in [instance], [instance, "--addition", "Ground at 9, 0"]:
        assert command(folder, "explain", *arguments) == command(ours, "explain", *arguments)
    command(folder, "report")
    assert snapshot(folder)["from-0.1/report.html"] == snapshot(released_run)["report.html"]
    figures = {name: data for name, data in snapshot(ours).items() if name.startswith("figures/")}
    # Format 1 has no detail precision, no swap test and no stand-in, so only these two figures are the same.
    assert snapshot(folder)["figures/explanation.svg"] == figures["figures/explanation.svg"]
    old, new = (re.findall(rb"\d+\.\d+", each["figures/loss.svg"]) for each in (snapshot(folder), figures))
    assert list(map(float, old)) == pytest.approx(list(map(float, new)), abs=0.001)  # the losses' last bits differ
    assert figures.keys() - snapshot(folder).keys() == {"figures/prediction.tex"}
    assert "Wrote" in command(folder, "explain", instance)


def test_todays_run_has_its_very_numbers(released_run, todays_run):
    for table in "summary", "explainability", "labelling_error", "agent":
        old, new = (read_table(each / f"results/evaluation/{table}.tsv") for each in (released_run, todays_run))
        assert [{key: row[key] for key in old[0]} for row in new if row.get("predictor") != "repeat"] == old


def test_a_new_run_keeps_its_agent_and_sets_the_rest_aside(released_run, folder, monkeypatch):
    monkeypatch.setattr("mrin.agent.training.train_agent", None)
    (folder / "results/figures/thesis.svg").write_text("mine")
    run_inline(folder, "tensors")
    assert snapshot(released_run).items() <= snapshot(folder).items()
    run_inline(folder)
    old, new = snapshot(released_run), snapshot(folder)
    assert {name.removeprefix("from-0.1/"): data for name, data in new.items() if "from-0.1" in name} == {
        name: data for name, data in old.items() if "/.checkpoint/" not in name
    }
    assert (new["training/agent.h5"], new["figures/thesis.svg"]) == (old["training/agent.h5"], b"mine")
    assert run_inline(folder) == {}


@pytest.mark.parametrize(
    "change", ["training.slope=0.2", "training_seed=1", "studies=[{name: tiny, logs: edited, test: 0.34}]"]
)
def test_an_agent_of_other_settings_or_data_is_not_kept(released_run, folder, change):
    for path in shutil.copytree(folder / "results/simulated/tiny", folder / "edited").rglob("*.txt"):
        path.write_text(path.read_text().replace("Ended Turn", "Added Coin at 0, 14:  time = 0.001\nEnded Turn", 1))
    run_inline(folder, "train", config=[change])
    assert snapshot(folder)["next/training/agent.h5"] != snapshot(released_run)["training/agent.h5"]
