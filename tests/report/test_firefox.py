"""The report's addresses and its printing, in real Firefox."""

import pytest
from marionette_driver import Wait
from msgspec import structs

from mrin.report.document import Report
from mrin.report.excerpt import excerpt_of
from tests.firefox import PATIENCE
from tests.report.made_up import as_local, changed, with_results, with_runs
from tests.report.printing import headings_broken_in, pdf_text, squeezed
from tests.report.test_address import RUNS, VIEW

AT_THE_TOP = "Math.abs(document.getElementById('{}').getBoundingClientRect().top) < 30"


@pytest.fixture(scope="module")
def address(contents, tmp_path_factory):
    first, *logs = contents.studies["tiny"].intake
    wordy = structs.replace(first, log="long" * 8, left_out="2 turns on a loaded level; " * 3, warnings="a" * 90)
    path, main = (
        tmp_path_factory.mktemp("report") / "report.html",
        with_results(changed(contents, intake=[wordy, *logs])),
    )
    report = Report(with_runs(main, RUNS), others=[excerpt_of(as_local(main, "short"), [])])
    path.write_text(report.page(), encoding="utf-8")
    return path.as_uri()


def test_every_view_survives_back_a_reload_and_a_link(firefox, address):
    def view():
        return firefox.get_url(), firefox.evaluate(f"({VIEW})()")

    def settle_on(expected):
        Wait(firefox, PATIENCE).until(lambda _: view() == expected)

    firefox.navigate(address)
    seen = [view()]
    controls = "#next", "[data-explore=short]", "button[value=mrin]", "button[value=errors]", "[name=of] [value=main]"
    for control in controls:
        firefox.find(control).click()
        seen.append(view())
        assert seen[-1][1] != seen[-2][1]
    firefox.refresh()
    settle_on(seen[-1])
    for earlier in reversed(seen[:-1]):
        firefox.evaluate("history.back()")
        settle_on(earlier)
    firefox.navigate("about:blank")
    firefox.navigate(seen[-2][0])
    settle_on(seen[-2])
    assert firefox.wait_for(AT_THE_TOP.format("explorer"))
    firefox.find("nav a:nth-last-child(2)").click()
    assert firefox.wait_for(AT_THE_TOP.format("training"))
    assert view()[1] == seen[-2][1]


def test_printing_has_every_section_and_whole_headings(firefox, address):
    firefox.navigate("about:blank")
    firefox.navigate(f"{address}#view=errors&of=short")
    wanted = firefox.evaluate("[...document.querySelectorAll('h2, #verdict, summary')].map((each) => each.textContent)")
    headings = firefox.evaluate("[...document.querySelectorAll('thead th')].map((each) => each.textContent)")
    printed = pdf_text(firefox.pdf())
    assert [text for text in wanted if squeezed(text) not in squeezed(printed)] == []
    assert "False negatives" in printed  # which is folded away on the screen
    assert "highest overlap" not in printed
    assert headings_broken_in(printed, headings) == []
