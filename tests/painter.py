"""Start `colorseg paint`, and use it as its page does."""

import base64
import io
import itertools
import json
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
from helpers import COMMAND
from PIL import Image

_strokes = itertools.count()


class Painter:
    """A client of the server at `address`."""

    def __init__(self, address):
        self.address, self._parts = address, urlsplit(address)
        self.port = self._parts.port

    def send(self, path, body=None, *, query=None, **headers):
        """Return the response, with its body as `content`. A `body` makes it a POST."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=240)
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        target = f"{path}?{self._parts.query if query is None else query}"
        connection.request("GET" if body is None else "POST", target, content, headers)
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def ask(self, path, body=None):
        response = self.send(path, body)
        assert response.status == 200, response.content
        return json.loads(response.content)

    def refusal(self, path, body=None):
        response = self.send(path, body)
        assert response.status == 422, response.content
        return response.content.decode()

    def paint(self, image, paint, *points, size=5, seen=()):
        """Draw through points (x, y), and return the stroke's id."""
        stroke = {"id": f"s{next(_strokes)}", "paint": paint, "size": size, "points": np.ravel(points).tolist()}
        self.ask(f"/images/{image}/strokes", {"stroke": stroke, "seen": list(seen)})
        return stroke["id"]

    def undo(self, image, stroke, undone=True):
        self.ask(f"/images/{image}/strokes", {"id": stroke, "undone": undone})

    def until(self, condition):
        """Wait for a state, and return it."""
        state = self.ask("/state")
        for _ in range(10_000):
            if condition(state):
                return state
            state = self.ask(f"/state/{state['version']}")
        raise AssertionError(f"waited in vain: {state}")

    def settled(self):
        return self.until(lambda state: not state["learning"])

    def tile(self, image, part, name):
        content = self.ask(f"/images/{image}/{part}/{name}")[part]
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(content))))

    def whole(self, image, part="labels", step=1):
        """Put all tiles of one size together, once the model is up to date."""
        assert not self.settled()["problem"]
        pyramid = self.ask(f"/images/{image}")["pyramid"]
        rows, columns = (range(-(-pyramid[side] // (step * pyramid["tile"]))) for side in ("height", "width"))
        return np.vstack([np.hstack([self.tile(image, part, f"{step}-{x}-{y}") for x in columns]) for y in rows])


@contextmanager
def started(*arguments, command=COMMAND, browser=False, **options):
    """Run the command as a process of its own, which is killed at the end."""
    words = [*command, "paint", *map(str, arguments), *["--no-browser"] * (not browser)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, "colorseg paint did not start"
            painter = Painter(address)
            painter.process = process
            yield painter
        finally:
            process.kill()
