"""Running the command and the workflow as a user does."""

import contextlib
import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

RELEASED_CONFIG = """
studies:
  - name: tiny
    simulate: {participants: 3}
    test: 0.34
training: {epochs: 2, learning_rate: 1e-4}
"""
TINY_CONFIG = RELEASED_CONFIG + "runs: []\n"


def mrin(folder, *arguments, check=True):
    """The finished process, whose `stdout` holds standard error too."""
    command = [sys.executable, "-m", "mrin", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert "Traceback" not in done.stdout, done.stdout
    assert done.returncode == 0 or not check, done.stdout
    return done


def released_python(source, folder, *arguments):
    """Run Python in `folder` with the package of `source`, a checkout of a release, and return what it printed."""
    environment = os.environ | {"PYTHONPATH": str(source / "workflow")}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def chromium():
    """Playwright holds this thread's event loop, so Snakemake cannot run in this process meanwhile."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
