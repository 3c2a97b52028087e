"""A write that fails is a plain error, and never a crash. A limit on the size of files stands in for a full disk."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mrin import hdf5
from mrin.hdf5 import create_file

LIMITED = """
import resource, sys
from pathlib import Path

def within(size, work):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
    try:
        work()
    except OSError as error:
        print("failed", Path(error.filename or "").name, error.strerror)
    else:
        print("done")
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.getrlimit(resource.RLIMIT_FSIZE)[1],) * 2)

folder = Path(sys.argv[1])
"""
WRITING = """
import numpy as np
from mrin.hdf5 import create_file, text_array

def write():
    with create_file(folder / "a.h5") as file:
        file.update((f"group {number % 3}/{number}", np.ones(300 * number)) for number in range(9))
        file.create_dataset("packed", data=np.random.default_rng(0).random((40, 40)), compression=1)
        file.flush()
        file["texts"] = text_array(["some text"] * 200)

write()
size = (folder / "a.h5").stat().st_size
(folder / "a.h5").unlink()
for limit in [*range(0, size, 997), size - 1]:
    within(limit, write)
    assert not list(folder.iterdir())
within(size, write)
"""
TRAINING = """
import shutil
import numpy as np
from mrin.agent.checkpoint import Checkpoint
from mrin.agent.training import train
from mrin.settings import Local, Training
from tests.scripts import random_examples

def run(seconds):
    return train({arguments}, 0, Checkpoint(folder, "", seconds))

agent = run(0)
agent.save(folder / "agent.h5")
whole = {{path.name: path.read_bytes() for path in folder.iterdir()}}
shutil.rmtree(folder), folder.mkdir()
within(len(whole["tracking.h5"]) // 2, lambda: run(np.inf))
within(len(whole["checkpoint.h5"]) - 999, lambda: run(0))
within(len(whole["agent.h5"]) // 2, lambda: agent.save(folder / "agent.h5"))
assert [path.name for path in folder.iterdir()] == ["tracking.h5"]
run(0).save(folder / "agent.h5")
assert all((folder / name).read_bytes() == whole[name] for name in ("agent.h5", "tracking.h5"))
"""


def outcomes(code, folder):
    command = [sys.executable, "-c", LIMITED + code, folder]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return done.stdout.splitlines()


def test_wherever_the_room_ends_the_error_names_the_file_and_nothing_is_left(tmp_path):
    *cut, whole = outcomes(WRITING, tmp_path)
    assert (set(cut), whole) == ({"failed .partial-a.h5 File too large"}, "done")


@pytest.mark.parametrize(
    "arguments", ["random_examples(3), Training(epochs=2)", "random_examples(3, width=40), Local(epochs=2)"]
)
def test_training_fails_plainly_at_each_file_and_then_gives_the_same_agent(tmp_path, arguments):
    names = "tracking.h5", ".partial-checkpoint.h5", ".partial-agent.h5"
    assert outcomes(TRAINING.format(arguments=arguments), tmp_path) == [
        f"failed {name} File too large" for name in names
    ]


def test_ctrl_c_within_a_write_stops_the_file_without_failing_that_write(tmp_path, monkeypatch):
    written, write = [], hdf5._Output.write

    def interrupted(self, data):
        os.kill(os.getpid(), signal.SIGINT)
        written.append(write(self, data))
        return written[-1]

    monkeypatch.setattr(hdf5._Output, "write", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background ignores it
    try:
        with pytest.raises(KeyboardInterrupt), create_file(tmp_path / "a.h5") as file:
            file["numbers"] = range(1000)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert 8000 in written and not list(tmp_path.iterdir())
