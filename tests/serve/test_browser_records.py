"""The records say what the person saw and chose."""

import pytest
from playwright.sync_api import expect

from mrin.levels.level import Object
from mrin.logs.records import Closed, Decided, Kept, Opened, Receipt, Selected, Shown, Start, TurnRecord
from mrin.logs.replay import replay_log
from tests.serve.browsing import GOOMBA, OFFERS, PHONE, STAIR


def explained(seat):
    expect(seat.page.locator("#teacher-turn")).to_be_visible()


@pytest.mark.parametrize("name", ["Keep", "Delete"])
def test_a_double_click_is_one_decision(seat, offers, name):
    seat.button("End turn").dblclick(delay=50)
    seat.select(0)
    seat.button(name).dblclick()
    expect(seat.page.locator("#chosen")).to_contain_text("Stair")
    expect(seat.button(name)).to_be_enabled()
    seat.page.mouse.down(click_count=2)  # a slow one, which only the system can tell
    seat.page.mouse.up(click_count=2)
    assert [each.addition for each in seat.records(Decided)] == [0, 1, 2]
    assert len(seat.records(TurnRecord)) == 1

    seat.button(name).evaluate("button => { button.click(); button.click(); }")  # taps that nothing counts
    for _ in range(3):
        seat.page.keyboard.down("t")  # a key that is held
        seat.saved()
    assert [each.addition for each in seat.records(Decided)] == [0, 1, 2, 3, 4]
    assert len(seat.records(TurnRecord)) == 2


def test_opened_means_in_view_and_names_the_method(sit, offers):
    seat = sit(PHONE).begin()
    seat.end_turn()
    seat.page.evaluate("Element.prototype.scrollIntoView = () => {}; scrollTo(0, 0)")
    seat.keys("n")
    explained(seat)
    expect(seat.page.locator("#teacher-turn")).not_to_be_in_viewport()
    assert (len(seat.records(Selected)), seat.records(Opened)) == (1, [])

    def scroll(to):
        seat.page.evaluate(f"new Promise(done => {{ addEventListener('scroll', () => done()); scrollTo(0, {to}); }})")

    scroll(9999)
    seat.page.locator("#teachers button").nth(1).click()
    seat.press("mrin")
    scroll(0)
    seen = [(each.method, each.rank) if isinstance(each, Opened) else None for each in seat.records(Opened | Closed)]
    assert seen == [("influence", 0), None, ("influence", 1), None, ("mrin", 0), None]
    assert seat.records(Start)[0].format_version == 3


def test_an_explanation_that_has_not_come_is_not_opened(seat, offers):
    seat.end_turn()
    seat.server.stop()
    seat.keys("n")
    expect(seat.page.get_by_text("No explanation yet")).to_be_visible()
    seat.keys("n")
    seat.server.start()
    explained(seat)
    expect(seat.page.get_by_text("No explanation yet")).to_be_hidden()
    assert [each.addition for each in seat.records(Opened)] == [3]


def test_a_drag_from_an_addition_paints_and_opens_nothing(seat, offers):
    seat.end_turn()
    seat.drag((14, 2), (16, 2))
    assert seat.level() == {*OFFERS, Object("Ground", 15, 2), Object("Ground", 16, 2)}
    assert seat.records(Selected | Opened) == []
    seat.drag((14, 2))
    explained(seat)
    assert [each.addition for each in seat.records(Selected | Opened)] == [OFFERS.index(GOOMBA)] * 2


def test_after_finish_looking_is_recorded_and_back_shows_nothing(seat, offers):
    page, address = seat.page, seat.page.url
    page.goto("about:blank")
    page.goto(address)  # so the tab's history has the link twice
    expect(page.locator("#board")).to_be_focused()
    seat.end_turn()
    seat.press("Finish")
    expect(page.locator("#done")).to_be_visible()
    log = seat.log.read_text()
    seat.drag(STAIR[0][1:])
    explained(seat)
    seat.keys("d", "Control+z")
    assert [each.addition for each in seat.records(Opened)] == [3]
    assert seat.log.read_text() == log

    def assert_blank():
        expect(page.locator("#welcome")).to_be_visible()
        expect(page.locator("#name")).to_have_value("")
        assert "Ann" not in page.locator("body").inner_text() and seat.screen() == set()
        assert "session" not in page.url

    page.get_by_role("link", name="Start another").click()
    assert_blank()
    page.go_back()
    page.go_back()
    assert_blank()
    page.go_forward()
    page.go_forward()
    assert_blank()


def test_the_window_follows_the_designer_as_the_page_says(seat, offers):
    seat.drag((30, 8))
    for _ in range(2):
        seat.screen()
        expect(seat.page.locator("#window")).to_have_attribute("data-start", "10")
        seat.end_turn()
        seat.keys("n", "d", "b", "k")  # to put an addition back is not to place it
    assert [each.start for each in seat.records(TurnRecord)] == [10, 10]
    assert [turn.start for turn in replay_log(seat.log).levels[0].turns] == [10, 10]


def test_without_explanations_nothing_speaks_of_them_and_decisions_are_timed(sit, offers):
    seat = sit().begin("nothing")
    said = seat.page.locator("body").inner_text()
    for key in "t", "n", "k":
        seat.keys(key)
        seat.level()
        said += seat.page.locator("body").inner_text()
    assert not [word for word in ("training", "learn", "teach", "expla", "method") if word in said.lower()]
    records = seat.records(Receipt)
    assert list(map(type, records)) == [TurnRecord, Shown, Selected, Kept, Kept, Kept, Selected]
    assert records[1].time < records[2].time < records[3].time


def test_a_study_shows_no_method_and_no_strength(sit, offers):
    seat = sit().begin("random")
    seat.end_turn()
    seat.select(0)
    explained(seat)
    assert not [word for word in ("%", "random", "influence", "mrin") if word in seat.page.inner_text("body")]
    assert [each.method for each in seat.records(Opened)] == ["random"]


def test_without_its_agent_the_page_says_so_and_can_finish(seat, offers, live_run, monkeypatch):
    seat.end_turn()
    seat.server.stop()
    monkeypatch.setattr(live_run, "fingerprint", "retrained")
    monkeypatch.setattr(live_run, "root", seat.log.parent)  # which holds no run
    seat.server.start()
    seat.keys("n")
    expect(seat.page.get_by_text("No explanation: the agent that this session began with")).to_be_visible()
    seat.end_turn()
    expect(seat.banner).to_contain_text("is no longer on the server")
    seat.press("Finish")
    expect(seat.page.get_by_text("This session is finished and saved")).to_be_visible()
    assert seat.edits()[-1] == "study end"
