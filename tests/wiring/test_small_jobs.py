"""What makes thousands of small jobs quick."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from mrin.wiring import workers
from mrin.wiring.workers import ADDRESS, Workers, shell_prefix
from tests.scripts import ai, write_log


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(ADDRESS, "")
    write_log(tmp_path / "Zoë B-1.txt", ai("Coin at 1, 5"))
    yield (pool := Workers(2))
    pool.close()


def shell(line):
    return subprocess.run(["bash", "-c", shell_prefix(conda=False) + line], capture_output=True, text=True, timeout=60)


def working():
    return {each for each in psutil.Process().children() if each.status() != "zombie" and "worker" in each.cmdline()}


def test_the_same_processes_run_job_after_job_each_with_its_own_output_and_status(pool, tmp_path):
    assert not working()
    lines = [
        f"mrin replay 'Zoë B-1.txt' {number}.json" if number % 2 else f"mrin replay no{number}.txt x.json"
        for number in range(20)
    ]
    with ThreadPoolExecutor(4) as threads:
        done = list(threads.map(shell, lines))
    assert len(working()) == 2
    assert [each.returncode for each in done] == [1, 0] * 10
    assert all(
        each.stderr.count("Error: ") == each.stderr.count(f"no{2 * at}.txt") == 1 for at, each in enumerate(done[::2])
    )
    assert len(list(tmp_path.glob("*.json"))) == 10


def test_workers_that_have_left_are_replaced(pool):
    shell("mrin replay 'Zoë B-1.txt' a.json")
    first = working()
    assert not psutil.wait_procs(list(first), timeout=60)[1]
    assert shell("mrin replay 'Zoë B-1.txt' b.json").returncode == 0
    assert working() and working().isdisjoint(first)


@pytest.mark.parametrize("fault", ["no workers", "they fail at once", "one dies in a job"])
def test_without_a_worker_a_job_runs_by_itself(pool, tmp_path, monkeypatch, fault):
    line = shell_prefix(conda=False) + "mrin replay 'Zoë B-1.txt' a.json"
    if fault == "no workers":
        pool.close()
    dies = "import os, socket; kept = socket.socket(fileno=0); kept.accept(); os.kill(os.getpid(), 9)"
    python = workers.program()[0]
    monkeypatch.setattr(workers, "program", lambda: [python, "-c", dies if "dies" in fault else "exit(1)"])
    subprocess.run(["bash", "-c", line], check=True, timeout=60)
    assert (tmp_path / "a.json").exists()


def test_no_other_user_can_send_a_job(pool):
    assert os.stat(os.path.dirname(os.environ[ADDRESS])).st_mode & 0o077 == 0  # noqa: PTH116, PTH120
