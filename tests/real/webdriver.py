"""The few WebDriver commands that the Firefox tests need. Playwright cannot drive a stock ESR."""

import json
import socket
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress

from tests.support.waiting import until

ENTER = "\ue007"

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


class WebDriverError(Exception):
    pass


class Browser:
    """Each method that takes an XPath waits until there is such an element."""

    def __init__(self, url):
        self._url = url

    def send(self, path, method="POST", **body):
        headers = {"Content-Type": "application/json"}
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self._url + path, data, headers, method=method)
        try:
            with urllib.request.urlopen(request) as response:
                return json.load(response)["value"]
        except urllib.error.HTTPError as error:
            with error:
                raise WebDriverError(json.load(error)["value"]["message"]) from None

    def run(self, script):
        return self.send("/execute/sync", script=script, args=[])

    def find(self, xpath):
        return self.send("/element", using="xpath", value=xpath)

    def click(self, xpath):
        """A menu or a row is in the page a moment before it has its place and can be clicked."""

        def is_clicked():
            element = self.find(xpath)[_ELEMENT]
            with suppress(WebDriverError):
                self.send(f"/element/{element}/click")
                return True

        until(is_clicked)

    def type(self, xpath, text):
        self.send(f"/element/{self.find(xpath)[_ELEMENT]}/value", text=text)


@contextmanager
def firefox(program, preferences):
    """It needs `geckodriver` on the PATH, and a network of its own, where port 4444 is free."""

    def is_listening():
        with suppress(OSError), socket.create_connection(("127.0.0.1", 4444)):
            return True

    options = {"binary": program, "args": ["-headless"], "prefs": preferences}
    wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": 30_000}}
    with subprocess.Popen(["geckodriver"]) as driver:
        try:
            until(is_listening)
            root = "http://127.0.0.1:4444/session"
            session = Browser(root).send("", capabilities={"alwaysMatch": wanted})
            browser = Browser(f"{root}/{session['sessionId']}")
            try:
                yield browser
            finally:
                browser.send("", "DELETE")
        finally:
            driver.terminate()
