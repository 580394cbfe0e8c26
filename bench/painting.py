"""Time `colorseg paint` with the requests that its page makes, and a forest that learns from the same strokes."""

import json
import os
import resource
import shutil
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np

SCREEN = 1000, 670  # the part of a small laptop's window that shows the image
BRUSH, LENGTH = 19, 300  # in the image's pixels
TIMED = 9  # strokes, of which the median counts


class Page:
    def __init__(self, address):
        self._root, _, self._query = address.partition("?")

    def get(self, path, body=None):
        content = None if body is None else json.dumps(body).encode()
        with build_opener(ProxyHandler({})).open(f"{self._root}{path}?{self._query}", content) as reply:
            return reply.read()

    def ask(self, path, body=None):
        return json.loads(self.get(path, body))

    def load(self, number, part):
        """Load the tiles in sight: all of a photo, or the middle of a streamed scene at full size."""
        found = self.ask(f"images/{number}")
        width, height, steps, side = (found["pyramid"][key] for key in ("width", "height", "steps", "tile"))
        reduction = 1 if found["streamed"] else max(width / SCREEN[0], height / SCREEN[1], 1)
        step = max(each for each in steps if each <= reduction)
        reaches = [
            (length / 2, min(room * reduction, length - 1) / 2)
            for length, room in zip((width, height), SCREEN, strict=True)
        ]
        columns, rows = (
            range(int((at - half) / side / step), int((at + half) / side / step) + 1) for at, half in reaches
        )
        names = {f"{steps[-1]}-0-0", *(f"{step}-{column}-{row}" for row in rows for column in columns)}
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda name: self.ask(f"images/{number}/{part}/{name}"), names))

    def paint(self, number, paint, points):
        stroke = {"id": os.urandom(8).hex(), "paint": paint, "size": BRUSH, "points": np.ravel(points).tolist()}
        self.ask(f"images/{number}/strokes", {"stroke": stroke, "seen": []})

    def wait_for_overlay(self, number):
        state = self.ask("state")
        while state["learning"]:
            state = self.ask(f"state/{state['version']}")
        assert state["model"], state
        assert not state["problem"], state
        self.load(number, "labels")


@contextmanager
def serving(command):
    """Start it anew. Afterward the page has the server's peak `megabytes`."""
    shutil.rmtree("result", ignore_errors=True)
    process = subprocess.Popen(
        [*command, "--no-browser", "-q", "-o", "result/model.json"], stdout=subprocess.PIPE, text=True
    )
    try:
        page = Page(process.stdout.readline().strip())
        yield page
    finally:
        process.kill()
    page.megabytes = os.wait4(process.pid, 0)[2].ru_maxrss / 1024


def opening(command):
    """Return the seconds until the first image shows, and the megabytes once it has strokes and an overlay too."""
    start = time.perf_counter()
    with serving([*command, "--names", "a,b"]) as page:
        page.get("")
        page.ask("state")
        page.load(0, "photo")
        seconds, pyramid = time.perf_counter() - start, page.ask("images/0")["pyramid"]
        x, y = pyramid["width"] // 2, pyramid["height"] // 2
        for paint in (1, 2):
            page.paint(0, paint, [(x - 100, y + 50 * paint), (x + 100, y + 50 * paint)])
        page.wait_for_overlay(0)
    return seconds, page.megabytes


def strokes_on(images, masks):
    """List (image's number, class, points): two strokes for each class in each image, and then the timed ones."""
    import cv2

    random, strokes, images = np.random.default_rng(0), [], sorted(Path(images).iterdir())
    truths = [cv2.imread(str(next(Path(masks).glob(f"{path.stem}.*"))), cv2.IMREAD_UNCHANGED) for path in images]
    values = np.unique(truths)[-3:]
    for number in [*range(len(images)), *range(len(images)), *[0] * TIMED]:
        for paint, value in enumerate(values, 1):
            inner = cv2.erode((truths[number] == value).astype("u1"), np.ones((BRUSH, BRUSH)))
            if inner.any():
                y, x = random.choice(np.argwhere(inner))
                strokes.append((number, paint, [(x, y), (x + np.argmin([*inner[y, x:][:LENGTH], 0]) - 1, y)]))
    return strokes


def latency(command, strokes):
    """Return the seconds from a stroke to its overlay, and the megabytes."""
    times = []
    with serving([*command, "--names", "a,b,c"]) as page:
        for stroke in strokes[:-TIMED]:
            page.paint(*stroke)
        page.wait_for_overlay(0)
        for stroke in strokes[-TIMED:]:
            time.sleep(0.3)  # in which it begins to judge other images
            start = time.perf_counter()
            page.paint(*stroke)
            page.wait_for_overlay(0)
            times.append(time.perf_counter() - start)
    return statistics.median(times), page.megabytes


def forest_latency(images, strokes, factor=4):
    """The same for `peer_forest.py`, which has the features of all images at hand, and needs no server."""
    import cv2
    from peer_forest import CORES, DEPTH, TREES, RandomForestClassifier, features

    paths, times = sorted(Path(images).iterdir()), []
    planes = [features(cv2.imread(str(path)), factor) for path in paths]
    marks = [np.zeros(each.shape[:2], "u1") for each in planes]
    for index, (number, paint, points) in enumerate(strokes):
        start = time.perf_counter()
        cv2.line(marks[number], *(np.array(points) // factor).tolist(), paint, round(BRUSH / factor))
        if index >= len(strokes) - TIMED:
            known = np.vstack([each[mark > 0] for each, mark in zip(planes, marks, strict=True)])
            forest = RandomForestClassifier(TREES, max_depth=DEPTH, n_jobs=CORES, random_state=0)
            forest.fit(known, np.concatenate([mark[mark > 0] for mark in marks]))
            labels = forest.predict(planes[0].reshape(-1, known.shape[1])).reshape(marks[0].shape)
            cv2.resize(labels, None, fx=factor, fy=factor, interpolation=cv2.INTER_NEAREST_EXACT)
            times.append(time.perf_counter() - start)
    return statistics.median(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
