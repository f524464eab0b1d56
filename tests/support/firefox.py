"""A real Firefox. Playwright drives only its own build, so this speaks Firefox's Marionette."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from support.browser import TIMEOUT, program


def wait_for(condition, what):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.1)
    return result


class Firefox:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self._read()  # the greeting

    def _read(self):
        length = b""
        while (byte := self.stream.read(1)).isdigit():
            length += byte
        return json.loads(self.stream.read(int(length)))

    def do(self, command, **parameters):
        """Do one of WebDriver's commands, and return its value."""
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        assert error is None, error
        return result and result.get("value")

    def evaluate(self, expression):
        """Return the value of some JavaScript in the page, once any promise is settled."""
        return self.do("ExecuteScript", script=f"return {expression}")

    def until(self, expression):
        return wait_for(lambda: self.evaluate(expression), expression)

    def click(self, selector, y=0):
        """Click with the mouse, so many pixels below the middle of an element."""
        element = self.until(f"document.querySelector({selector!r})")
        move = {"type": "pointerMove", "origin": element, "x": 0, "y": y}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.do(
            "PerformActions", actions=[{"type": "pointer", "id": "m", "actions": [move, *press]}]
        )

    def press(self, key):
        press = [{"type": kind, "value": key} for kind in ("keyDown", "keyUp")]
        self.do("PerformActions", actions=[{"type": "key", "id": "k", "actions": press}])


@contextmanager
def firefox(folder):
    """Yield the Firefox on PATH, with its profile in a folder."""
    Path(folder, "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program("firefox-esr", "firefox"), "--headless", "--marionette", "--profile", folder]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}) as process:
        try:
            file = Path(folder, "MarionetteActivePort")
            port = int(wait_for(lambda: file.exists() and file.read_text(), "Firefox to start"))
            with socket.create_connection(("127.0.0.1", port), TIMEOUT) as connection:
                browser = Firefox(connection.makefile("rwb"))
                browser.do("NewSession", timeouts={"script": TIMEOUT * 1000})
                browser.do("SetWindowRect", width=1280, height=800)
                yield browser
        finally:
            process.terminate()
