"""Drive Chromium or Firefox as a user would, with real pointer and key events, on local pages only.

Tests get a `Page` from the fixtures `chromium` and `browser`, which runs them in Firefox too.
"""

import base64
import io
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from helpers import wait_for
from PIL import Image

CHROMIUM_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--remote-debugging-pipe"),
    *("--disable-background-networking", "--disable-component-update", "--disable-smooth-scrolling"),
    *("--disable-extensions", "--disable-back-forward-cache", "--disable-site-isolation-trials"),
    "--no-startup-window",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "fission.autostart": False,
    "browser.sessionhistory.max_total_viewers": 0,
    "general.smoothScroll": False,
    "dom.ipc.processPrelaunch.enabled": False,
}
LOCAL = ("file:", "data:", "blob:", "http://127.0.0.1:", "ws://127.0.0.1:")
# Each key's Windows code, for Chromium, and its WebDriver code, for Firefox.
KEYS = {
    "Backspace": (8, "\ue003"),
    "Tab": (9, "\ue004"),
    "Enter": (13, "\ue006"),
    "Shift": (16, "\ue008"),
    "Control": (17, "\ue009"),
    "Escape": (27, "\ue00c"),
    " ": (32, " "),
    "End": (35, "\ue010"),
    "Home": (36, "\ue011"),
    "ArrowLeft": (37, "\ue012"),
    "ArrowUp": (38, "\ue013"),
    "ArrowRight": (39, "\ue014"),
    "ArrowDown": (40, "\ue015"),
}
MARKUP = "<img src=x onerror=throw(1)>&amp;\"'"  # for names that must stay text
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Page:
    """One tab. `problems` collects script errors and, in Chromium, requests that would leave this machine."""

    def __init__(self):
        self.problems, self._count = [], 0

    @contextmanager
    def without_problems(self):
        self.problems.clear()
        yield self
        self.value("0")  # lets the last events arrive
        assert not self.problems

    def open(self, address, size=(1280, 720)):
        """Load an address or a path anew. A path may have a fragment."""
        if "://" in str(address):
            self._navigate("about:blank")
        else:  # a new query loads it anew, without the new process that a blank page would take
            path, mark, fragment = str(address).partition("#")
            address = f"{Path(path).absolute().as_uri()}?{self._count}{mark}{fragment}"
        self.resize(*size)
        self._navigate(address)

    def reload(self):
        self.value("window.old = true, setTimeout(() => location.reload()), 0")
        wait_for(lambda: self._try("!window.old && document.readyState == 'complete'"))

    def value(self, expression):
        """Evaluate JavaScript, in which `$` and `$$` find elements, and await the result."""
        helpers = "$ = text => document.querySelector(text), $$ = text => [...document.querySelectorAll(text)]"
        return json.loads(self._evaluate(f"(async ({helpers}) => JSON.stringify(await ({expression})) ?? 'null')()"))

    def texts(self, selector):
        return self.value(f"$$({json.dumps(selector)}).map(each => each.innerText)")

    def box(self, selector):
        return self.value(f"$({json.dumps(selector)}).getBoundingClientRect()")

    def until(self, condition):
        wait_for(lambda: self.value(f"{TWO_FRAMES}.then(() => Boolean({condition}))") or self.problems, 120)
        assert not self.problems

    def settle(self):
        """Wait until every picture is loaded and drawn."""
        self.until("!$('[aria-busy=true]')")

    def press(self, *keys):
        """Press keys such as "a", "Enter" or "Shift+Tab"."""
        for chord in keys:
            *modifiers, key = re.split(r"(?<=\w\w)\+", chord)
            self._press(key, modifiers)

    def point(self, x, y):
        self._pointer([(x, y)], None, "mouse")

    def drag(self, *points, button=0, kind="mouse"):
        """Press at the first point, and let go at the last. `kind` may also be "pen" or "touch"."""
        self._pointer(points, button, kind)

    def click(self, selector):
        self.value(f"$({json.dumps(selector)}).scrollIntoView({{block: 'nearest', inline: 'nearest'}})")
        box = self.box(selector)
        self.drag((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))

    def type(self, selector, text):
        """Replace a field's text."""
        self.click(selector)
        self.value(f"$({json.dumps(selector)}).select()")
        self.press(*text or ["Backspace"])

    def choose(self, selector, text):
        """Leave a menu or slider as the pointer would, since a headless browser shows no menu to click in."""
        self.value(
            f"""((field, text) => {{
                field.dispatchEvent(new PointerEvent("pointerdown", {{bubbles: true}}));
                field.focus();
                field.value = field.options ? [...field.options].find(option => option.text == text).value : text;
                for (const kind of ["input", "change"]) field.dispatchEvent(new Event(kind, {{bubbles: true}}));
            }})($({json.dumps(selector)}), {json.dumps(text)})"""
        )

    def screenshot(self):
        """Return the window's pixels (height, width, 3)."""
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(self._capture()))).convert("RGB"))

    def _try(self, expression):
        try:
            return self.value(expression)
        except AssertionError:  # the page went away meanwhile
            return None

    def _send(self, method, **parameters):
        self._count += 1
        self._write({"id": self._count, "method": method, "params": parameters})
        while (answer := self._read()).get("id") != self._count:
            if self._is_problem(answer.get("method"), answer.get("params", {})):
                self.problems.append(answer)
        assert "error" not in answer, answer
        return answer["result"]


class Chromium(Page):
    """Speaks the DevTools protocol through a pipe."""

    def __init__(self, process):
        super().__init__()
        self._process, self._received, self._session = process, b"", {}
        tab = self._send("Target.createTarget", url="about:blank")
        self._session = self._send("Target.attachToTarget", **tab, flatten=True)
        self._send("Runtime.enable")
        self._send("Network.enable")

    def resize(self, width, height, density=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": density, "mobile": False}
        self._send("Emulation.setDeviceMetricsOverride", **metrics)
        self.value(TWO_FRAMES)

    def emulate(self, media="", theme="light"):
        self._send(
            "Emulation.setEmulatedMedia", media=media, features=[{"name": "prefers-color-scheme", "value": theme}]
        )

    def pdf(self):
        return base64.b64decode(self._send("Page.printToPDF")["data"])

    def wheel(self, x, y, distance):
        self._send("Input.dispatchMouseEvent", type="mouseWheel", x=x, y=y, deltaX=0, deltaY=distance)
        self.value(TWO_FRAMES)

    def touch(self, *steps):
        """Each step lists where the fingers are."""
        for index, fingers in enumerate([*steps, ()]):
            kind = "touchStart" if index == 0 else "touchMove" if fingers else "touchEnd"
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(fingers)]
            self._send("Input.dispatchTouchEvent", type=kind, touchPoints=points)

    def _pointer(self, points, button, kind):
        if kind == "touch":
            return self.touch(*([point] for point in points))
        name, bit = {None: ("none", 0), 0: ("left", 1), 1: ("middle", 4), 2: ("right", 2)}[button]
        events = [("mouseMoved", points[0], "none", 0)]
        if bit:
            moves = [("mouseMoved", point, name, bit) for point in points[1:]]
            events += [("mousePressed", points[0], name, bit), *moves, ("mouseReleased", points[-1], name, 0)]
        for event, (x, y), name, buttons in events:
            details = {
                "button": name,
                "buttons": buttons,
                "clickCount": 1,
                "pointerType": kind,
                "force": buttons and 0.5,
            }
            self._send("Input.dispatchMouseEvent", type=event, x=x, y=y, **details)

    def _press(self, key, modifiers):
        details = {
            "key": key,
            "code": f"Digit{key}" if key.isdigit() else "",
            "text": "\r" if key == "Enter" else key if len(key) == 1 and "Control" not in modifiers else "",
            "windowsVirtualKeyCode": KEYS.get(key, (0,))[0],
            "modifiers": 2 * ("Control" in modifiers) + 8 * ("Shift" in modifiers),
        }
        if key.isdigit() and "Shift" in modifiers:
            details["key"] = details["text"] = ")!@#$%^&*("[int(key)]
        for kind in ("keyDown", "keyUp"):
            self._send("Input.dispatchKeyEvent", type=kind, **details)

    def _navigate(self, address):
        self.value("window.old = true")
        self._send("Page.navigate", url=address)
        wait_for(lambda: self._try("!window.old && document.readyState == 'complete'"))

    def _evaluate(self, expression):
        answer = self._send("Runtime.evaluate", expression=expression, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"]["value"]

    def _capture(self):
        return self._send("Page.captureScreenshot", optimizeForSpeed=True)["data"]

    def _is_problem(self, event, details):
        return event == "Runtime.exceptionThrown" or not details.get("request", {}).get("url", "file:").startswith(
            LOCAL
        )

    def _write(self, message):
        self._process.stdin.write(json.dumps({**message, **self._session}).encode() + b"\0")
        self._process.stdin.flush()

    def _read(self):
        while b"\0" not in self._received:
            more = self._process.stdout.read1()
            if not more:
                raise EOFError("Chromium has ended")
            self._received += more
        message, _, self._received = self._received.partition(b"\0")
        return json.loads(message)


class Firefox(Page):
    """Speaks WebDriver BiDi through a socket."""

    def __init__(self, socket):
        super().__init__()
        self._socket = socket
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = {"context": self._send("browsingContext.create", type="tab")["context"]}

    def resize(self, width, height, density=1):
        viewport = {"width": width, "height": height}
        self._send("browsingContext.setViewport", **self._tab, viewport=viewport, devicePixelRatio=density)
        self.value(TWO_FRAMES)

    def wheel(self, x, y, distance):
        self._act("wheel", [{"type": "scroll", "x": int(x), "y": int(y), "deltaX": 0, "deltaY": distance}])
        self.value(TWO_FRAMES)

    def _pointer(self, points, button, kind):
        moves = [{"type": "pointerMove", "x": int(x), "y": int(y)} for x, y in points]
        if button is not None:
            down, up = ({"type": name, "button": button} for name in ("pointerDown", "pointerUp"))
            moves = [moves[0], down, *moves[1:], up]
        self._act("pointer", moves, id=kind, parameters={"pointerType": kind})

    def _press(self, key, modifiers):
        codes = [KEYS.get(each, (0, each))[1] for each in (*modifiers, key)]
        downs = [{"type": "keyDown", "value": code} for code in codes]
        self._act("key", downs + [{**down, "type": "keyUp"} for down in reversed(downs)])

    def _act(self, kind, actions, **more):
        self._send(
            "input.performActions", **self._tab, actions=[{"type": kind, "id": kind, "actions": actions, **more}]
        )

    def _navigate(self, address):
        self._send("browsingContext.navigate", **self._tab, url=address, wait="complete")

    def _evaluate(self, expression):
        answer = self._send("script.evaluate", expression=expression, target=self._tab, awaitPromise=True)
        assert answer["type"] == "success", answer
        return answer["result"]["value"]

    def _capture(self):
        return self._send("browsingContext.captureScreenshot", **self._tab)["data"]

    def _is_problem(self, event, details):
        return event == "log.entryAdded" and (details["type"], details["level"]) == ("javascript", "error")

    def _write(self, message):
        self._socket.send(json.dumps(message))

    def _read(self):
        return json.loads(self._socket.recv())


@contextmanager
def browsing(name, profile):
    """Start "chromium" or "firefox" with an empty folder for its profile, or skip the test if it is not installed."""
    program = shutil.which(name) or shutil.which(f"{name}-esr") or pytest.skip(f"needs {name}")
    with {"chromium": _chromium, "firefox": _firefox}[name](program, Path(profile)) as page:
        yield page


@contextmanager
def _chromium(program, profile):
    flags = [*CHROMIUM_FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    command = ["sh", "-c", 'exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', program, *flags]
    with _running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Chromium(process)


@contextmanager
def _firefox(program, profile):
    from websockets.sync.client import connect

    lines = [f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in FIREFOX_PREFERENCES.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    log = profile / "log"
    with (
        log.open("w") as output,
        _running(command, stdout=output, stderr=output, env={**os.environ, "HOME": str(profile)}),
    ):
        wait_for(lambda: re.search(r"listening on ws://\S+\n", log.read_text()))
        address = re.search(r"ws://\S+", log.read_text())[0]
        with connect(f"{address}/session", max_size=None, proxy=None, open_timeout=120) as socket:
            yield Firefox(socket)


@contextmanager
def _running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
