"""What a study needs of the page: true times, a closed door, and the question of --predict."""

import time

import pytest
from playwright.sync_api import expect

from mrin.evaluation.conditions.sessions import read_session
from mrin.logs.folder import name_log
from mrin.logs.records import Asked, Kept, Shown, TurnRecord
from tests.serve.browsing import LAPTOP, PHONE

KEEP_LATER = """seconds => {
    window.later = seconds * 1000;
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "k", bubbles: true }));
    return Date.now() / 1000;
}"""


def test_a_decision_keeps_its_time_however_long_its_request_waits(sit, offers, monkeypatch):
    """A server that is starting has its port open, and so holds a request without refusing it."""
    seat, real, late = sit(), time.time, [0]
    seat.page.add_init_script("{ const now = Date.now; Date.now = () => now() - 3_600_000 + (window.later ?? 0); }")
    monkeypatch.setattr(time, "time", lambda: real() + late[0])
    seat.begin().end_turn()
    seat.keys("n")
    seat.saved()
    held, made = [], []
    seat.page.route("**/api/act", lambda route: held.append(route), times=1)
    with seat.page.expect_request("**/api/act"):
        for _ in range(3):
            late[0] += 26
            made.append(seat.page.evaluate(KEEP_LATER, late[0]))
    expect(seat.rows.locator("small")).to_have_text(["kept"] * 3)
    held[0].continue_()
    times = [each.time for each in seat.records(Kept) if each.addition in (0, 3, 5)]
    assert [each - times[0] for each in times] == pytest.approx([each - made[0] for each in made], abs=0.5)


def test_on_a_network_only_the_printed_link_begins_a_session(sit, logs):
    seat = sit().begin(public=True)
    link, own = seat.server.addresses.page, seat.page.url
    seat.server.start(public=True)
    assert seat.server.addresses.page == link  # so the links that were sent out still work
    stranger = sit()
    for address in link.partition("?")[0], link + "0":
        stranger.page.goto(address)
        expect(stranger.page.get_by_text("open the whole link that you were sent")).to_be_visible()
        expect(stranger.page.locator("#name")).to_be_hidden()
    stranger.page.goto(own.replace(link, link.partition("?")[0]))  # a session's link from before there were invitations
    expect(stranger.page.locator("#who")).to_have_text("Ann-1")

    seat.press("Finish")
    seat.page.get_by_role("link", name="Start another").click()
    seat.page.locator("#name").fill("Bo")
    seat.press("Start")
    expect(seat.page.locator("#who")).to_have_text("Bo-1")


def test_a_question_comes_before_the_turn_and_outlives_a_reload(sit, offers):
    seat = sit().begin("nothing", predict=1)
    page, dialog = seat.page, seat.page.get_by_role("dialog")
    seat.end_turn()
    for column, pick in (30, "Turn C"), (28, "Turn A"):
        page.evaluate("document.getElementById('stage').scrollLeft = 0")
        seat.drag((column, 12))
        before = seat.level()
        seat.end_turn()
        expect(dialog).to_be_visible()
        seat.keys("Enter", "Space", "Escape", "Escape", "Control+z", "t")
        seat.server.start()
        page.reload()
        for viewport in PHONE, LAPTOP:
            page.set_viewport_size(viewport)
            expect(dialog).to_be_in_viewport(ratio=0.99)
        expect(page.locator("#predict")).to_be_in_viewport(ratio=0.99)
        assert seat.level() == before and page.locator("#predict").is_disabled()
        dialog.get_by_text(pick).click()
        seat.lose_next_reply()
        seat.press("Confirm, and see its turn")
        expect(dialog).to_be_hidden()
        question = seat.records(Asked)[-1]
        assert seat.level() == before | set(question.candidates[question.answer])
    kinds = [type(each) for each in seat.records(Asked | TurnRecord)]
    assert kinds == [TurnRecord, Asked, TurnRecord, Asked, TurnRecord]
    assert seat.records(Shown)[-1].turn == 3 and read_session(name_log(seat.log)).predictions == [True, False]
