"""What a person sees of a run."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from html import unescape

from mrin.game.definition import MARIO
from mrin.report.finding import setting
from tests.running import mrin
from tests.workflow.inline import command, run_inline
from tests.workflow.studies import write_study


def closing(folder, *arguments, **options):
    return run_inline(folder, *arguments, **options).said


def test_a_run_shows_its_stages_and_ends_with_the_reports_finding(finished_run, tmp_path):
    said = (finished_run / "output.txt").read_text()
    instances = len(list(finished_run.glob("results/explanations/tiny/*")))
    assert len(said.splitlines()) < 50
    assert "jobid" not in said
    for text in "Reading logs: done (6 jobs)", "Epoch 2 of 2: loss", f"test instances: done ({instances + 1} jobs)":
        assert text in said
    found = re.search(r"The finding for the paper’s agent: (.*?)\n\n", said, re.DOTALL)[1]
    sentences = [" ".join(each.split()) for each in found.split("\n- ")]
    page = unescape((finished_run / "results/report.html").read_text(encoding="utf-8"))
    assert (all(each in page for each in sentences), "(simulated;" in sentences[1]) == (True, True)
    assert setting(MARIO) in page and setting(MARIO) in " ".join(said.split())
    assert f"The report: {finished_run / 'results/report.html'}\n" in said
    words = shlex.split(said.splitlines()[-1].partition(": ")[2])
    assert "The agent suggests" in command(finished_run, *words[words.index("explain") :], "--out", tmp_path / "a.svg")


def test_snakemakes_own_output_ends_with_the_tables_too(finished_run, tmp_path):
    copy = shutil.copytree(finished_run, tmp_path / "copy")
    (copy / "results/report.html").unlink()
    said = closing(copy, "--printshellcmds")
    for text in "tiny (simulated)", "the paper's ML agents", "0.465", "The finding for ":
        assert text in said


def test_files_that_were_left_out_are_told_of_after_every_target(folder):
    for target in "tensors", "all":
        assert "Study other: 0 instances from 1 log. Of those files: 1 left out." in closing(folder, target)
    assert "Study main: 15 instances from 5 logs.\n" in closing(folder, "tensors")


def test_each_target_ends_with_its_own_results(folder):
    assert f"The agent: {folder / 'results/training/agent.h5'}\n" in closing(folder, "train")
    assert f"The explanations: {folder / 'results/explanations'}\n" in closing(folder, "explain")
    assert "mrin explain main/0215-" in closing(folder, "train")  # there is no run left to finish


def test_no_finding_is_told_of_results_that_were_not_asked_for(folder):
    other = ["targets.kept=0.2"]
    assert "\nNot all was made" in closing(folder, "--until", "study_tensors", config=other)
    said = closing(folder, "tensors", config=other)
    assert ("The finding" in said, "is in results/next" in said) == (False, True)


def test_ctrl_c_says_how_to_go_on(tmp_path):
    (tmp_path / "config.yaml").write_text("{runs: [], studies: [{name: a, simulate: {participants: 100}, test: 0.2}]}")
    run = subprocess.Popen(
        [sys.executable, "-m", "mrin", "run"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    )
    assert "stages to go" in run.stderr.readline()
    assert "Simulating studies" in run.stderr.readline()
    os.killpg(run.pid, signal.SIGINT)
    said = run.communicate()[1]
    assert (run.returncode, "Traceback" in said, "Error" in said) == (130, False, False)
    assert said.endswith("the same command carries on from here.\n")


def test_snakemakes_other_modes_say_their_all_and_a_wrong_target_is_named(tmp_path):
    folder = write_study(tmp_path)
    assert "Congratulations" in mrin(folder, "run", "--lint").stdout
    done = mrin(folder, "run", "evalute", check=False)
    assert (done.returncode, done.stdout[:35]) == (1, "Error: evalute is no result's path,")
