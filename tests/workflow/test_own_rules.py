"""The workflow as a Snakemake user extends it: with rules of their own, and as a module."""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from mrin.errors import InputError
from mrin.paths import ROOT, SNAKEFILE
from tests.running import mrin
from tests.scripts import write_log
from tests.workflow.inline import command, jobs, planned, run_inline, snapshot
from tests.workflow.studies import edit, session, write_study

OWN = ("--snakefile", "own.smk")
COPY = 'rule mine:\n    input: {source}\n    output: "{target}"\n    shell: "cat {{input:q}} > {{output:q}}"\n'
MODULE = """
module {name}:
    snakefile: "{snakefile}"
    config: dict(studies=[dict(name="m", logs="logs", test=["0215"])], training=dict(epochs=1), runs=[], seed={seed})
    {more}

use rule * from {name} {renamed}
"""


def own_rule(folder, source='"results/evaluation/summary.tsv"', target="results/mine.txt"):
    (folder / "own.smk").write_text(f'include: "{SNAKEFILE}"\n' + COPY.format(source=source, target=target))
    return folder / target


def module(name="mrin", seed=7, more="", renamed=""):
    return MODULE.format(name=name, snakefile=SNAKEFILE, seed=seed, more=more, renamed=renamed)


def settings_in(results):
    return json.loads((results / "evaluation/settings.json").read_text())


def test_what_an_own_rule_reads_is_built_first(original, tmp_path):
    mine = own_rule(folder := write_study(tmp_path))
    assert run_inline(folder, "mine", *OWN)["train"] == 1
    assert mine.read_bytes() == snapshot(original)["evaluation/summary.tsv"]
    assert run_inline(folder, "mine", *OWN).said.startswith("Nothing to be done")


@pytest.mark.parametrize("source", ["evaluation/settings.json", "training/agent.h5", "tensors/main.h5"])
@pytest.mark.parametrize("between", ["nothing", "a plain run", "no .snakemake", "dates in the future"])
def test_an_own_rule_always_gets_the_current_result(original, folder, source, between):
    mine, other = own_rule(folder, f'"results/{source}"'), ["targets.kept=0.5"]
    run_inline(folder, "mine", *OWN)
    for config in other, []:  # and back again
        if between == "a plain run":
            run_inline(folder, config=config)
        elif between == "no .snakemake":
            shutil.rmtree(folder / ".snakemake")
        elif between == "dates in the future":
            os.utime(folder / "results" / source, (4e9, 4e9))
        run_inline(folder, "mine", *OWN, config=config)
        assert mine.read_bytes() == (folder / "results" / source).read_bytes()
        assert (mine.read_bytes() == snapshot(original)[source]) == (not config)


def test_an_own_rule_is_not_run_again_for_a_change_that_leaves_its_input_alone(folder):
    mine = own_rule(folder, '"results/intake/main.tsv"')
    run_inline(folder, "mine", *OWN)
    date = mine.stat().st_mtime_ns
    assert "evaluate" in run_inline(folder, "mine", "all", *OWN, config=["evaluation.random_levels=3"])
    assert mine.stat().st_mtime_ns == date


@pytest.mark.parametrize("target", ["results/mine.txt", "results/figures/mine.svg", "results/tensors/mine.h5"])
def test_an_own_rule_reads_the_default_targets_and_writes_among_the_results(folder, target):
    mine = own_rule(folder, "rules.all.input", target)
    assert "report" in run_inline(folder, target, *OWN, config=["evaluation.random_levels=3"])
    for name in "report.html", "evaluation/summary.tsv":
        assert (folder / "results" / name).read_bytes() in mine.read_bytes()
    run_inline(folder)
    assert mine.exists()


def test_an_own_rule_reads_a_studys_folder(folder):
    rule = 'rule mine:\n    input: "results/explanations/main"\n    output: "list"\n    shell: "ls {input} > {output}"'
    (folder / "own.smk").write_text(f'include: "{SNAKEFILE}"\n{rule}')
    run_inline(folder, "mine", *OWN)
    write_log(folder / "logs/0215-3.txt", session(9))
    run_inline(folder)
    run_inline(folder, "mine", *OWN)
    assert "0215-3_t01.json" in (folder / "list").read_text()


def test_results_that_are_asked_for_at_different_depths_are_all_published(folder):
    own_rule(folder, '"results/report.html"', "first")
    with (folder / "own.smk").open("a") as file:
        file.write(COPY.format(source='"results/faithfulness/lds.tsv"', target="second").replace("mine", "other"))
        file.write('rule both:\n    input: "first", "second"\n')
    run_inline(folder, "both", *OWN, config=["influence.top_k=1", "faithfulness={halves: 3, repeats: 0}"])
    assert (folder / "second").read_bytes() == (folder / "results/faithfulness/lds.tsv").read_bytes()
    assert settings_in(folder / "results")["influence"] == {"top_k": 1}


def test_a_failure_leaves_the_result_that_an_own_rule_reads(original, folder):
    mine = own_rule(folder)
    with pytest.raises(InputError, match="diverged"):
        run_inline(folder, "mine", *OWN, config=["training.learning_rate=1e30"])
    assert (snapshot(folder), mine.exists()) == (snapshot(original), False)


def test_a_module_runs_with_its_own_config(tmp_path):
    folder = write_study(tmp_path)
    (folder / "config.yaml").write_text("something: of the user's own")
    changed = "use rule train_agent from mrin with:\n    resources: mem_mb=1234\n"
    (folder / "own.smk").write_text(f'configfile: "config.yaml"\n{module()}{changed}')
    assert "mem_mb=1234" in run_inline(folder, "-np", *OWN).said
    assert run_inline(folder, *OWN)["report"] == 1
    assert (settings_in(folder / "results")["seed"], (folder / "results/intake/m.tsv").exists()) == (7, True)
    assert planned(folder, *OWN) == {}


def test_two_modules_have_their_own_folders(tmp_path):
    folder = write_study(tmp_path)
    modules = [module(name, seed, f'prefix: "{name}"', f"as {name}_*") for seed, name in enumerate("ab")]
    (folder / "own.smk").write_text(
        "".join(modules) + 'rule both:\n    input: rules.a_all.input, "b/results/comparison.tsv"'
    )
    assert "Training: done (2 jobs)" in run_inline(folder, "both", *OWN).said
    assert [settings_in(folder / name / "results")["seed"] for name in "ab"] == [0, 1]
    assert ((folder / "a/results/report.html").exists(), (folder / "results").exists()) == (True, False)


def test_plain_snakemake_with_a_module_and_a_rule_in_python(folder):
    rule = 'rule mine:\n    input: rules.all.input\n    output: "n"\n    run:\n        open("n", "w").write(input[0])\n'
    config = (folder / "config.yaml").read_text().replace("0215", '"0215"')
    text = f'import yaml\nmodule mrin:\n    snakefile: "{SNAKEFILE}"\n    config: yaml.safe_load({config!r}) | config\n'
    (folder / "Snakefile").write_text(f"{text}use rule * from mrin\n{rule}")
    line = [sys.executable, "-m", "snakemake", "mine", "--cores", "2", "--config", "mrin={top_k: 1}"]
    done = subprocess.run(line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (done.returncode, "Warning" in done.stdout) == (0, False), done.stdout
    assert "train_agent" not in jobs(done.stdout)
    assert "Moved out of results: the explanations, the scores." in done.stdout
    assert ((folder / "n").read_text(), settings_in(folder / "results")["mrin"]["top_k"]) == ("results/report.html", 1)


def test_the_graph_and_the_summary_show_runs_studies_and_files(folder):
    graph = command(folder, "run", "--dag", "--config", "runs=[{name: other, training_seed: 1}]")
    for label in r"train_agent\\nkey: other-", r"study: main", r"log: p7-1", "path: runs/other/evaluation/summary.tsv":
        assert re.search(label, graph), label
    rows = [line.split("\t") for line in command(folder, "run", "--summary").splitlines() if line.count("\t") == 5][1:]
    assert any(re.fullmatch(r"results/.store/tensors/main-\w+/tensors/main.h5", row[0]) for row in rows)
    assert {tuple(row[4:]) for row in rows} == {("ok", "no update")}


def test_forcing_a_rule_runs_it_and_keeps_what_comes_out_the_same(original, folder, monkeypatch):
    monkeypatch.setattr("mrin.evaluation.tables.write_evaluation", None)
    assert run_inline(folder, "--forcerun", "fit_method").keys() >= {"fit", "evaluate", "publish"}
    assert snapshot(folder) == snapshot(original)
    assert planned(folder, "--forceall")["replay"] == 6


def test_the_line_in_a_jobs_log_runs_again_by_hand(folder):
    (log,) = folder.glob("results/logs/compare/*.log")
    (table,) = folder.glob("results/.store/compare/*/comparison.tsv")
    before = table.read_bytes()
    table.unlink()
    mrin(folder, *log.read_text().split()[1:])
    assert table.read_bytes() == before


def test_a_job_cannot_read_what_its_rule_does_not_name_or_take_other_settings(folder):
    (log,) = folder.glob("results/logs/evaluate/*.log")
    words = shlex.split(log.read_text().splitlines()[0])[1:]
    assert "a job with other settings" in command(
        folder, *(w.replace('"seed":0', '"seed":1') for w in words), fails=True
    )
    without = [word for word in words if not word.endswith("instances.h5")]
    assert "which is not among the inputs of its rule" in command(folder, *without, fails=True)


def test_paths_that_snakemake_would_misread_are_still_inputs(folder):
    (folder / "logs").rename(folder / "-{old} <logs>")
    edit(folder / "config.yaml", "logs: logs", "logs: '-{old} <logs>'")
    write_log(folder / "-{old} <logs>/0215-3.txt", session(9))
    assert run_inline(folder, "tensors")["replay"] == 1


def test_comments_docstrings_and_formatting_rerun_nothing(folder, tmp_path, monkeypatch):
    clone = tmp_path / "clone"
    for name in "workflow", "envs", "profiles", "resources":
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(SNAKEFILE, clone)
    for path in clone.glob("workflow/mrin/**/*.py"):
        docstring = '"""Another docstring.\n\nfrom mrin.report.document import write_report\n"""\n'
        path.write_text(
            f"# from mrin.report.pages import render\n{docstring}{ast.unparse(ast.parse(path.read_text()))}"
        )
    edit(clone / "workflow/rules/training.smk", "Train the agent,", "Train it,")
    monkeypatch.setenv("PYTHONPATH", str(clone / "workflow"))
    assert mrin(folder, "run", "-n").stdout.startswith("Nothing to be done")
    with (clone / "workflow/mrin/levels/overlap.py").open("a") as file:
        file.write("\nMORE = 1")
    assert {"score", "train_agent"} & jobs(mrin(folder, "run", "-n").stdout).keys() == {"score"}
