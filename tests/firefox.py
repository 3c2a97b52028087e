"""Firefox as the system installs it, through Mozilla's own driver. Playwright only drives its patched build."""

import shutil
from base64 import b64decode

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 60  # seconds, for a loaded machine


class Firefox(Marionette):
    """The driver has `navigate`, `get_url`, `go_back`, `refresh`, `execute_script` and `actions`."""

    def find(self, selector):
        """The first element that matches, once it is displayed."""

        def displayed(_):
            return next((each for each in self.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()), None)

        return Wait(self, PATIENCE).until(displayed, message=f"waiting for {selector}")

    def evaluate(self, expression):
        """The value of some JavaScript, in the page's own scope."""
        return self.execute_script("return window.eval(arguments[0])", [expression], sandbox=None)

    def wait_for(self, expression):
        return Wait(self, PATIENCE).until(lambda _: self.evaluate(expression), message=f"waiting for {expression}")

    def pdf(self):
        """The page as it is printed."""
        return b64decode(self._send_message("WebDriver:Print", {"background": True}, key="value"))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """One window of 1366×800. conftest.py offers this fixture to every test."""
    if not FIREFOX:
        pytest.skip("Firefox is not installed; on Debian, its package is firefox-esr")
    folder = str(tmp_path_factory.mktemp("firefox"))
    driver = Firefox(app="fxdesktop", bin=FIREFOX, port=0, headless=True, workspace=folder, gecko_log=folder)
    try:
        driver.start_session({"unhandledPromptBehavior": "accept"})
        driver.set_window_rect(width=1366, height=800)
        yield driver
    finally:
        driver.cleanup()
