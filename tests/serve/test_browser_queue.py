"""Every action arrives once and in order, whatever befalls the server, the line or the tab."""

import os
from itertools import groupby, pairwise
from random import Random

import pytest
from playwright.sync_api import expect

from mrin.levels.level import Object
from mrin.logs.events import iter_events
from mrin.logs.folder import find_logs
from mrin.logs.records import Decided, Opened, Receipt, TurnRecord
from mrin.logs.replay import replay_log
from tests.serve.browsing import GOOMBA, OFFERS, ROW, STAIR

TILE = Object("Ground", 3, 3)


def reload_before_it_is_sent(seat):
    """The server is back, but the page that holds the actions never gets through to it."""
    seat.page.route("**/api/act", lambda route: route.abort())
    seat.server.start()
    address = seat.page.url
    seat.page.goto("about:blank")
    seat.page.unroute("**/api/act")
    seat.page.goto(address)


def test_put_back_outlives_a_reload(seat, offers):
    seat.end_turn()
    seat.keys("b", "d", "b")
    assert GOOMBA not in seat.level()
    seat.server.stop()
    seat.press("Put back")
    expect(seat.page.locator("#saved")).to_have_text("Not saved yet")
    assert GOOMBA in seat.screen()
    reload_before_it_is_sent(seat)
    assert seat.level() == set(OFFERS)
    expect(seat.rows.last).to_contain_text("kept")


def test_decisions_clear_and_painting_keep_their_order(seat, offers):
    seat.end_turn()
    seat.server.stop()
    seat.drag(TILE[1:])
    seat.select(2)
    seat.press("Keep")
    seat.select(2)
    seat.press("Delete")
    seat.press("Clear")
    seat.drag((5, 5))
    seat.server.start()
    assert seat.level() == {Object("Ground", 5, 5)}
    assert seat.edits()[-4:] == [f"added {TILE}", f"remove {GOOMBA}", "grid cleared", "added Ground at 5, 5"]
    assert [type(each).__name__ for each in seat.records(Decided)] == ["Kept", "Deleted"]
    [level] = replay_log(seat.log).levels
    assert level.kept(level.turns[0]) == {*ROW, *STAIR}


def test_a_batch_whose_reply_is_lost_is_logged_once(seat):
    seat.server.stop()
    seat.drag(TILE[1:])
    seat.drag(TILE[1:], button="right")
    seat.server.start()
    seat.lose_next_reply()
    assert seat.edits() == [f"added {TILE}", f"remove {TILE}"]
    seat.lose_next_reply()
    seat.end_turn()
    assert len(seat.records(TurnRecord)) == 1


def test_a_start_whose_reply_is_lost_makes_one_session(sit, logs):
    seat = sit()
    seat.lose_next_reply("begin")
    seat.begin()
    assert [log.id for log in find_logs(logs)] == ["Ann-1"]


def test_the_board_looks_locked_until_the_turn_comes(seat, offers):
    seat.server.stop()
    seat.press("End turn")
    expect(seat.page.get_by_text("The AI’s turn…")).to_be_visible()
    expect(seat.button("Clear")).to_be_disabled()
    seat.drag(TILE[1:])
    seat.keys("ArrowUp", "Enter", "t")
    assert seat.screen() == set()
    reload_before_it_is_sent(seat)
    assert seat.level() == set(OFFERS)
    expect(seat.page.locator("#curtain")).to_be_hidden()
    assert len(seat.records(TurnRecord)) == 1


@pytest.mark.parametrize("by_link", [True, False])
def test_a_closed_tab_asks_and_its_edits_survive(seat, by_link):
    seat.server.stop()
    seat.drag(TILE[1:])
    address, context = seat.page.url, seat.page.context
    with seat.page.expect_event("close"), context.expect_event("dialog") as asked:
        seat.page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    seat.server.start()
    seat.page = context.new_page()
    if not by_link:  # the next participant's first page hands them over
        with seat.page.expect_response("**/api/act"):
            seat.page.goto(seat.server.addresses.page)
        assert f"Added {TILE}" in seat.log.read_text()
    seat.page.goto(address)
    assert seat.level() == {TILE}
    assert seat.edits() == [f"added {TILE}"]
    assert seat.page.evaluate("Object.keys(localStorage)") == ["mrin-sessions"]


def test_two_tabs_of_one_session_lose_nothing(seat):
    first, second = seat.page, seat.page.context.new_page()
    second.goto(first.url)
    expect(second.locator("#saved")).to_have_text("Saved")
    seat.server.stop()
    for seat.page, cell in (second, (4, 4)), (first, (5, 5)):
        seat.drag(cell)
    seat.server.start()
    expect(second.locator("#saved")).to_have_text("Saved")
    assert sorted(seat.edits()) == ["added Ground at 4, 4", "added Ground at 5, 5"]
    first.evaluate("dispatchEvent(new Event('focus'))")
    expect(first.locator("#level > svg > use[href^='#sprite']")).to_have_count(2)


def test_a_server_on_the_wrong_folder_costs_nothing(seat, tmp_path):
    seat.server.start(logs=tmp_path / "other")
    seat.drag(TILE[1:])
    expect(seat.banner).to_contain_text("no session with that link")
    expect(seat.page.locator("#curtain")).to_contain_text("locked")
    expect(seat.page.locator("#saved")).to_have_text("Not saved yet")
    seat.server.start()
    assert seat.level() == {TILE}


def test_a_browser_that_forbids_storage_still_holds_edits(sit):
    seat = sit()
    seat.page.add_init_script("""for (const name of ["localStorage", "sessionStorage"])
        Object.defineProperty(window, name, { get() { throw new DOMException("denied") } })""")
    seat.begin().server.stop()
    seat.drag(TILE[1:])
    seat.server.start()
    assert seat.level() == {TILE}


def test_times_rise_through_a_restart(seat, offers):
    seat.end_turn()
    seat.page.wait_for_timeout(500)  # so the log's last line is well behind the clock
    for row in 0, 1:
        seat.select(row)
        expect(seat.page.locator("#teacher-turn")).to_be_visible()
        seat.saved()
        seat.server.start()
    times = [each.time for each in seat.records(Receipt)]
    assert len(seat.records(Opened)) == 2
    assert times == sorted(set(times))


@pytest.mark.parametrize("seed", range(int(os.environ.get("MRIN_EDITOR_SEEDS", 2))))
def test_the_log_equals_the_screen_whatever_happens(seat, seed):
    """Also, the log's lines are just the changes that the screen went through, so none was lost or repeated."""
    rng, page, server = Random(seed), seat.page, seat.server
    screens, turns = [set()], []

    def cells():
        first = -int((seat.points((0, 0))[0]["x"] - 50) // (page.locator("#level").bounding_box()["width"] / 100.5))
        return [(max(first, 0) + rng.randrange(12), rng.randrange(4)) for _ in range(rng.randint(1, 2))]

    def settle():
        if not server.running:
            server.start()
        return seat.level()

    def turn():
        seat.keys("t")
        turns.append(len(turns) + 1)
        rng.choice([settle, reload])()
        assert screens[-1] < seat.level()

    def reload():
        if not server.running:
            server.start()
        page.reload()
        expect(page.locator("#who")).to_have_text("Ann-1")

    def note():
        if (screen := seat.screen()) != screens[-1]:
            screens.append(screen)
        return screen, seat.review()[0]

    def there_and_back(there, back):
        """An undo and its redo, or the reverse, leave the level and its turns as they were."""
        before = note()
        if seat.button(there).is_enabled():
            seat.press(there)
            note()
            seat.press(back)
            assert note() == before

    def redo_after_a_turn():
        for step in rng.choice(edits), lambda: seat.keys("Control+z"), turn:
            step()
            note()
        there_and_back("Redo", "Undo")

    edits = [lambda: seat.press("Clear"), lambda: seat.press("Clear"), lambda: seat.drag(*cells())]
    changes = {
        lambda: there_and_back("Undo", "Redo"): 3,
        lambda: there_and_back("Redo", "Undo"): 3,
        redo_after_a_turn: 1,
        lambda: seat.drag(*cells()): 6,
        lambda: seat.drag(*cells(), button="right"): 3,
        lambda: seat.keys(*rng.choice([".", ",", "........"])): 2,
        lambda: seat.keys(rng.choice("nb"), rng.choice("kd")): 6,
        lambda: seat.keys("Control+z"): 4,
        lambda: seat.keys("Control+y"): 2,
        lambda: seat.press("Clear"): 1,
        turn: 3,
    }
    mishaps = {server.stop: 3, server.start: 2, seat.lose_next_reply: 3, reload: 2, settle: 1}
    weights = changes | mishaps
    for step in [
        seat.lose_next_reply,
        turn,
        redo_after_a_turn,
        *rng.choices([*weights], [*weights.values()], k=45),
        settle,
    ]:
        step()
        if (screen := seat.screen()) != screens[-1]:
            assert step in changes
            screens.append(screen)

    # The log passes through every screen in turn, by the fewest edits. Only a swap of two levels may take more,
    # since it removes the objects that they share and adds them again.
    level, warnings, swapping = set(), [], False
    actions = (list(lines) for _, lines in groupby(list(iter_events(seat.log, warnings))[2:], lambda each: each.time))
    for before, after in pairwise(screens):
        edits, swapping = 0, swapping and not before
        while level != after:
            for event in next(actions):
                if event.kind.value == "grid cleared":
                    level, swapping = set(), True
                elif event.object:
                    assert (event.object in level) == (event.kind.value == "remove")
                    level, edits = level ^ {event.object}, edits + 1
        assert swapping or edits == len(before ^ after)
    rest = [event for lines in actions for event in lines if event.object or event.kind.value == "grid cleared"]
    assert not warnings and (not rest or not rest[0].object)
    receipts = seat.records(Receipt)
    assert [each.number for each in receipts if isinstance(each, TurnRecord)] == turns
    assert all(earlier.time < later.time for earlier, later in pairwise(receipts))
    for sender in {each.sender for each in receipts}:
        serials = [each.serial for each in receipts if each.sender == sender]
        assert serials == list(range(1, len(serials) + 1))
