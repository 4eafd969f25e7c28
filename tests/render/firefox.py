"""Debian's Firefox, driven by its own Marionette protocol, behind the few methods of Playwright that tests use.

Playwright itself sends a command on opening a page that Firefox ESR does not have.
"""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

KEYS = {"Enter": "\ue007", "Backspace": "\ue003", "Control+a": "\ue009a"}
CATCH_ERRORS = "<head><script>errors = []; onerror = (message) => void errors.push(message)</script>"


@contextmanager
def launched(program, profile):
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            deadline = time.monotonic() + 120
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            connection = socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=120)
            with connection, connection.makefile("rwb") as stream:
                yield Firefox(stream, profile)
        finally:
            process.terminate()


class Firefox:
    def __init__(self, stream, folder):
        self.stream = stream
        self.folder = folder
        self._receive()
        self._send("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def _send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        *_, error, result = self._receive()
        assert error is None, error
        return result.get("value") if result else None

    @contextmanager
    def opened(self, source, viewport=None):
        """The page in a frame, since a window cannot be as narrow as a phone."""
        size = viewport or {"width": 1200, "height": 640}
        (self.folder / "page.html").write_text(source.replace("<head>", CATCH_ERRORS, 1), "utf-8")
        frame = self.folder / "frame.html"
        frame.write_text(f"<iframe src=page.html width={size['width']} height={size['height']}></iframe>")
        self._send("Navigate", url=frame.as_uri())
        self._send("SwitchToFrame", id=0)
        yield self
        assert self.evaluate("errors") == []

    def _find(self, selector):
        (element,) = self._send("FindElement", using="css selector", value=selector).values()
        return element

    def evaluate(self, expression):
        return self._send("ExecuteScript", script=f"return ({expression})", args=[])

    def click(self, selector):
        self._send("ElementClick", id=self._find(selector))

    def fill(self, selector, text):
        self.press(selector, "Control+a")
        self.press(selector, text or "Backspace")

    def press(self, selector, key):
        self._send("ElementSendKeys", id=self._find(selector), text=KEYS.get(key, key))

    def inner_text(self, selector):
        return self._send("GetElementProperty", id=self._find(selector), name="innerText")

    def input_value(self, selector):
        return self._send("GetElementProperty", id=self._find(selector), name="value")
