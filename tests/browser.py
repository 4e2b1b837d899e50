"""Drives headless Chromium through its DevTools pipe, which needs no driver, package or port."""

import base64
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
--disable-component-update --remote-debugging-pipe --hide-scrollbars"""
_PATIENCE = 90
_PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(done))))"


class Browser:
    """`problems` gathers uncaught errors and breaches of the page's policy, and `requests` all that it loads."""

    def __init__(self, profile):
        flags = [
            *_FLAGS.split(),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={profile}",
        ]
        if os.geteuid() == 0:  # Chromium refuses to start as root with its sandbox
            flags.append("--no-sandbox")
        # Chromium reads descriptor 3 and writes to 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._received, self._sent, self._session, self._events = b"", 0, {}, set()
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def close(self):
        self._process.terminate()
        self._process.communicate()

    def call(self, method, **parameters):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._sent:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._received:
            assert select.select([self._process.stdout], [], [], _PATIENCE)[0], f"no answer; {self.problems}"
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self._received += more
        text, _, self._received = self._received.partition(b"\0")
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        self._events.add(method)
        if method == "Runtime.exceptionThrown" or (method == "Log.entryAdded" and details["entry"]["level"] == "error"):
            self.problems.append(details)
        elif method == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        return message

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, page, address=""):
        self.visit(Path(page).resolve().as_uri() + address)

    def visit(self, url):
        for each in ("about:blank", url):
            self._load("Page.navigate", url=each)
        self.settle()

    def click_and_load(self, selector):
        """Click on something that makes the page load again."""
        self._load("Runtime.evaluate", expression=f"document.querySelector({json.dumps(selector)}).click()")
        self.settle()

    def _load(self, method, **parameters):
        self._events.clear()
        assert "exceptionDetails" not in self.call(method, **parameters)
        while "Page.loadEventFired" not in self._events:
            self._receive()

    def wait_until(self, expression):
        while not self.evaluate(expression):
            self.evaluate(_PAINTED)

    def settle(self):
        """Wait until the view that the address names is painted."""
        while not self.problems and not self.evaluate("document.body.dataset.shown === location.hash"):
            self.evaluate(_PAINTED)
        self.evaluate(_PAINTED)
        problems, self.problems = self.problems, []
        assert not problems, problems

    def go(self, address):
        self.evaluate(f"location.hash = {json.dumps(address)}")
        self.settle()

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map((each) => each.textContent)")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")
        self.settle()

    def enter(self, selector, value):
        """Into a text field or a drop-down list."""
        self.evaluate(
            f"""{{ const field = document.querySelector({json.dumps(selector)});
            field.value = {json.dumps(value)};
            for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind)); }}"""
        )
        self.settle()

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
