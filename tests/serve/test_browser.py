"""The editor as designers use it."""

import pytest
from playwright.sync_api import expect

from mrin.evaluation.conditions.sessions import read_session
from mrin.layout import Results
from mrin.levels.files import read_level
from mrin.levels.level import Object
from mrin.logs.folder import name_log
from mrin.logs.records import Decided, Selected
from mrin.logs.replay import replay_log
from mrin.logs.study import read_study
from tests.running import mrin
from tests.serve.browsing import GOOMBA, LAPTOP, OFFERS, PHONE, ROW, STAIR, TABLET
from tests.serve.clients import FLOOR, editor_turn


def ground(*cells):
    return {Object("Ground", *cell) for cell in cells}


def test_a_session_from_the_first_stroke_to_the_workflow(seat, tmp_path):
    page = seat.page
    expect(page.get_by_text("trained on simulated data")).to_be_visible()
    expect(page.locator("#palette button")).to_have_count(34)
    seat.drag((0, 0), (12, 0), (12, 1), (0, 1))
    seat.drag((12, 0), (12, 1), button="right")
    seat.press("Pipe")
    seat.drag((5, 1), (5, 3))  # only the middle one of these has room
    drawn = {*FLOOR, Object("Pipe", 5, 2)}
    assert seat.level() == drawn

    seat.press("End turn")
    seat.select(0)
    for method in "mrin", "influence":
        seat.press(method)
        expect(page.locator("#teacher-level use[href^='#sprite']").first).to_be_visible()
        expect(page.locator("#level-caption")).to_contain_text("tiny")
    teacher = page.locator("#turn-caption").inner_text()
    seat.press("Delete")
    left = seat.level()
    additions = replay_log(seat.log).levels[0].turns[0].additions
    assert drawn <= left <= drawn | set(additions[1:])

    page.reload()
    page.locator("#additions [data-fate=deleted]").click()
    expect(page.locator("#turn-caption")).to_have_text(teacher)
    assert seat.level() == left
    seat.press("Finish")
    expect(page.locator("#done")).to_be_visible()

    (tmp_path / "config.yaml").write_text("studies: [{name: live, logs: sessions, test: 0}]")
    mrin(tmp_path, "run", "tensors")
    study = read_study(Results(tmp_path / "results").study("live"))
    [instance] = study.instances
    assert (set(study.state_objects(instance)), instance.additions) == (drawn, additions)
    assert instance.kept == [each in left for each in additions]
    assert (study.intake[0].status, study.intake[0].warnings) == ("closed", "")


def test_the_page_follows_the_editor(sit):
    seat = sit()
    seat.server.start()
    seat.page.goto(seat.server.addresses.follow)
    expect(seat.page.get_by_text("End a turn in the editor")).to_be_visible()
    additions = editor_turn(seat.server.addresses.editor_port, FLOOR, 0)
    expect(seat.rows.first).to_be_visible()
    assert seat.screen() == {*FLOOR, *additions}
    seat.select(0)
    seat.drag(additions[0][1:])
    expect(seat.page.locator("#teacher-level")).to_be_visible()
    expect(seat.button("Delete")).to_be_hidden()
    seat.keys("d", "t")
    assert seat.screen() == {*FLOOR, *additions}


def test_the_level_the_explanation_and_the_verdict_are_in_view_together(seat, offers):
    seat.end_turn()
    for viewport in LAPTOP, TABLET, PHONE:
        seat.page.set_viewport_size(viewport)
        seat.keys("n")
        for part in "#keep", "#delete", "#close-up", "#teacher-turn", "#level .selection":
            expect(seat.page.locator(part)).to_be_in_viewport(ratio=0.5 if "selection" in part else 0.99)
        assert seat.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        for part in ("#stage", "#end", "#shortcuts", "#saved") if viewport != PHONE else ():
            expect(seat.page.locator(part)).to_be_in_viewport(ratio=0.99)
        own, teacher = (seat.page.locator(part).bounding_box() for part in ("#close-up", "#teacher-turn"))
        assert own["y"] == teacher["y"] and own["height"] == pytest.approx(teacher["height"], abs=2)


def test_a_row_or_a_stair_is_decided_as_one(seat, offers):
    seat.end_turn()
    expect(seat.rows).to_have_text(["3 × Ground at 25, 1", "2 × Stair at 8, 4", "Goomba at 14, 2"])
    seat.drag(ROW[1][1:])
    seat.press("Delete")
    assert seat.level() == {*STAIR, GOOMBA}
    seat.drag(STAIR[0][1:], button="right")  # the eraser still takes a single one
    seat.press("Keep")
    expect(seat.rows.locator("small")).to_have_text(["deleted", "1 kept", ""])
    seat.press("Delete the undecided")
    assert seat.level() == {STAIR[1]}
    decided = [(type(each).__name__, each.addition, each.by) for each in seat.records(Decided)]
    assert decided[2:] == [
        ("Deleted", 2, "button"),
        ("Deleted", 3, "erase"),
        ("Kept", 4, "button"),
        ("Deleted", 5, "rest"),
    ]


def test_undo_and_redo_take_whole_steps_through_a_reload(seat, offers):
    expect(seat.button("Undo")).to_be_disabled()
    steps = [
        lambda: seat.drag((0, 0), (5, 0)),
        lambda: seat.drag((2, 0), (3, 0), button="right"),
        lambda: seat.keys("n", "d"),
        lambda: seat.drag((8, 4), (8, 0), (4, 0), button="right"),  # the AI's and one's own
        lambda: seat.press("Clear"),
        lambda: seat.drag((1, 1)),
    ]
    seat.end_turn()
    levels = [seat.level()]
    for step in steps:
        step()
        levels.append(seat.level())
    assert len(set(map(frozenset, levels))) == len(levels)
    seat.page.reload()
    for expected in reversed(levels[:-1]):
        seat.press("Undo")
        assert seat.level() == expected
    expect(seat.button("Undo")).to_be_disabled()
    for expected in levels[1:4]:
        seat.keys("Control+Shift+Z")
        assert seat.level() == expected
    seat.drag((2, 2))
    expect(seat.button("Redo")).to_be_disabled()


def test_an_undone_clear_never_happened_unless_the_ai_has_had_a_turn_since(seat, offers, tmp_path):
    seat.end_turn()
    seat.keys("n", "k", "d")
    level, edits = seat.level(), seat.edits()
    (tmp_path / "other.csv").write_text("100,15\nCoin,3,3,1,1\n")
    seat.press("Clear")
    seat.drag((1, 1))
    seat.page.locator("#file").set_input_files(tmp_path / "other.csv")
    expect(seat.page.locator("#level > svg > use[x='48']")).to_be_attached()
    seat.saved()
    seat.server.start()
    seat.page.reload()
    for _ in range(3):
        seat.press("Undo")
    assert (seat.level(), seat.edits()) == (level, edits)
    expect(seat.page.locator("#additions small")).to_have_text(["kept", "deleted", ""])
    seat.select(2)
    expect(seat.page.locator("#teacher-turn")).to_be_visible()
    seat.end_turn()
    assert seat.level() == level  # what was deleted is not offered again

    seat.press("Clear")
    seat.end_turn()
    seat.press("Undo")
    assert seat.level() == level
    assert [[turn.number for turn in each.turns] for each in replay_log(seat.log).levels] == [[1, 2], [3]]


def test_an_undone_decision_is_open_again(seat, offers):
    seat.end_turn()
    seat.keys("n", "k", "d", "Control+z", "Control+z")
    assert seat.level() == set(OFFERS)
    expect(seat.page.locator("#chosen")).to_have_text("3 × Ground at 25, 1")
    seat.page.reload()
    expect(seat.rows.locator("small")).to_have_text(["", "", ""])
    assert {(type(each).__name__, each.by) for each in seat.records(Decided)[5:]} == {("Undecided", "undo")}
    seat.press("Finish")
    seat.saved()
    outcomes = read_session(name_log(seat.log)).outcomes
    assert [(each.kept, each.false_negatives) for each in outcomes] == [(True, False)] * len(OFFERS)


def test_a_stroke_paints_only_where_it_is_seen(seat):
    seat.drag((30, 5), (31, 5), (45, 5), (31, 9), (30, 9))  # out over the panel, and back
    assert seat.level() == ground((30, 5), (31, 5), (31, 9), (30, 9))
    seat.page.mouse.move(**seat.points((3, 3))[0])
    seat.page.mouse.down()
    expect(seat.page.locator("#saved")).to_have_text("Saving…")
    seat.end_turn()
    assert seat.edits()[4:6] == ["added Ground at 3, 3", "ended turn"]


def test_two_fingers_scroll_and_one_paints(sit):
    seat = sit(TABLET, has_touch=True).begin()
    screen = seat.page.context.new_cdp_session(seat.page)

    def touch(kind, points):
        fingers = [point | {"id": number} for number, point in enumerate(points)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    places = [seat.points((x, 5), (x + 4, 8)) for x in (20, 19, 15, 10)]
    touch("touchStart", places[0][:1])
    touch("touchMove", places[1][:1])  # the second finger is never quite as quick
    touch("touchStart", places[1])
    for place in places[2:]:
        touch("touchMove", place)
    touch("touchEnd", [])
    assert seat.edits() == [] and seat.level() == set()
    assert seat.points((19, 5))[0]["x"] == pytest.approx(places[3][0]["x"], abs=4)

    for kind, cell in ("touchStart", (20, 0)), ("touchMove", (21, 0)), ("touchMove", (23, 0)):
        touch(kind, seat.points(cell))
        seat.screen()  # the page redraws under the finger
    touch("touchEnd", [])
    assert seat.level() == ground((20, 0), (21, 0), (22, 0), (23, 0))


def test_the_keyboard_alone_builds_and_decides(seat, offers):
    page = seat.page
    page.locator("#modes button").first.focus()
    seat.keys("Tab", "ArrowRight", "Enter", "Tab")  # the palette is one stop
    expect(page.locator("#board")).to_be_focused()
    expect(page.locator("#cursor .cursor")).to_be_in_viewport()
    expect(page.locator("#hint")).to_have_text("Paint Stair at 0, 0")
    seat.keys(",", "ArrowUp", "Enter", "Shift+ArrowRight", "Shift+ArrowRight", "ArrowLeft", "Delete")
    assert seat.level() == ground((0, 1), (2, 1))
    seat.keys("e", "ArrowLeft", "Space")
    seat.keys("Tab", "Enter")  # End turn, which is then disabled for a moment
    expect(page.locator("#board")).to_be_focused()
    seat.saved()
    seat.keys("n", "d", "k", "b", "b")
    expect(page.locator("#why")).to_be_visible()
    seat.keys("m")
    expect(seat.button("mrin")).to_have_attribute("aria-pressed", "true")
    page.locator("#board").dispatch_event("keydown", {"key": "क", "code": "KeyK"})  # a Hindi keyboard
    assert seat.level() == {*ground((2, 1)), *OFFERS}
    assert [each.by for each in seat.records(Selected)] == ["key", "next", "next", "key", "key", "next"]


def test_a_banner_goes_when_its_cause_does(sit, offers):
    seat = sit()
    seat.server.start()
    seat.page.goto(f"{seat.server.addresses.page}#session=gone")
    expect(seat.banner).to_contain_text("no session with that link")
    seat.page.locator("#name").fill("../Ann")
    expect(seat.banner).to_be_hidden()
    seat.press("Start")
    expect(seat.banner).to_contain_text("A name has up to 40 letters")
    seat.page.locator("#name").fill("Ann")
    expect(seat.banner).to_be_hidden()
    seat.press("Start")
    expect(seat.page.locator("#board")).to_be_focused()

    seat.end_turn()
    seat.keys("b", "d")
    seat.drag(GOOMBA[1:])
    seat.select(2)
    seat.press("Put back")
    expect(seat.banner).to_have_text("Goomba at 14, 2 cannot come back: something else is in its place.")
    seat.server.stop()
    seat.drag(GOOMBA[1:], button="right")
    expect(seat.banner).to_have_text("The server does not answer. This page holds what you do, and goes on trying.")
    seat.server.start()
    expect(seat.banner).to_be_hidden()


def test_a_level_is_saved_as_a_file_and_another_starts_from_it(seat, offers, tmp_path):
    seat.drag((0, 0), (3, 0))
    seat.press("Pipe")
    seat.drag((2, 1))
    seat.end_turn()
    first = seat.level()
    name, text = seat.save()
    (saved := tmp_path / name).write_text(text)
    assert (saved.name, set(read_level(saved))) == ("Ann-1.csv", first)
    assert "100,15\nGround,0,0,1,1\n" in text and "\nPipe,2,1,2,2\n" in text

    seat.open_file("<b>bad.csv", "100,15\nYoshi,1,1,1,1\n")
    expect(seat.banner).to_contain_text("<b>bad.csv, line 2: unknown sprite 'Yoshi'")
    assert seat.level() == first
    seat.open_file("wide.txt", ("-" * 103 + "\n") * 14 + "-" * 98 + "X" * 5)
    expect(seat.banner).to_contain_text("beyond them are left out: 3")
    assert seat.level() == ground((98, 0), (99, 0))
    seat.open_file(name, text + "Coin,50,9,1,1\n")
    expect(seat.banner).to_be_hidden()
    first.add(Object("Coin", 50, 9))
    assert seat.level() == first

    seat.end_turn()
    replay = replay_log(seat.log)
    [(_, state)] = replay.levels[1].states()
    assert set(state) == first and "load" not in seat.log.read_text().lower()
