import pytest

from mrin.finished import FinishedRun
from mrin.report.contents import read_contents
from mrin.report.document import Report


@pytest.fixture(scope="session")
def contents(finished_run):
    return read_contents(FinishedRun.open(finished_run / "results"))


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and fails the test on any console message or any request but for the file itself."""
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(error))

    def opened(contents, checks=(), address=""):
        path.write_text(Report(contents, checks).page(), encoding="utf-8")
        page.goto(path.as_uri() + address)
        return page

    yield opened
    page.close()
    assert set(events) == {path.as_uri()}
