import asyncio
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from threading import Event

import pytest

from mrin.explain.explainer import Explainer
from mrin.finished import FinishedRun
from mrin.layout import Results
from mrin.serve.live import LiveRun
from mrin.serve.server import open_ports, serving


@pytest.fixture(scope="session")
def results(finished_run):
    return Results(finished_run / "results")


@pytest.fixture(scope="session")
def live_run(results):
    return LiveRun(FinishedRun.open(results.root))


@pytest.fixture(scope="session")
def explainer(results):
    """Loaded apart from the server's, as the reference."""
    return Explainer(FinishedRun.open(results.root))


@pytest.fixture
def logs(tmp_path):
    return tmp_path / "sessions"


@pytest.fixture
def serve(live_run, logs):
    """A context in which a server runs in this process, on free loopback ports."""

    @contextmanager
    def start(show="both", port=0):
        server = serving(live_run, open_ports("127.0.0.1", port, 0), logs=logs, show=show)
        started, stop = Future(), Event()

        async def run():
            async with server as addresses:
                started.set_result(addresses)
                await asyncio.to_thread(stop.wait)

        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(asyncio.run, run())
            try:
                yield next(as_completed([started, running])).result()
            finally:
                stop.set()
                running.result()

    return start


@pytest.fixture
def server(serve):
    with serve() as addresses:
        yield addresses
