"""The editor in Firefox, from the first screen to Finish."""

from marionette_driver.keys import Keys

from mrin.evaluation.conditions.sessions import read_session
from mrin.levels.level import Object
from mrin.logs.folder import name_log
from mrin.logs.records import Opened
from mrin.logs.replay import current_level
from mrin.mario.sprites import HEIGHT
from tests.serve.browsing import GOOMBA, OFFERS, STAIR
from tests.serve.clients import read_records


def test_a_whole_session(firefox, serve, logs, offers):
    log = logs / "Ann" / "Ann-1.txt"

    def press(*keys):
        firefox.actions.sequence("key", "keyboard").send_keys(keys).perform()

    def drag(*cells, button=0):
        box, mouse = firefox.find("#level").rect, firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        size = box["width"] / 100.5
        for step, (x, y) in enumerate(cells):
            mouse.pointer_move(round(box["x"] + (x + 0.75) * size), round(box["y"] + (HEIGHT - y - 0.25) * size))
            if not step:
                mouse.pointer_down(button)
        mouse.pointer_up(button).perform()

    def level():
        firefox.wait_for("document.getElementById('saved').textContent === 'Saved'")
        logged = set(current_level(log))
        firefox.wait_for(f"document.querySelectorAll('#level > svg > use[href^=\"#sprite\"]').length === {len(logged)}")
        return logged

    with serve("influence", predict=1) as server:
        firefox.navigate(server.page)
        firefox.find("#name").send_keys("Ann", Keys.ENTER)
        firefox.find("#level")
        drag((0, 0), (5, 0))
        drag((5, 0), button=2)
        floor = {Object("Ground", x, 0) for x in range(5)}
        assert level() == floor
        press("t")
        assert level() == {*floor, *OFFERS}
        press("n")
        firefox.find("#teacher-level use")
        assert firefox.evaluate("document.getElementById('panel').getBoundingClientRect().bottom <= innerHeight")
        press(Keys.DELETE, "k", Keys.END)
        firefox.wait_for("document.getElementById('hint').textContent.includes('at 99')")
        press(Keys.ENTER)
        firefox.find("#clear").click()
        assert level() == set()
        firefox.refresh()
        firefox.find("#undo:enabled").click()
        left = {*floor, *STAIR, GOOMBA, Object("Ground", 99, 0)}
        assert level() == left

        firefox.navigate("about:blank")
        firefox.navigate(server.page)
        firefox.find("#name").send_keys("Ann", Keys.ENTER)
        firefox.find("#resume").click()
        firefox.find("#end").click()
        firefox.find("#candidates label:nth-child(3)").click()
        firefox.find("#predict").click()
        assert level() == left | {each.shifted(59) for each in OFFERS}
        firefox.find("#finish").click()
        firefox.find("#done")
        assert "session" not in firefox.get_url()
        firefox.navigate("about:blank")
    session = read_session(name_log(log))
    assert (session.status, session.predictions, sum(each.kept for each in session.outcomes)) == ("finished", [True], 9)
    assert any(isinstance(each, Opened) for each in read_records(log.with_suffix(".jsonl")))
