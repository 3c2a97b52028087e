"""Nothing is lost: not the user's files, not an input, and not a finished run."""

import shutil

import pytest

from mrin.errors import InputError
from mrin.store import changes
from mrin.tables import read_table
from tests.scripts import write_log
from tests.workflow.inline import command, planned, run_inline, snapshot
from tests.workflow.studies import edit, session, write_study

FOREIGN = ("figures/thesis.svg", "evaluation/survey.tsv", "explanations/main/notes.json", "studies/mine.json")
FOREIGN += ("tensors/old.h5", "simulated/s/a.txt", "runs/old/provenance.json", "logs/train.log", "pictures/a.svg")


def test_foreign_files_and_inputs_inside_the_results_are_left_alone(tmp_path):
    folder = write_study(tmp_path)
    own = {folder / "results" / name: name.encode() for name in FOREIGN}
    own[folder / "results/evaluation/scores.tsv"] = b"id\tFirst_Reuse\np7\t1"
    for path, content in own.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    shutil.move(folder / "logs", folder / "results/replays")
    own |= {path: path.read_bytes() for path in folder.glob("results/replays/**/*.txt")}
    edit(folder / "config.yaml", "logs: logs,", "logs: results/replays, scores: results/evaluation/scores.tsv,")
    for epochs in 1, 2:
        run_inline(folder, "evaluate", config=[f"training.epochs={epochs}", "keep_earlier=0"])
        assert {path: path.read_bytes() for path in own} == own


def test_a_simulation_that_has_become_an_input_is_neither_deleted_nor_replaced(tmp_path):
    (tmp_path / "config.yaml").write_text("studies: [{name: s, simulate: {participants: 2}, test: 0}]")
    run_inline(tmp_path, "tensors")
    logs = {name: content for name, content in snapshot(tmp_path).items() if name.startswith("simulated")}
    reading = "{name: again, logs: results/simulated/s, test: 0}"
    with pytest.raises(InputError, match="is one of this run's inputs"):
        run_inline(
            tmp_path,
            "tensors",
            config=["seed=1", f"studies=[{{name: s, simulate: {{participants: 2}}, test: 0}}, {reading}]"],
        )
    run_inline(tmp_path, "tensors", config=[f"studies=[{reading}]"])
    assert logs.items() <= snapshot(tmp_path).items()
    assert {row["simulated"] for row in read_table(tmp_path / "results/intake/again.tsv")} == {"True"}


def test_a_foreign_file_where_a_result_goes_stops_only_the_publication(original, tmp_path):
    folder = write_study(tmp_path)
    mine = folder / "results/evaluation/summary.tsv"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match=r"summary\.tsv was changed, or is not mrin's"):
        run_inline(folder, "evaluate")
    assert snapshot(folder) == {"evaluation/summary.tsv": b"mine"}
    mine.unlink()
    assert run_inline(folder, "evaluate") == {"publish": 1}


@pytest.mark.parametrize("name", ["evaluation/summary.tsv", "studies/main.json", "training/agent.h5"])
@pytest.mark.parametrize("change", [lambda old: old[: len(old) // 2], lambda old: b"\xff\xfe" + old[2:]])
def test_a_cut_or_resaved_result_is_named_and_kept(original, folder, name, change):
    path = folder / "results" / name
    path.write_bytes(changed := change(path.read_bytes()))
    if name != "evaluation/summary.tsv":
        assert "is not as mrin wrote it" in command(folder, "explain", "0215-1_t01", fails=True)
    with pytest.raises(InputError, match=f"{name} was changed"):
        run_inline(folder)
    assert path.read_bytes() == changed
    path.unlink()
    assert run_inline(folder) == {"publish": 1}
    assert snapshot(folder) == snapshot(original)


def test_a_changed_result_survives_new_settings(folder):
    edit(folder / "results/evaluation/agent.tsv", "study", "Study")
    before = snapshot(folder)
    with pytest.raises(InputError, match=r"agent\.tsv was changed"):
        run_inline(folder, config=["evaluation.random_levels=1", "suggestions.limit=1"])
    assert snapshot(folder) == before


def test_a_failed_retraining_leaves_the_finished_run_whole(original, folder, monkeypatch):
    with pytest.raises(InputError, match="diverged"):
        run_inline(folder, config=["training.learning_rate=1e30"])
    monkeypatch.setattr("mrin.agent.paper.needs.disk_needed", lambda *_: 1e18)
    with pytest.raises(InputError, match="the disk is too full"):
        run_inline(folder, config=["training.epochs=1"])
    assert snapshot(folder) == snapshot(original)
    assert "Influence" in command(folder, "explain", "0215-1_t01")
    assert run_inline(folder) == {}


def test_a_target_short_of_the_end_leaves_the_finished_run_whole(original, folder):
    said = command(folder, "explain", "0215-1_t02")
    write_log(folder / "logs/0215-1.txt", session(20))
    run_inline(folder, "tensors")
    run_inline(folder, "train", config=["training.epochs=1"])
    assert command(folder, "explain", "0215-1_t02") == said
    assert snapshot(original).items() <= snapshot(folder).items()
    assert {"next/tensors/main.h5", "next/training/agent.h5"} <= snapshot(folder).keys()
    assert "train" not in run_inline(folder, config=["training.epochs=1"])
    assert not (folder / "results/next").exists()
    assert command(folder, "explain", "0215-1_t02") != said


def test_other_studies_tensors_stay_apart_from_the_finished_run(original, folder):
    run_inline(folder, "tensors", config=["studies=[{name: new, simulate: {participants: 2}}]"])
    assert {name: data for name, data in snapshot(folder).items() if "next/" not in name} == snapshot(original)
    assert "next/tensors/new.h5" in snapshot(folder)
    assert "neither a file nor an instance" in command(folder, "explain", "new_01-1_t01", fails=True)
    assert run_inline(folder) == {"publish": 1}
    assert snapshot(folder) == snapshot(original)


def test_explaining_anew_finishes_the_run(folder):
    assert {"evaluate", "report"} <= run_inline(folder, "explain", config=["influence.top_k=1"]).keys()
    assert '"top_k": 1' in (folder / "results/explanations/main/0215-1_t02.json").read_text()


def test_a_publication_that_is_cut_off_is_taken_up(original, folder, monkeypatch):
    def duplicate(*paths, left=iter(range(3))):  # noqa: B008
        if next(left, None) is None:
            raise OSError("cut off")
        whole(*paths)

    whole = changes.duplicate
    with monkeypatch.context() as patch, pytest.raises(InputError, match="cut off"):
        patch.setattr(changes, "duplicate", duplicate)
        run_inline(folder, "evaluate", config=["training.epochs=1"])
    assert "run `mrin run`" in command(folder, "explain", "0215-1_t01", fails=True)
    assert run_inline(folder) == {"publish": 1}
    assert snapshot(folder) == snapshot(original)


def test_a_half_written_job_does_not_pass_for_finished(folder):
    shutil.rmtree(folder / "results/evaluation")
    (table,) = folder.glob("results/.store/evaluate/*/evaluation/summary.tsv")
    table.write_text("study\t")
    assert "evaluate" in planned(folder)


def test_replay_overwrites_nothing_but_its_own(folder):
    logs = sorted(folder.glob("logs/0215-*.txt"))
    before = logs[1].read_bytes()
    assert "must end in .json" in command(folder, "replay", *logs, fails=True)
    assert logs[1].read_bytes() == before
    for log in logs:
        command(folder, "replay", log, "out.json")
    edit(folder / "out.json", "{", "{ ")
    assert "--overwrite" in command(folder, "replay", logs[0], "out.json", fails=True)


def test_export_overwrites_nothing(folder):
    (folder / "mine.keras").write_text("mine")
    assert "--overwrite" in command(folder, "export", "mine.keras", fails=True)
    assert (folder / "mine.keras").read_text() == "mine"
