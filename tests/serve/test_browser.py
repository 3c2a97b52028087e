import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from mrin.layout import Results
from mrin.levels.level import Object
from mrin.levels.sprites import HEIGHT, SPRITES
from mrin.logs.replay import current_level, replay_log
from mrin.logs.study import read_study
from tests.running import mrin
from tests.serve.clients import FLOOR, editor_turn

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    errors = []
    with browser.new_context(viewport={"width": 1280, "height": 1000}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert not errors


def begin(page, server):
    page.goto(server.page)
    page.get_by_label("Name or participant id").fill("Ann")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#who")).to_have_text("Ann-1")


def drag(page, *cells, button="left"):
    box = page.locator("#level").bounding_box()
    size = box["width"] / 100.5  # the drawing has a quarter of a cell to spare on each side
    for step, (x, y) in enumerate(cells):
        page.mouse.move(box["x"] + (x + 0.75) * size, box["y"] + (HEIGHT - y - 0.25) * size)
        if not step:
            page.mouse.down(button=button)
    page.mouse.up(button=button)


def on_screen(page):
    """The sprites in the picture, read from the drawing and not from the page's own state."""
    page.evaluate("new Promise(requestAnimationFrame)")
    drawn = page.locator("#level > svg > use[href^='#sprite']").evaluate_all(
        "nodes => nodes.map(node => ['href', 'x', 'y', 'height'].map(name => node.getAttribute(name)))"
    )
    return {
        Object(SPRITES[int(href.split("-")[1])].name, int(x) // 16, HEIGHT - (int(y) + int(height)) // 16)
        for href, x, y, height in drawn
    }


def test_a_session_from_the_first_stroke_to_the_workflow(page, server, logs, tmp_path):
    log = logs / "Ann" / "Ann-1.txt"
    begin(page, server)
    expect(page.get_by_text("trained on simulated data")).to_be_visible()
    expect(page.locator("#palette button")).to_have_count(34)
    drag(page, (0, 0), (12, 0), (12, 1), (0, 1))
    drag(page, (12, 0), (12, 1), button="right")
    page.get_by_role("button", name="Pipe", exact=True).click()
    drag(page, (5, 1), (5, 3))  # only the middle one of these has room
    drawn = {*FLOOR, Object("Pipe", 5, 2)}
    assert on_screen(page) == drawn

    page.get_by_role("button", name="End turn").click()
    page.locator("#additions button").first.click()
    for method in "mrin", "influence":
        page.get_by_role("button", name=method, exact=True).click()
        expect(page.locator("#teacher-level use[href^='#sprite']").first).to_be_visible()
        expect(page.locator("#level-caption")).to_contain_text("tiny")
    teacher = page.locator("#turn-caption").inner_text()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.locator("#saved")).to_have_text("Saved")
    additions = replay_log(log).levels[0].turns[0].additions
    assert on_screen(page) == set(current_level(log)) == drawn | set(additions[1:])

    page.reload()
    page.locator("#additions button.deleted").click()
    expect(page.locator("#turn-caption")).to_have_text(teacher)
    assert on_screen(page) == set(current_level(log))
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_text("finished and saved")).to_be_visible()

    (tmp_path / "config.yaml").write_text("studies: [{name: live, logs: sessions, test: 0}]")
    mrin(tmp_path, "run", "tensors")
    study = read_study(Results(tmp_path / "results").study("live"))
    [instance] = study.instances
    assert (set(study.state(instance)), instance.additions) == (drawn, additions)
    assert instance.kept == [False] + [True] * (len(additions) - 1)
    assert (study.intake[0].status, study.intake[0].warnings) == ("closed", "")


def test_edits_made_while_the_server_is_down_reach_the_log(page, serve, logs):
    with serve("random") as server:
        begin(page, server)
    drag(page, (0, 0), (3, 0))
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with serve(port=urlsplit(server.page).port):
        page.reload()
        expect(page.locator("#saved")).to_have_text("Saved")
        page.locator("#board").focus()
        page.mouse.move(0, 0)
        for key in "ArrowUp", "Enter":
            page.keyboard.press(key)
        expect(page.locator("#saved")).to_have_text("Saved")
        assert on_screen(page) == set(current_level(logs / "Ann" / "Ann-1.txt")) == {*FLOOR[:8:2], FLOOR[1]}

        page.get_by_role("button", name="End turn").click()
        page.locator("#additions button").first.click()
        expect(page.locator("#teacher-level")).to_be_visible()
        expect(page.locator("#methods button, #teachers button")).to_have_count(0)
        page.get_by_role("button", name="Keep").click()
        expect(page.locator("#additions button").first).to_contain_text("kept")


def test_the_page_follows_the_editor(page, server):
    page.emulate_media(reduced_motion="reduce")
    page.goto(server.follow)
    expect(page.get_by_text("End a turn in the editor")).to_be_visible()
    additions = editor_turn(server.editor_port, FLOOR, 0)
    expect(page.locator("#additions button")).to_have_count(len(additions))
    assert on_screen(page) == {*FLOOR, *additions}
    drag(page, additions[0][1:])
    expect(page.locator("#teacher-level")).to_be_visible()
    expect(page.get_by_role("button", name="Delete", exact=True)).to_be_hidden()
