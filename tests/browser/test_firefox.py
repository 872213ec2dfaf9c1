"""A smoke test in Debian's Firefox. Playwright drives only its own patched build."""

import json
import shutil
import socket
import subprocess
import time

import pytest

import aftertaste as at

FIREFOX = shutil.which("firefox-esr")
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}

pytestmark = pytest.mark.skipif(not FIREFOX, reason="firefox-esr is not on the PATH")


class Marionette:
    """Firefox's own protocol for WebDriver's commands. A message is its length, ":" and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession", timeouts={"implicit": 30_000})

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._receive()
        assert error is None, error["message"]
        return result.get("value")

    def find(self, xpath):
        """Waits for an element, and gives its id."""
        (found,) = self.send("FindElement", using="xpath", value=xpath).values()
        return found

    def text(self, xpath):
        """As it is shown: a hidden element has none."""
        return self.send("GetElementText", id=self.find(xpath))


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env={"HOME": str(profile)}) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 60
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 60) as connection:
                yield Marionette(connection.makefile("rwb"))
        finally:
            process.terminate()


def test_the_page_rates_recommends_and_describes(firefox, address, model):
    firefox.send("Navigate", url=address)
    firefox.send("ElementClick", id=firefox.find("//*[@id='found']//option[.='5']"))
    firefox.send("Refresh")
    firefox.find("//*[@id='audience'][.='For you']")
    (best, *_) = model.recommend(ratings={model.find_items("", 1)["item"][0]: 5}, n=8)["item_name"]
    assert firefox.text("//*[@id='recommended']//b") == best

    firefox.send("ElementSendKeys", id=firefox.find("//*[@id='review']"), text="Thin and stale.")
    firefox.find("//*[@id='highlighted'][.='Thin and stale.']")
    assert firefox.text("//*[@id='rating']") == f"{model.explain('Thin and stale.').prediction:.2f}"

    firefox.send("ElementClick", id=firefox.find("//*[@id='recommended']//button"))
    assert "No. " in firefox.text("//dialog//*[@class='standings']")


def test_a_report_shows_its_quotes_and_charts(firefox, marked_up, markup, tmp_path):
    at.report(at.insights(marked_up), tmp_path / "report.html")
    firefox.send("Navigate", url=(tmp_path / "report.html").as_uri())
    assert markup in firefox.text("//blockquote")
    widths = "return [...document.querySelectorAll('svg')].map((chart) => chart.clientWidth)"
    assert max(firefox.send("ExecuteScript", script=widths)) > 200
