"""The run that a server was started with, and those that its sessions began with before that."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import chain

from mrin.errors import InputError, user_message
from mrin.finished import FinishedRun
from mrin.serve.holders import Holders
from mrin.serve.live import LiveRun

MAX_OTHER_RUNS = 2  # in memory. Another is read from its files again when it is next needed.

_log = logging.getLogger(__name__)


class LiveRuns:
    def __init__(self, served: LiveRun) -> None:
        self._served = served
        self._others: dict[str, LiveRun] = {}  # only the loader changes it
        self._used: dict[str, float] = {}  # when each was last asked for
        self._loader = ThreadPoolExecutor(1)  # loading takes seconds, which only its own sessions should wait for
        self._warn = cache(_log.warning)  # once for each problem, since the page asks again and again

    async def find(self, fingerprint: str) -> LiveRun:
        """The run with that agent. Do not keep it, so that it can leave memory."""
        if fingerprint == self._served.fingerprint:
            return self._served
        self._used[fingerprint] = time.monotonic()
        if run := self._others.get(fingerprint):
            return run
        return await asyncio.get_running_loop().run_in_executor(
            self._loader, copy_context().run, self._load, fingerprint
        )

    def _load(self, fingerprint: str) -> LiveRun:
        if fingerprint not in self._others:  # another session may have asked first
            run = self._read(fingerprint)
            if len(self._others) >= MAX_OTHER_RUNS:
                del self._others[min(self._others, key=self._used.__getitem__)]
            self._others[fingerprint] = run
        return self._others[fingerprint]

    def _read(self, fingerprint: str) -> LiveRun:
        holders, state = Holders(self._served.root), "is no longer on the server"
        for folder in chain(holders.of(fingerprint), holders.of(None)):
            try:
                run = FinishedRun.open(folder, network=self._served.network)
                if run.agent.fingerprint() == fingerprint:
                    return LiveRun(run)
            except (InputError, OSError) as error:  # the page is told no path
                self._warn("A session’s agent cannot be loaded: %s", user_message(error))
                state = "cannot be loaded"
        raise InputError(f"the agent that this session began with {state}; you can still edit, and press Finish")
