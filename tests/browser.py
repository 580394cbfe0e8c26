"""Drive Chromium as a user would, on local files only. It is told what to do through a pipe."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import wait_for

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --disable-background-networking"
    " --disable-component-update --remote-debugging-pipe"
)
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}  # the browser itself acts on these


class Page:
    """One tab. `problems` collects script errors, and requests for anything but local files."""

    def __init__(self, process):
        self._process, self._received, self._count, self._session = process, b"", 0, {}
        self.problems = []
        tab = self._send("Target.createTarget", url="about:blank")
        self._session = self._send("Target.attachToTarget", **tab, flatten=True)
        self._send("Runtime.enable")
        self._send("Network.enable")

    def open(self, path, size=(1280, 720)):
        self._send(
            "Emulation.setDeviceMetricsOverride", width=size[0], height=size[1], deviceScaleFactor=1, mobile=False
        )
        for address in ("about:blank", Path(path).absolute().as_uri()):
            self._send("Page.navigate", url=address)
        self.until("location.protocol == 'file:' && document.readyState == 'complete'")

    def value(self, expression):
        answer = self._send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.innerText)")

    def until(self, condition):
        wait_for(lambda: self.value(f"Boolean({condition})") or self.problems)
        assert not self.problems

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
            for kind in ("keyDown", "keyUp"):
                code = KEY_CODES.get(key, 0)
                self._send("Input.dispatchKeyEvent", type=kind, key=key, text=text, windowsVirtualKeyCode=code)

    def click(self, selector):
        box = self.value(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for kind in ("mouseMoved", "mousePressed", "mouseReleased"):
            self._send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def enter(self, selector, text):
        """Fill in a field, or choose the option with this text."""
        self.value(
            f"""((field, text) => {{
                field.value = field.options ? [...field.options].find(option => option.text == text).value : text;
                field.dispatchEvent(new Event("input", {{bubbles: true}}));
            }})(document.querySelector({json.dumps(selector)}), {json.dumps(text)})"""
        )

    def screenshot(self):
        return base64.b64decode(self._send("Page.captureScreenshot")["data"])

    def _send(self, method, **parameters):
        self._count += 1
        message = {"id": self._count, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._count:
            address = answer.get("params", {}).get("request", {}).get("url", "file:")
            if answer.get("method") == "Runtime.exceptionThrown" or not address.startswith(("file:", "data:", "blob:")):
                self.problems.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._received:
            more = self._process.stdout.read1()
            assert more, "Chromium has ended"
            self._received += more
        message, _, self._received = self._received.partition(b"\0")
        return json.loads(message)


@contextmanager
def browsing(profile):
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    flags = [*FLAGS.split(), f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()
