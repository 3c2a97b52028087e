"""Processes that run one small job after another, since starting mrin takes longer than a replay does.

A rule's shell hands its job to them through client.py, and cli/worker.py is their side.
"""

import os
import select
import shlex
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from mrin.paths import PACKAGE

ADDRESS = "MRIN_WORKERS"  # in the jobs' environment
_SMALL_JOBS = ("replay", "explain-instance")
_MOST = 8  # Snakemake cannot start jobs quickly enough for more
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def program(python: str = sys.executable) -> list[str]:
    """The command line of this very copy of the package."""
    return [python, "-P", str(PACKAGE / "__main__.py")]


def shell_prefix(*, conda: bool) -> str:
    """Make `mrin` in a rule's shell that `program`."""
    python = "python" if conda else sys.executable
    client = shlex.join([python, "-IS", str(Path(__file__).with_name("client.py")), *program(python)])
    choice = f'case $1 in {"|".join(_SMALL_JOBS)}) {client} "$@";; *) {shlex.join(program(python))} "$@";; esac'
    return f"set -euo pipefail; mrin() {{ {choice}; }}; "


class Workers:
    """They start when a job is waiting, and leave when none has come for a while."""

    def __init__(self, count: int) -> None:
        self._folder = TemporaryDirectory(prefix="mrin-")  # which no other user may enter
        self._listener = socket.socket(socket.AF_UNIX)
        self._running: list[subprocess.Popen] = []
        self._closed = False
        with suppress(OSError):  # then each job gets a process of its own
            self._listener.bind(address := f"{self._folder.name}/workers")
            self._listener.listen(socket.SOMAXCONN)
            os.environ[ADDRESS] = address
            threading.Thread(target=self._supply, args=[min(count, _MOST)], daemon=True).start()

    def close(self) -> None:
        self._closed = True
        os.environ.pop(ADDRESS, None)
        for worker in self._running:
            worker.terminate()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # which wakes the thread
        self._folder.cleanup()

    def _supply(self, count: int) -> None:
        """If none of them works, the listener closes, and each job shows why by itself."""
        statuses = [0]
        with self._listener:
            while 0 in statuses and select.select([self._listener], [], []) and not self._closed:
                self._running = [self._start() for _ in range(count)]
                statuses = [worker.wait() for worker in self._running]

    def _start(self) -> subprocess.Popen:
        quiet, environment = subprocess.DEVNULL, os.environ | _ONE_THREAD
        command = [*program(), "worker"]
        return subprocess.Popen(command, stdin=self._listener.fileno(), stdout=quiet, stderr=quiet, env=environment)
