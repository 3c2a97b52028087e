"""Whose an object is, and what becomes of the turns, through undo, redo, files and a return."""

from playwright.sync_api import expect

from mrin.evaluation.conditions.sessions import read_session
from mrin.levels.level import Object
from mrin.logs.folder import find_logs, name_log
from mrin.logs.records import TurnRecord
from tests.serve.browsing import GOOMBA, OFFERS, ROW, STAIR

TILE = Object("Ground", 3, 3)


def outcomes(seat):
    seat.press("Finish")
    seat.saved()
    return {each.object: each for each in read_session(name_log(seat.log)).outcomes}


def test_a_floor_that_is_painted_over_the_deleted_one_is_the_designers(seat, offers):
    seat.end_turn()
    seat.keys("n", "d")
    seat.drag(ROW[0][1:], ROW[-1][1:])
    for _ in range(2):
        assert seat.level() == set(OFFERS)
        expect(seat.rows.locator("small")).to_have_text(["deleted", "", ""])
        seat.server.start()
        seat.page.reload()
    expect(seat.page.locator("#window")).to_have_attribute("data-start", "7")
    seat.select(0)
    seat.press("Put back")
    expect(seat.banner).to_contain_text("something else is in its place")
    seat.press("Delete the undecided")
    assert seat.level() == set(ROW)
    assert [(each.kept, each.false_negatives) for each in outcomes(seat).values()] == [(False, False)] * len(OFFERS)


def test_a_clear_that_is_redone_after_a_turn_is_undone_whole(seat, offers):
    seat.drag((30, 8))
    seat.end_turn()
    seat.press("Clear")
    seat.press("Undo")
    seat.page.evaluate("document.getElementById('stage').scrollLeft = 0")
    seat.drag((1, 1), button="right")  # which erases nothing, and so is no step
    seat.end_turn()
    before = seat.level(), seat.review()
    seat.press("Redo")
    assert seat.level() == set()
    seat.press("Undo")
    assert (seat.level(), seat.review()) == before and before[1][0] == ["Turn 1", "Turn 2"]


def test_redo_brings_back_the_turn_that_an_undone_clear_took(seat, offers):
    seat.drag(TILE[1:])
    seat.press("Clear")
    seat.end_turn()
    seat.keys("n", "k")
    seat.press("Undo")
    seat.press("Undo")
    assert seat.level() == {TILE}
    seat.press("Redo")
    assert (seat.level(), seat.review()[0]) == (set(OFFERS), ["Turn 1"])


def test_decisions_are_undone_across_a_clear_while_the_server_is_away(seat, offers):
    seat.end_turn()
    seat.keys("b", "d")
    seat.press("Clear")
    seat.saved()
    seat.server.stop()
    seat.keys("Control+z", "Control+z")
    expect(seat.rows.locator("small")).to_have_text(["", "", ""])
    seat.server.start()
    assert seat.level() == set(OFFERS) and all(each.kept for each in outcomes(seat).values())


def test_opening_a_saved_state_of_the_level_keeps_its_turns(seat, offers):
    seat.drag(TILE[1:])
    seat.end_turn()
    seat.keys("b", "d")
    before, edits, file = (seat.level(), seat.review()), seat.edits(), seat.save()
    seat.open_file(*file)
    expect(seat.banner).to_contain_text("is this level as it stands")
    assert seat.edits() == edits

    seat.drag((5, 5))
    seat.drag(STAIR[0][1:], button="right")
    later = seat.level()
    seat.open_file(*file)
    assert (seat.level(), seat.review()) == before
    seat.press("Undo")
    assert seat.level() == later
    seat.press("Redo")
    seat.press("Clear")
    seat.open_file(*file)
    assert (seat.level(), seat.review()) == before

    seat.end_turn()
    assert seat.records(TurnRecord)[-1].additions == []  # so the deleted Goomba is not offered again
    assert {placed for placed, each in outcomes(seat).items() if not each.kept} == {GOOMBA}
    expect(seat.page.locator("#waiting")).to_be_hidden()


def test_finishing_another_file_does_not_deny_the_ais_turns(seat, offers):
    seat.end_turn()
    seat.open_file("other.csv", "100,15\nCoin,3,3,1,1\n")
    seat.press("Finish")
    expect(seat.page.locator("#waiting")).to_have_text(
        "The AI has had no turn since this level was last cleared or opened."
    )


def test_someone_who_returns_is_offered_their_open_session(sit, logs):
    seat = sit().begin()
    seat.drag(TILE[1:])
    seat.saved()
    seat.give_name("Bo")
    expect(seat.page.locator("#who")).to_have_text("Bo-1")
    seat.server.start()
    seat.give_name("ann")
    expect(seat.page.locator("#offer")).to_contain_text("Your session Ann-1 is not finished")
    seat.press("Continue it")
    assert seat.level() == {TILE}

    elsewhere = sit()
    elsewhere.give_name("Ann")
    expect(elsewhere.banner).to_contain_text("This name also has an unfinished session")
    seat.press("Finish")
    seat.saved()
    seat.give_name("Ann")
    expect(seat.page.locator("#who")).to_have_text("Ann-3")
    seat.give_name("Bo")
    seat.press("Start a new level")
    expect(seat.page.locator("#who")).to_have_text("Bo-2")
    assert [log.id for log in find_logs(logs)] == ["Ann-1", "Ann-2", "Ann-3", "Bo-1", "Bo-2"]
