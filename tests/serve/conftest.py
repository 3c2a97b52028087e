import asyncio
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from threading import Event

import pytest
from msgspec.structs import replace

from mrin.explain.explainer import Explainer
from mrin.finished import FinishedRun
from mrin.layout import Results
from mrin.levels.level import Level, Object
from mrin.levels.structures import group_additions
from mrin.logs.records import Asked, TurnRecord
from mrin.serve.conditions import Allocation
from mrin.serve.live import LiveRun
from mrin.serve.server import open_ports, serving
from tests.serve.browsing import LAPTOP, OFFERS, Seat, Server
from tests.serve.clients import FLOOR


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
    def start(*conditions, port=0, seed=0, logs=logs, learn=False, predict=0, public=False):
        allocation = Allocation(conditions or ("both",), seed, learn, predict)
        ports = open_ports("127.0.0.1", port, 0)._replace(public=public)
        server = serving(live_run, ports, logs=logs, allocation=allocation)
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


@pytest.fixture
def sit(browser, serve, logs):
    """Makes a `Seat` with a browser of its own. An error in any of its tabs fails the test."""
    errors, server = [], Server(serve)
    with ExitStack() as stack:

        def seat(viewport=LAPTOP, **options):
            context = stack.enter_context(browser.new_context(viewport=viewport, **options))
            context.on("weberror", lambda error: errors.append(error.error))
            context.on("dialog", lambda dialog: dialog.accept())
            return Seat(context.new_page(), server, logs)

        stack.callback(server.stop)
        yield seat
    assert not errors


@pytest.fixture
def seat(sit):
    return sit().begin()


@pytest.fixture
def offers(live_run, monkeypatch):
    """The agent adds `OFFERS` to its window, so that a test knows where they are. They borrow real teachers.

    Under --predict, the real turn is always the third candidate.
    """

    async def turn(number, level, start, *, never, real=live_run.turn, **options):
        best = (await real(number, Level(FLOOR), 0, never=(), **options)).additions[0]
        moved = [each.shifted(start) for each in OFFERS]
        legal = [each for each in moved if each not in never and level.fits(each)]
        return TurnRecord(number, start, [replace(best, object=each) for each in legal], group_additions(legal))

    async def question(turn, level, **_):
        wrong = [[Object("Coin", turn.start + 3 * at, 10)] for at in range(3)]
        return Asked(turn.number, turn.start, [*wrong[:2], [each.object for each in turn.additions], wrong[2]], 2)

    monkeypatch.setattr(live_run, "turn", turn)
    monkeypatch.setattr(live_run, "question", question)
