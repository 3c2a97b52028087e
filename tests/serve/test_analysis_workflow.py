"""The analysis of conditions as a part of `mrin run`."""

import re
import shutil

import pytest

from mrin.errors import InputError
from mrin.layout import Results
from mrin.logs.study import read_study
from mrin.serve.conditions import Allocation
from mrin.serve.folder import SessionFolder
from mrin.tables import read_table
from tests.running import TINY_CONFIG, mrin
from tests.serve.scripted import Client
from tests.workflow.inline import planned, run_inline, snapshot
from tests.workflow.studies import edit

LIVE = "  - {name: live, logs: sessions, test: 1}\n"


@pytest.fixture
def sessions(live_run, offers, logs):
    """Ann undoes a deletion, and Bo changes his mind."""
    folder = SessionFolder(logs, live_run, Allocation(("random", "nothing")))
    for name, by in ("Ann", "undo"), ("Bo", "button"):
        client = Client(folder, name)
        client.end_turn()
        client.decide(1, [5], "deleted")
        client.decide(1, [5], "kept", by=by)
        client.leave()
    return logs


def test_records_are_inputs_of_the_analysis_and_never_of_training(finished_run, sessions, tmp_path):
    shutil.copytree(finished_run / "results", tmp_path / "results")
    (config := tmp_path / "config.yaml").write_text(TINY_CONFIG.replace("training:", LIVE + "training:"))
    before, results = {path: path.read_bytes() for path in sessions.glob("*/*.*")}, Results(tmp_path / "results")
    assert "train" not in run_inline(tmp_path)
    assert [row["participants"] for row in read_table(results.conditions())] == ["1", "1"]
    assert '<section id="conditions">' in results.report().read_text()
    assert [error.instance for error in read_study(results.study("live")).errors] == ["Bo-1_t01"]
    assert not planned(tmp_path) and all(path.read_bytes() == content for path, content in before.items())

    records = sessions / "Bo" / "Bo-1.jsonl"
    edit(records, '"condition":"', '"condition":"pilot ')
    assert planned(tmp_path) == planned(tmp_path, "results/evaluation/conditions.tsv") == {"conditions": 1, "report": 1}
    published, whole = snapshot(tmp_path), config.read_text()
    config.write_text("studies:\n" + LIVE)  # which can finish no run, and so takes nothing from the one that is there
    assert run_inline(tmp_path).keys() == {"conditions", "publish"}
    assert published.items() <= snapshot(tmp_path).items()
    assert "pilot" in Results(results.root / "next").conditions().read_text()
    config.write_text(whole)
    records.unlink()
    assert planned(tmp_path) == {"conditions": 1, "report": 1}

    edit(config, "sessions, test: 1", "sessions, test: 0")
    jobs = _training_and_analysis(tmp_path)
    edit(sessions / "Ann" / "Ann-1.jsonl", '"undo"', '"button"')
    assert [old == new for old, new in zip(jobs, _training_and_analysis(tmp_path), strict=True)] == [True, False]


def _training_and_analysis(folder):
    said = run_inline(folder, "-np").said
    return [re.search(rf"{step}/main-\w+", said)[0] for step in ("train", "conditions")]


def test_live_sessions_alone_are_analysed_without_an_agent(sessions, tmp_path):
    (tmp_path / "config.yaml").write_text("studies:\n" + LIVE)
    assert planned(tmp_path) == planned(tmp_path, "evaluate") == {"conditions": 1}
    assert "results/evaluation/conditions.html" in mrin(tmp_path, "run").stdout
    assert [row["kept"] for row in read_table(Results(tmp_path / "results").conditions())] == ["1", "1"]
    with pytest.raises(InputError, match="the training set is empty"):
        planned(tmp_path, "train")
