"""What a run shows, from made-up events."""

import io
import os
import pty
import sys
from pathlib import Path

import pytest
from tqdm import tqdm

from mrin.console import failures
from mrin.console.job_output import WATCHED, Listener, printing_to
from mrin.console.launch import invocation_of, snakemake_options
from mrin.console.screen import Screen
from mrin.console.watcher import Watcher
from mrin.store.folders import PRINTED


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(WATCHED, "1")
    monkeypatch.setenv("TERM", "xterm")


def watching(stages, runs=("main",)):
    """A watcher, and what it writes to."""
    watcher = Watcher(Screen(shown := io.StringIO()))
    watcher.begin(stages, sum(stages.values()) + 1, runs)
    return watcher, shown


def test_a_pipe_gets_few_lines_however_long_the_run():
    screen = Screen(shown := io.StringIO())
    for seconds in range(0, 7 * 86_400, 5):
        screen.status("Training", seconds)
    lines = shown.getvalue().splitlines()
    assert (lines[:2], len(lines) < 70) == (["   0:10  Training", "   0:20  Training"], True)


def test_a_terminal_has_one_line_of_status_which_never_wraps():
    ours, theirs = pty.openpty()
    with os.fdopen(theirs, "w") as terminal:
        screen = Screen(terminal)
        screen.status("first", 1)
        screen.status("x" * 200, 2)
        screen.say("done")
        text = b""
        while not text.endswith(b"\n"):
            text += os.read(ours, 1000)
    os.close(ours)
    assert text.decode().split("\r\x1b[K") == ["", "   0:01  first", "   0:02  " + "x" * 70, "done\r\n"]


def test_a_job_is_heard_with_its_progress_and_its_log_gets_its_lines(tmp_path, capsys):
    listener = Listener(tmp_path)
    with printing_to(tmp_path):
        print("Resuming")
        with tqdm(total=8, mininterval=0, file=sys.stdout) as bar:
            bar.update(2)
            bar.write("Epoch 1 of 4")
            assert (listener.new_lines(), listener.progress[:3]) == (["Resuming", "Epoch 1 of 4"], "25%")
            bar.update(6)
    assert (listener.new_lines(), listener.progress) == ([], "100%")
    assert tuple(capsys.readouterr()) == ("", "Resuming\nEpoch 1 of 4\n")


@pytest.mark.parametrize(("count", "lines"), [(2, 7), (60, 3)])
def test_each_stage_ends_once_and_a_sweep_adds_no_lines(count, lines):
    runs = [f"s-{number}" for number in range(count)]
    watcher, shown = watching({"Reading logs": count, "Training": count}, runs)
    for number, (title, run) in enumerate((title, run) for title in ("Reading logs", "Training") for run in runs):
        Path(run).mkdir(exist_ok=True)
        if title == "Training":
            resumes = "Resuming at step 7.\n" * (run == "s-1")
            Path(run, PRINTED).write_text(f"Training on 9 instances.\n{resumes}Epoch 5 of 5\n")
        watcher.started(number, title, run, Path("log"), Path(run))
        watcher.finished(number)
        watcher.progressed(2 * count + 1, "Explaining")
    said = [line[9:] for line in shown.getvalue().splitlines()[1:]]
    assert [line for line in said if ": done" in line] == [
        f"{each}: done ({count} jobs)" for each in ("Reading logs", "Training")
    ]
    assert ("  s-1: Resuming at step 7." in said, len(said)) == (True, lines)


def test_explaining_goes_on_until_the_instances_that_were_added_are_done():
    watcher, shown = watching({"Explaining": 2})
    for number in range(5):
        assert "Explaining" not in shown.getvalue()
        watcher.started(number, "Explaining", "main", Path("log"), None)
        watcher.finished(number)
        watcher.progressed(2 + 1 + 3, "Explaining")
    assert "Explaining: done (5 jobs)" in shown.getvalue()


def test_a_job_that_is_killed_is_named_unless_a_second_try_succeeds():
    watcher, _ = watching({"Training": 1})
    watcher.started(1, "Training", "main", Path("train.log"), None)
    watcher.failed(1, 137, "")
    (cause,) = watcher.causes()
    assert "“Training” was killed, as happens when memory runs out" in cause
    assert cause.endswith(f"Its log: {Path('train.log').resolve()}")
    watcher.started(1, "Training", "main", Path("train.log"), None)
    assert watcher.causes() == []


def test_causes_are_distinct_few_and_of_this_run():
    noise = "WARNING: All log messages before absl are written to STDERR\nI0000 00:00 port.cc] oneDNN is on\n"
    texts = ["Error: old", "", "Traceback (most recent call last):\nKeyError: 3", "Error: a", "Error: a"]
    logs = [Path(f"{number}.log") for number in range(14)]
    for log, text in zip(logs, texts + [f"Error: {number}" for number in range(9)], strict=True):
        log.write_text(noise + text)
    os.utime(logs[0], (0, 0))
    crash, error, *_, more = failures.causes(logs)
    assert ("KeyError: 3" in crash, "oneDNN" in crash) == (True, False)
    assert (error, more) == (f"Error: a\nIts log: {logs[3].resolve()}", "6 more jobs failed.")


def test_a_suggested_command_keeps_the_folder_and_the_settings():
    arguments = ["train", "-d", "my study", "-fp", "--profile", "cluster", "--config", "training.epochs=1"]
    called = invocation_of(arguments, snakemake_options(arguments)[1])
    assert called.rerun().endswith("mrin run --directory 'my study' --profile=cluster --config training.epochs=1")
    assert called.on(Path("results"), "a", "explain", "s/x").endswith(
        "mrin explain s/x --results 'my study/results' --run a"
    )
