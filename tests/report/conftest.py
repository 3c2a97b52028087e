import pytest

from mrin.finished import FinishedRun
from mrin.report.contents import read_contents
from mrin.report.document import Report


@pytest.fixture(scope="session")
def contents(finished_run):
    return read_contents(FinishedRun.open(finished_run / "results"))


@pytest.fixture(scope="module")
def tab(browser):
    """One page for a whole module, as a new one costs a process, and its requests, messages and errors."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))
    return page, events


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a report, and fails the test on any console message or any request but for the file itself."""
    (page, events), path = tab, tmp_path / "report.html"
    events.clear()

    def opened(contents, checks=(), address="", others=()):
        path.write_text(Report(contents, checks, others=others).page(), encoding="utf-8")
        page.goto(path.as_uri() + address)
        return page

    yield opened
    page.goto("about:blank")
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(media="null")
    assert set(events) == {path.as_uri()}
