"""`mrin run` with its jobs in this one process, which imports TensorFlow only once: several times as quick."""

import contextlib
import os
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import click
from click.testing import CliRunner

from mrin.cli.main import main
from mrin.errors import InputError

STEPS = {  # of the rules that have another name
    "study_tensors": "tensors",
    "train_agent": "train",
    "rank_data": "rank",
    "export_agent": "export",
    "fit_method": "fit",
    "score": "evaluate",
    "compare_rankings": "rankings",
    "faithfulness_summary": "faithfulness",
    "write_report": "report",
}
NO_STEPS = {"publish", "result", "result_folder", "explain_instance", "total", "all", "tensors", "train", "explain"}
NO_STEPS |= {"evaluate", "export", "faithfulness", "blackbox", "lds", "removal", "planted", "order", "shapley"}


class Steps(dict):
    """How many jobs of each step a run had, and in `said` what it printed."""

    said = ""


@contextlib.contextmanager
def in_this_process():
    """TensorFlow's threads can be set only once, and a command changes the environment."""
    with (
        mock.patch("mrin.agent.threads.limit_threads"),
        mock.patch("mrin.agent.paper.training.use_threads"),
        mock.patch("mrin.agent.local.training.use_threads"),
        mock.patch.dict(os.environ),
    ):
        yield


def command(folder, *arguments, fails=False, typed=None):
    """What a command prints."""
    with contextlib.chdir(folder), in_this_process():
        done = CliRunner().invoke(main, list(map(str, arguments)), input=typed, catch_exceptions=False)
    assert bool(done.exit_code) == fails, done.output
    return done.output


def jobs(output):
    """How many jobs of each rule Snakemake lists at first."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)}


def planned(folder, *arguments, config=(), runs=None):
    """How many jobs of each step a run would have, but for publishing."""
    listed = jobs(run_inline(folder, *arguments, "--dry-run", config=config, runs=runs).said)
    return {STEPS.get(rule, rule).replace("_", "-"): count for rule, count in listed.items() if rule not in NO_STEPS}


def run_inline(folder, *arguments, config=(), failing=None, runs=None):
    """The `Steps` that it ran. What a failed run prints is raised. Any job of the step `failing` fails."""
    ran = Counter()

    def start(line, **options):
        words = shlex.split(line.rpartition("; }; ")[2])
        if words[0] != "mrin":  # a rule of the user's own
            return subprocess.Popen(line, **options)
        ran[words[1]] += 1
        end = words.index("2>")
        with Path(words[end + 1]).open("w") as log, contextlib.redirect_stderr(log):
            status = 1 if words[1] == failing else run_job(words[1:end])
        if "touch" in words[end:] and not status:
            Path(words[-1]).touch()
        return SimpleNamespace(wait=lambda: status)

    words = ["run", *map(str, arguments), "--cores", "1", *(["--config", *config] if config else [])]
    with (
        contextlib.chdir(folder),
        in_this_process(),
        mock.patch("snakemake.shell.sp", SimpleNamespace(**vars(subprocess) | {"Popen": start})),
        mock.patch("mrin.wiring.execution.load_runs", lambda *_: runs) if runs else contextlib.nullcontext(),
    ):
        done = CliRunner().invoke(main, words, catch_exceptions=False)
    if done.exit_code:
        raise InputError(done.output)
    steps = Steps({step: count for step, count in ran.items() if step != "explain-instance"})
    steps.said = done.output
    return steps


def run_job(words):
    """Its exit status."""
    try:
        main.main(words, standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return 1
    return 0


def snapshot(folder):
    """The bytes of every result that people see, but for the jobs' logs and the manifests."""
    root = Path(folder, "results")
    files = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    seen = (path for path in files if path.parts[0] not in (".store", "logs") and not path.name.endswith(HIDDEN))
    return {path.as_posix(): (root / path).read_bytes() for path in seen}


HIDDEN = ("provenance.json", ".snakemake_timestamp")
