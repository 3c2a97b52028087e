"""The page as a designer has it: what is on the screen, and what a hand can do."""

from contextlib import ExitStack
from urllib.parse import urlsplit

from playwright.sync_api import expect

from mrin.levels.level import Object
from mrin.logs.events import read_events
from mrin.logs.replay import current_level
from mrin.mario.sprites import HEIGHT, SPRITES
from tests.serve.clients import read_records

LAPTOP, TABLET, PHONE = ({"width": w, "height": h} for w, h in [(1366, 657), (768, 950), (390, 664)])
LANDSCAPE = {"width": 667, "height": 331}  # a small phone on its side, less its browser's bar
ROW, STAIR = [Object("Ground", x, 1) for x in (25, 26, 27)], [Object("Stair", 8 + at, 4 + at) for at in range(2)]
GOOMBA = Object("Goomba", 14, 2)
OFFERS = [*ROW, *STAIR, GOOMBA]
expect.set_options(timeout=15_000)


class Server:
    """One that can be stopped, and started again on its port."""

    def __init__(self, serve):
        self._serve, self._stack, self._port = serve, ExitStack(), 0
        self.running = False

    def start(self, *conditions, **options):
        self.stop()
        self.addresses = self._stack.enter_context(self._serve(*conditions, port=self._port, **options))
        self._port, self.running = urlsplit(self.addresses.page).port, True

    def stop(self):
        self._stack.close()
        self.running = False


class Seat:
    """Ann at the page."""

    def __init__(self, page, server, logs):
        self.page, self.server, self.log = page, server, logs / "Ann" / "Ann-1.txt"

    def begin(self, *conditions, **options):
        self.server.start(*conditions, **options)
        self.give_name("Ann")
        expect(self.page.locator("#who")).to_have_text("Ann-1")
        return self

    def give_name(self, name):
        self.page.goto(self.server.addresses.page)
        self.page.get_by_label("Name or participant id").fill(name)
        self.press("Start")

    def save(self):
        """The name and the text of the file."""
        with self.page.expect_download() as download:
            self.press("Save")
        return download.value.suggested_filename, download.value.path().read_text()

    def open_file(self, name, text):
        with self.page.expect_file_chooser() as chooser:
            self.press("Open…")
        chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})
        expect(self.page.locator("#file")).to_have_value("")  # which it is once the server has read the file

    def review(self):
        """The turns that can be chosen, and the list of the one that is."""
        self.screen()
        if not self.page.locator("#review").is_visible():
            return [], []
        return self.page.locator("#turns option").all_text_contents(), self.rows.all_text_contents()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, name):
        self.button(name).click()

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def points(self, *cells):
        box = self.page.locator("#level").bounding_box()
        size = box["width"] / 100.5  # the drawing has a quarter of a cell to spare on each side
        return [{"x": box["x"] + (x + 0.75) * size, "y": box["y"] + (HEIGHT - y - 0.25) * size} for x, y in cells]

    def drag(self, *cells, button="left"):
        for step, point in enumerate(self.points(*cells)):
            self.page.mouse.move(**point)
            if not step:
                self.page.mouse.down(button=button)
        self.page.mouse.up(button=button)

    def end_turn(self):
        self.keys("t")
        self.saved()

    def select(self, index):
        self.rows.nth(index).click()

    @property
    def rows(self):
        return self.page.locator("#additions button")

    @property
    def banner(self):
        return self.page.locator("#problem")

    def saved(self):
        expect(self.page.locator("#saved")).to_have_text("Saved")

    def screen(self):
        """The sprites in the picture, read from the drawing and not from the page's own state."""
        drawn = self.page.evaluate("""async () => {
            await new Promise(requestAnimationFrame);
            const nodes = [...document.querySelectorAll("#level > svg > use[href^='#sprite']")];
            return nodes.map(node => ['href', 'x', 'y', 'height'].map(name => node.getAttribute(name)));
        }""")
        return {
            Object(SPRITES[int(href.split("-")[1])].name, int(x) // 16, -(int(y) + int(height)) // 16)
            for href, x, y, height in drawn
        }

    def level(self):
        """Once the page says so, the log holds what is on the screen."""
        self.saved()
        logged = set(current_level(self.log))
        assert self.screen() == logged
        return logged

    def records(self, kind):
        self.saved()
        return [each for each in read_records(self.log.with_suffix(".jsonl")) if isinstance(each, kind)]

    def edits(self):
        """The log's lines after the first two, without their times."""
        self.saved()
        return [f"{each.kind.value} {each.object or ''}".strip() for each in read_events(self.log)[0][2:]]

    def lose_next_reply(self, call="act"):
        """The server gets the call and does it, but the page hears nothing."""

        def lose(route):
            if self.server.running:
                route.fetch()
            route.abort()

        self.page.route(f"**/api/{call}", lose, times=1)
