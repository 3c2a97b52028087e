"""Keys do what the screen suggests, and the list of additions uses the room that there is."""

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from mrin.levels.level import Object
from mrin.levels.structures import group_additions
from mrin.logs.records import TurnRecord
from tests.serve.browsing import GOOMBA, OFFERS, ROW, STAIR

TILE = Object("Ground", 3, 3)


def test_del_takes_the_selected_addition_until_the_keys_move_the_cursor(seat, offers):
    seat.drag(TILE[1:])
    seat.end_turn()
    seat.keys("n", "Delete")  # the pointer still rests on the designer's tile
    assert seat.level() == {TILE, *STAIR, GOOMBA}
    seat.select(2)
    seat.keys("Backspace")  # with the focus in the list
    seat.page.mouse.move(**seat.points(TILE[1:])[0])
    seat.keys("Delete", "Delete")  # the second finds its addition gone
    assert seat.level() == {TILE}
    seat.keys("ArrowUp", "ArrowDown", "Delete")
    assert seat.level() == set()


def test_one_enter_too_many_paints_nothing(sit, offers):
    seat = sit()
    seat.server.start()
    seat.page.goto(seat.server.addresses.page)
    seat.page.locator("#name").fill("Ann")
    seat.keys("Enter")
    expect(seat.page.locator("#board")).to_be_focused()
    seat.keys("Enter")
    assert seat.level() == set()
    seat.drag(TILE[1:])
    own = {TILE}
    for name, level in ("Undo", set()), ("Redo", own), ("End turn", {TILE, *OFFERS}), ("Delete the undecided", own):
        seat.button(name).focus()
        seat.keys("Enter")
        expect(seat.page.locator("#board")).to_be_focused()
        seat.saved()
        seat.keys("Enter", "Space", "Delete")
        assert seat.level() == level
    seat.keys("ArrowUp", "Enter")
    assert len(seat.level()) == 2


def test_home_end_and_the_page_keys_move_along_the_level_and_within_a_list(seat):
    def column_after(key):
        seat.keys(key)
        expect(seat.page.locator("#cursor .cursor")).to_be_in_viewport()
        return int(seat.page.inner_text("#hint").split(" at ")[1].split(",")[0])

    page = column_after("PageDown")
    assert 25 < page < 40 and seat.page.evaluate("document.getElementById('stage').scrollLeft") > 500
    assert [column_after(key) for key in ("End", "PageDown", "Home", "PageUp")] == [99, 99, 0, 0]
    seat.keys("Shift+End")
    assert len(seat.level()) == 100
    seat.keys("Shift+Tab", "End")
    expect(seat.page.locator("#palette button").last).to_be_focused()
    seat.keys("Home")
    expect(seat.page.locator("#palette button").first).to_be_focused()


@pytest.mark.parametrize("condition", ["both", "random"])
def test_nine_things_and_an_explanation_fit_1280_by_800(sit, offers, live_run, monkeypatch, condition):
    pipe = [Object("PipeBody", 30, 2), Object("PipeBody", 30, 3), Object("Pipe", 30, 4)]
    things = [*pipe, *ROW, *(Object("Coin", 2 * at, 6) for at in range(7))]

    async def turn(*arguments, real=live_run.turn, **options):
        made = await real(*arguments, **options)
        groups = group_additions(things, {("PipeBody", "Pipe")})
        return TurnRecord(made.number, 0, [replace(made.additions[0], object=each) for each in things], groups)

    monkeypatch.setattr(live_run, "turn", turn)
    seat = sit({"width": 1280, "height": 800}).begin(condition)
    seat.end_turn()
    seat.keys("n")
    expect(seat.page.locator("#teacher-level")).to_be_in_viewport(ratio=0.99)
    expect(seat.rows).to_have_count(9)
    for part in *seat.rows.all(), seat.page.locator("#panel"):
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(seat.page.locator("#chosen")).to_have_text("Pipe + 2 × PipeBody at 30, 2")
    seat.keys("d")
    assert seat.level() == set(things) - set(pipe)

    seat.page.set_viewport_size({"width": 1280, "height": 640})  # where the list gives way, and scrolls
    seat.keys("b", "b")
    for part in seat.rows.last, seat.page.locator("#panel"):
        expect(part).to_be_in_viewport(ratio=0.98)  # a list scrolls by whole pixels
