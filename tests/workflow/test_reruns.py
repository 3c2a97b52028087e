"""What runs again after a change, and that nothing stale stays."""

import json
import os
import re
import shutil
from pathlib import Path

import h5py
import pytest

from mrin.errors import InputError
from mrin.paths import PACKAGE, command_place
from mrin.store.digests import Code, file_digest
from mrin.store.folders import Store, in_store
from mrin.tables import read_table
from tests.scripts import write_log
from tests.workflow import inline
from tests.workflow.inline import command, planned, run_inline, snapshot
from tests.workflow.studies import edit, session

SCORING = {"evaluate": 1, "compare": 1, "report": 1}


def code_files(*modules, code=Code()):  # noqa: B008
    return {PACKAGE / name for name in code.files(*modules)}


def trained_with(folder):
    with h5py.File(folder / "results/training/agent.h5") as file:
        return json.loads(file.attrs["settings"])["training"]


def test_neither_dates_nor_snakemakes_records_decide(folder):
    for number, path in enumerate(sorted(folder.rglob("*"), reverse=True)):
        os.utime(path, (number, number))
    assert run_inline(folder) == {}
    path = folder / "logs/p7-1.txt"
    edit(path, "Ground at 2, 0", "Ground at 1, 0")
    os.utime(path, (0, 0))
    assert {"replay": 1, "train": 1}.items() <= planned(folder).items()


@pytest.mark.parametrize(
    ("setting", "steps"),
    [
        ("checkpoint_seconds=1", {}),
        ("training_seed=0", {}),
        ("evaluation.random_levels=5", SCORING),
        ("mrin.top_k=2", {"explain-study": 2} | SCORING),
        ("mrin.layer=conv2", {"activations": 2, "explain-study": 2} | SCORING),
        ("exclude=[0215]", SCORING),  # who is not trained on anyway
    ],
)
def test_a_setting_reruns_no_more_than_depends_on_it(folder, setting, steps):
    assert planned(folder, config=[setting]) == steps


@pytest.mark.parametrize("setting", ["training.slope=0.2", "targets.kept=0.2", "training_seed=1", "exclude=[p7]"])
def test_a_training_setting_retrains_and_parses_nothing(folder, setting):
    assert {"train", "replay"} & planned(folder, config=[setting]).keys() == {"train"}


def test_test_data_is_no_cause_to_retrain(folder):
    edit(folder / "config.yaml", "training:", "  - {name: new, simulate: {participants: 1}, test: 1}\ntraining:")
    write_log(folder / "logs/0215-3.txt", session(9))
    steps = planned(folder)
    assert (steps["replay"], steps["tensors"], "train" in steps) == (3, 2, False)


def test_only_a_training_participants_score_is_a_cause_to_retrain(folder):
    edit(folder / "config.yaml", "logs: logs,", "logs: logs, scores: scores.csv,")
    for scored, retrains in ("0215", False), ("p7", True):
        (folder / "scores.csv").write_text(f"id,First_Reuse\n{scored},1")
        assert ("train" in planned(folder)) == retrains


def test_moving_the_logs_neither_parses_nor_retrains(folder):
    (folder / "logs").rename(folder / "renamed")
    edit(folder / "config.yaml", "logs: logs", "logs: renamed")
    assert planned(folder) == SCORING


def test_removing_a_training_log_retrains(folder):
    (folder / "logs/p7-1.txt").unlink()
    assert "train" in planned(folder)


def test_what_is_gone_leaves_nothing_behind(folder):
    (folder / "logs/0215-2.txt").unlink()
    edit(folder / "config.yaml", "  - {name: other, logs: more logs, test: 1}\n", "")
    assert "train" not in run_inline(folder)
    assert not [name for name in snapshot(folder) if "0215-2" in name or "other" in name]
    assert "other" not in (folder / "results/evaluation/summary.tsv").read_text()


@pytest.mark.parametrize(
    "name", ["training/agent.h5", "studies/main.json", "explanations", "report.html", "provenance.json", ".store"]
)
def test_what_is_deleted_comes_back_without_computing(original, folder, name):
    path = folder / "results" / name
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert run_inline(folder).keys() <= {"publish"}
    assert snapshot(folder) == snapshot(original)


def test_an_agent_that_is_lost_for_good_is_trained_again(original, folder):
    for path in folder.glob("results/**/agent.h5"):
        path.unlink()
    assert "To restore it, run `mrin run`" in command(folder, "explain", "0215-1_t01", fails=True)
    assert run_inline(folder)["train"] == 1
    assert snapshot(folder) == snapshot(original)


def test_what_comes_out_the_same_again_is_no_cause_to_retrain(original, folder, monkeypatch):
    shutil.rmtree(folder / "results/.store")
    (folder / "results/replays/main/p7-1.json").unlink()
    monkeypatch.setattr("mrin.agent.training.train_agent", None)
    run_inline(folder)
    assert snapshot(folder) == snapshot(original)


def test_a_run_without_its_manifest_is_still_known_as_finished(original, folder):
    (folder / "results/provenance.json").unlink()
    run_inline(folder, "tensors", config=["targets.kept=1"])
    assert snapshot(original).items() <= snapshot(folder).items()


def test_what_waited_for_its_run_joins_it(folder):
    other = ["training.epochs=1", "faithfulness={halves: 3, repeats: 0}"]
    shutil.rmtree(folder / "results")
    run_inline(folder, "evaluate")
    run_inline(folder, "lds", config=other)
    assert "next/faithfulness/lds.tsv" in snapshot(folder)
    assert "measure" not in run_inline(folder, config=other)
    assert "faithfulness/lds.tsv" in snapshot(folder)


def test_a_path_never_waits_beside_a_finished_run(original, folder):
    run_inline(folder, "results/tensors/main.h5", config=["targets.kept=0.2"])
    assert snapshot(folder).keys() == snapshot(original).keys()
    assert '"kept": 0.2' in (folder / "results/evaluation/settings.json").read_text()
    assert snapshot(folder)["tensors/main.h5"] != snapshot(original)["tensors/main.h5"]


def test_what_was_made_from_other_bits_of_the_same_job_is_stale(folder):
    store, job = Store(folder / "results"), in_store(*folder.glob("results/.store/train/*/.made.json"))[1]
    with h5py.File(store.files(job) / "training/agent.h5", "r+") as file:
        file["dense/biases"][0] += 1e-6  # as another machine might round
    trained = store.record(job)
    store.finish(job, trained.job, map(store.record, trained.job.inputs))
    assert planned(folder) == {"fit": 1, "activations": 2, "explain-study": 2} | SCORING


def test_a_new_agent_takes_away_all_that_was_of_the_earlier_one(folder):
    command(folder, "explain", "0215-1_t01")
    command(folder, "explain", "0215-1_t02")
    command(folder, "sprite-importance")
    retouched = folder / "results/pictures/main-0215-1_t02.svg"
    shutil.copy(retouched, retouched.with_name("thesis.svg"))
    edit(retouched, "#fff", "#eee")
    assert run_inline(folder) == {}
    assert {"pictures/main-0215-1_t01.svg", "blackbox/sprites.tsv"} <= snapshot(folder).keys()
    run_inline(folder, "evaluate", config=["training.epochs=1"])
    left = {name for name in snapshot(folder) if name.startswith(("pictures", "blackbox"))}
    assert left == {"pictures/main-0215-1_t02.svg", "pictures/thesis.svg"}


def test_a_step_by_hand_never_mixes_with_the_finished_run_and_is_never_lost(original, folder):
    def by_hand(*arguments, fails=False, **settings):
        return command(folder, *arguments, "--settings", json.dumps(settings), fails=fails)

    assert "--results results/by-hand\n" in by_hand("train", "results/tensors/main.h5", training={"epochs": 1})
    assert "--results results/by-hand-2\n" in by_hand("train", training={"epochs": 3})
    beside = "--results", "results/by-hand"
    assert "another `training`" in by_hand("fit", "influence", *beside, training={"epochs": 9}, fails=True)
    for step in ["fit", "influence"], ["activations", "main"], ["explain-study", "main"], ["explain", "0215-1_t01"]:
        command(folder, *step, *beside)
    for others in {"mrin": {"layer": "conv2"}}, {"exclude": ["p7"]}, {"studies": [{"name": "q", "logs": "logs"}]}:
        assert "which evaluate cannot change" in by_hand("evaluate", fails=True, **others)
    assert "by-hand-3" in by_hand("evaluate", evaluation={"random_levels": 1})
    assert "by-hand-4" in by_hand("tensors", "q", studies=[{"name": "q", "logs": "logs"}])
    assert "by-hand" not in by_hand("evaluate")
    assert run_inline(folder) == {}
    assert {name: data for name, data in snapshot(folder).items() if "by-hand" not in name} == snapshot(original)
    assert trained_with(folder)["epochs"] == 2


def test_the_report_by_hand(original, folder):
    settings = (folder / "results/evaluation/settings.json").read_text()
    assert "Wrote results/" in command(folder, "report", "--settings", settings)
    assert snapshot(folder) == snapshot(original)


def test_every_step_by_hand_in_a_new_folder(tmp_path):
    (tmp_path / "config.yaml").write_text(
        "studies: [{name: s, simulate: {participants: 2}, test: 0.5}]\ntraining: {epochs: 1}\nruns: []"
    )
    for step in [
        "simulate s",
        "tensors s",
        "training-set",
        "train",
        "fit influence",
        "activations s",
        "explain-study s",
        "evaluate",
    ]:
        command(tmp_path, *step.split())
    by_hand = read_table(tmp_path / "results/evaluation/summary.tsv")
    assert run_inline(tmp_path, "evaluate")["train"] == 1
    assert by_hand == read_table(tmp_path / "results/evaluation/summary.tsv")


def test_a_table_in_the_home_folder_is_tracked(folder, monkeypatch):
    def job():
        return re.search(r"blackbox-tables/main-\w+", run_inline(folder, "blackbox", "-np").said)[0]

    monkeypatch.setenv("HOME", str(folder))
    edit(folder / "config.yaml", "training:", "blackbox: {datasets: [{name: h, path: ~/h.csv, target: y}]}\ntraining:")
    (folder / "h.csv").write_text("a,b,y\n1,2,3")
    before = job()
    (folder / "h.csv").write_text("a,b,y\n1,2,4")
    assert job() != before
    assert planned(folder, "blackbox") == {"blackbox-tables": 1, "sprite-importance": 1, "blackbox-page": 1}
    shutil.rmtree(folder / "results")
    assert planned(folder, "blackbox") == {"blackbox-tables": 1, "blackbox-page": 1}  # it needs no agent


def test_a_log_that_changes_in_mid_run_is_named_and_one_that_arrives_is_left_for_the_next(folder, monkeypatch):
    def run_job(words):
        if words[0] == "replay":
            write_log(*writes.pop(0))
        return whole(words)

    whole, writes = inline.run_job, [(folder / f"logs/0215-{n}.txt", session(10 + n)) for n in (3, 4)]
    monkeypatch.setattr(inline, "run_job", run_job)
    write_log(folder / "logs/0215-3.txt", session(9))
    with pytest.raises(InputError, match=r"0215-3\.txt: the file has changed since this run began"):
        run_inline(folder, "tensors")
    run_inline(folder, "tensors")
    assert [row["log"] for row in read_table(folder / "results/next/intake/main.tsv")][:4] == [
        *("0215-1", "0215-2", "0215-3", "p7-1")
    ]
    assert planned(folder, "tensors") == {"replay": 1, "tensors": 1}


def test_each_part_of_faithfulness_can_be_asked_for_alone(folder):
    assert planned(folder, "lds") == {"attribute": 1, "retrain": 44, "measure": 1, "report": 1}
    assert planned(folder, "faithfulness")["measure"] == 5


TRAINING = (*map(command_place, ["replay", "training-set", "train"]), "agent.paper.model", "agent.paper.training")
COMPUTING = (*TRAINING, *map(command_place, ["simulate", "tensors", "activations", "evaluate", "blackbox-tables"]))


PLUMBING = (
    *("errors", "files", "hdf5", "layout", "memory", "paths", "settings", "sheets", "tables", "text", "upgrade"),
    *(
        "config/",
        "store/",
        "wiring/",
        "console/",
        "attribution/methods",
        "blackbox/settings",
        "cli/main",
        "cli/options",
        "cli/jobs",
    ),
)


def test_a_jobs_digest_covers_all_the_code_that_ran_in_it(traced_run):
    ran = {
        modules: {path for path in map(Path, files) if path.is_relative_to(PACKAGE)}
        for modules, files in traced_run[1].items()
    }
    assert any(
        PACKAGE / "agent/paper/fused.py" in files for modules, files in ran.items() if "cli.steps:train" in modules
    )
    missed = {
        (modules[0], name)
        for modules, files in ran.items()
        for path in files - code_files(*modules)
        if path.name != "__init__.py" and not (name := path.relative_to(PACKAGE).as_posix()).startswith(PLUMBING)
    }
    assert missed <= {("cli.steps:compare", "game/definition.py")}  # every job sets the game, even if it is unused


@pytest.mark.parametrize("name", ["sheets.py", "tables.py", "text.py", "report/static/style.css"])
def test_a_csv_helper_or_a_stylesheet_is_no_cause_to_compute(name):
    assert (PACKAGE / name).exists()
    assert PACKAGE / name not in code_files(*COMPUTING)
    assert (PACKAGE / name in code_files("cli.steps:report")) == name.endswith(".css")


@pytest.mark.parametrize(
    ("name", "retrains"),
    [("agent/paper/kernel.py", True), ("levels/overlap.py", False), ("attribution/ridge.py", False)],
)
def test_only_the_training_code_retrains(name, retrains):
    assert (PACKAGE / name in code_files(*TRAINING)) == retrains


def test_an_edit_to_one_step_changes_only_its_own_digest(tmp_path, monkeypatch):
    steps = ["cli.steps:train", "cli.steps:evaluate"]
    before = list(map(Code().digest, steps))
    copy = shutil.copytree(PACKAGE, tmp_path / "mrin", ignore=shutil.ignore_patterns("__pycache__"))
    source = (copy / "cli/steps.py").read_text(encoding="utf-8")
    edited = source.replace("    write_evaluation(", "    print('scoring')\n    write_evaluation(")
    (copy / "cli/steps.py").write_text(edited, encoding="utf-8")
    monkeypatch.setattr("mrin.store.digests.PACKAGE", copy)
    monkeypatch.setattr("mrin.store.digests._bytes_digest", lambda name: file_digest(copy / name))
    assert [new == old for new, old in zip(map(Code().digest, steps), before, strict=True)] == [True, False]
