"""An explanation on the screen, on small screens too, and what a hand does while the page changes."""

import pytest
from playwright.sync_api import expect

from mrin.levels.level import Object
from mrin.logs.records import Decided, Opened, TurnRecord
from tests.serve.browsing import LANDSCAPE, LAPTOP, OFFERS, TABLET

SURROUNDINGS = """id => {
    const svg = document.getElementById(id), start = svg.firstChild.viewBox.baseVal.x / 16;
    const sprites = [...svg.firstChild.querySelectorAll("use[href^='#sprite']")];
    return sprites.map(use => [use.x.baseVal.value / 16 - start, -1 - use.y.baseVal.value / 16]);
}"""


def teach_by(seat, **changes):
    """Every teacher has these fields, as those of a local agent or of finished levels would."""

    def change(route):
        answers = route.fetch().json()
        route.fulfill(json=[each | {"teachers": [one | changes for one in each["teachers"]]} for each in answers])

    seat.page.route("**/api/explain", change)


@pytest.mark.parametrize("column", [1, 97])
def test_the_teaching_object_stands_beside_the_addition_with_its_surroundings_lined_up(seat, offers, column):
    row = [Object("Ground", column + step, 1) for step in (-1, 0, 1)]
    teach_by(seat, objects=row, object=row[1], width=100)
    seat.end_turn()
    seat.keys("n")
    expect(seat.page.locator("#teacher-turn .selection")).to_be_in_viewport()
    own, theirs = (seat.page.evaluate(SURROUNDINGS, name) for name in ("close-up", "teacher-turn"))
    assert len(theirs) == 3 and [cell for cell in own if cell[1] == 1] == theirs
    assert all(0 <= x < 26 for x, _ in theirs)
    for viewport in LAPTOP, TABLET:
        seat.page.set_viewport_size(viewport)
        for part in "#stage", "#keep", "#teacher-level", "#teachers", "#key":
            expect(seat.page.locator(part)).to_be_in_viewport(ratio=0.99)
        left, right = (seat.page.locator(part).bounding_box() for part in ("#close-up", "#teacher-turn"))
        assert (left["y"], left["width"]) == pytest.approx((right["y"], right["width"]), abs=1)


def test_teachers_from_finished_levels_are_never_called_turns(seat, offers):
    teach_by(seat, cut=True)
    seat.end_turn()
    seat.keys("n")
    expect(seat.page.locator("#turn-caption")).to_contain_text("A stretch")
    assert "turn" not in seat.page.locator("#why").aria_snapshot().lower()


def test_a_phone_on_its_side_has_the_level_the_explanation_and_the_verdict_in_view(sit, offers):
    seat = sit(LANDSCAPE, has_touch=True, is_mobile=True).begin()
    seat.end_turn()
    seat.select(2)
    expect(seat.page.locator("#teacher-turn")).to_be_in_viewport(ratio=0.99)
    for part in "#stage", "#modes", "#commands", "#end", "#keep", "#delete", "#additions [aria-pressed=true]":
        expect(seat.page.locator(part)).to_be_in_viewport(ratio=0.99)
    seat.page.locator("#methods").scroll_into_view_if_needed()
    expect(seat.page.locator("#stage")).to_be_in_viewport(ratio=0.99)
    assert seat.page.evaluate("document.documentElement.scrollWidth <= innerWidth") and seat.records(Opened)


def test_a_stroke_that_begins_in_the_ais_turn_is_held(seat, offers):
    seat.drag((33, 9))  # so that the additions come out of sight, where the page would scroll to
    seat.saved()
    waiting = []
    seat.page.route("**/api/act", lambda route: waiting.append(route), times=1)
    with seat.page.expect_request("**/api/act"):
        seat.keys("t")
    first, second, third = seat.points((2, 8), (3, 8), (4, 8))
    seat.page.mouse.move(**first)
    seat.page.mouse.down()
    seat.page.mouse.move(**second)
    expect(seat.page.locator("#curtain")).to_have_css("opacity", "1")
    waiting[0].continue_()
    expect(seat.page.locator("#curtain")).to_be_hidden()
    seat.page.mouse.move(**third)
    seat.page.mouse.up()
    assert {each for each in seat.level() if each.y == 8} == {Object("Ground", x, 8) for x in (2, 3, 4)}


def test_small_faults_of_the_hand_and_the_screen(sit, offers):
    seat = sit(TABLET).begin()
    seat.drag((5, 9))
    seat.end_turn()
    expect(seat.page.locator("#added")).to_have_text("The AI added 3 things")
    seat.page.locator("#turns").focus()
    seat.keys("n")  # the shortcuts work from the list of turns too
    seat.press("Keep")
    expect(seat.button("Keep")).to_be_enabled()
    seat.page.mouse.down(click_count=3)
    seat.page.mouse.up(click_count=3)
    assert [each.addition for each in seat.records(Decided)] == [0, 1, 2]

    seat.drag((30, 9))
    seat.end_turn()
    seat.press("Clear")
    seat.press("Undo")
    assert seat.level() > set(OFFERS)
    seat.end_turn()
    assert [each.start for each in seat.records(TurnRecord)] == [0, 10, 10]

    seat.server.stop()
    seat.drag((20, 12))
    expect(seat.page.locator("#saved")).to_have_text("Not saved yet")
    banner, status = seat.banner.bounding_box(), seat.page.locator("#saved").bounding_box()
    assert banner["x"] + banner["width"] <= status["x"]
