"""The images that are open and their overlays, and a thread that uses idle moments.

In those it surveys a large image that is on the screen, labels the rest of it, and finds out which of the other images
the model doubts most.
"""

import functools
import random
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from ..features.prepared import Cache
from ..settings import Settings
from ..support.parallel import Cancelled, shared_cache
from .image import OpenImage
from .job import Job
from .learning import rehearse
from .live import LiveModel, Shown
from .news import News
from .overlay import Overlay

OPEN_IMAGES, CACHES = 2, 64
FIRST_TILES_SECONDS = 0.7  # for which the first image has the cores to itself
NEWS_SECONDS = 0.7  # between two reports on a large image
RECHECKED, FRESH = 12, 48  # for each model: so many of the most doubtful images are judged again, and so many others
ENOUGH_JUDGED, JUDGING_SECONDS = 12, 2.5  # what the question for the most doubtful image waits for, and how long


class Images:
    """Keeps the last few images open, and the slow features of many more."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._opened = shared_cache(self.read, OPEN_IMAGES)
        self.cache = functools.lru_cache(CACHES)(lambda _number, _cell: Cache())
        self.current: tuple[int, OpenImage] | None = None  # on the screen
        self.small: dict[int, tuple[int, int]] = {}  # the shapes of those that have been there, and are not streamed

    def get(self, number: int) -> OpenImage:
        current = self.current
        return current[1] if current and current[0] == number else self._opened(number)

    def read(self, number: int) -> OpenImage:
        return OpenImage(self._job.sources[number], self._job.reading, self._job.settings)

    def overlay(self, number: int, image: OpenImage, shown: Shown) -> Overlay:
        return Overlay(image, *shown.learned, functools.partial(self.cache, number))


class Gallery:
    def __init__(self, job: Job, images: Images, live: LiveModel, news: News) -> None:
        self._images, self._live, self._news = images, live, news
        self._overlays: dict[int, Overlay] = {}
        self._model = 0  # the number of the one that the overlays and the plan are for
        # A folder may have thousands of images and a model lasts for seconds, so older models' doubts count too.
        self._doubts = dict(job.run.doubts if job.run else {})
        self._turns = random.Random(0).sample(range(len(job.sources)), len(job.sources))
        self._planned: list[int] = []
        self._judged = 0
        self._unrehearsed: Settings | None = job.settings
        threading.Thread(target=self._use_idle_moments, daemon=True).start()

    def show(self, number: int) -> OpenImage:
        image = self._images.get(number)
        with self._news:
            self._images.current = number, image
            self._images.small |= {} if image.raster.streamed else {number: image.raster.shape}
            self._news.notify_all()
        return image

    def overlay(self, number: int) -> Overlay | None:
        """What the model on the screen makes of an image."""
        image = self._images.get(number)
        with self._news:
            if (shown := self._shown()) and number not in self._overlays:
                newest = list(self._overlays.items())[1 - OPEN_IMAGES :]
                self._overlays = dict([*newest, (number, self._images.overlay(number, image, shown))])
                self._news.notify_all()
            return self._overlays.get(number)

    def most_doubtful(self, current: int, seen: Collection[int]) -> int:
        """Choose another image, and if possible one that is not among those `seen`. Unjudged ones come last."""

        def is_known() -> bool:
            return not self._live.is_learning and (
                not self._shown() or not self._planned or self._judged >= ENOUGH_JUDGED
            )

        with self._news:
            self._news.notify_all()
            self._news.wait_for(is_known, JUDGING_SECONDS)
            others = (each for each in (*self._ranked(), *self._turns) if each != current)
            return min(others, key=seen.__contains__, default=current)

    def _shown(self) -> Shown | None:
        """Return the model on the screen. If that is a new one, drop the overlays and plan what it is to judge."""
        shown = self._live.shown
        if shown and shown.number != self._model:
            for overlay in self._overlays.values():
                overlay.is_outdated = True
            self._model, self._overlays, self._judged = shown.number, {}, 0
            self._planned = list(dict.fromkeys([*self._ranked()[:RECHECKED], *self._turns[:FRESH]]))
        return shown

    def _ranked(self) -> list[int]:
        return sorted(self._doubts, key=self._doubts.__getitem__, reverse=True)

    def _use_idle_moments(self) -> None:
        news, reported = self._news, 0.0
        while True:
            with news:
                while not (news.is_over or (work := self._rehearsal() or self._on_the_screen() or self._judging())):
                    news.wait()
                if news.is_over:
                    return
                is_news = bool(self._on_the_screen())
            assert work
            try:
                with suppress(Cancelled):
                    work()
            except Exception:  # the page hears why when it asks for the tiles
                self._images.current = None
            with news:
                if is_news and (time.monotonic() > reported + NEWS_SECONDS or not self._on_the_screen()):
                    reported = time.monotonic()
                    news.announce()
                news.notify_all()

    def _rehearsal(self) -> Callable[[], object] | None:
        """It is due once, when the first image is on the screen."""
        if not (self._unrehearsed and self._images.current):
            return None
        settings, image, self._unrehearsed = self._unrehearsed, self._images.current[1], None

        def work() -> None:
            time.sleep(FIRST_TILES_SECONDS)
            with suppress(Exception):  # that corner may hold no data
                rehearse(image, settings)

        return work

    def _on_the_screen(self) -> Callable[[], object] | None:
        if not self._images.current:
            return None
        number, image = self._images.current
        if image.surveyed < 1:
            return image.survey
        overlay = self._overlays.get(number) if self._shown() and self._live.is_idle else None
        return overlay.advance if overlay and overlay.progress < 1 else None

    def _judging(self) -> Callable[[], object] | None:
        """It begins once the image on the screen has its labels."""
        shown = self._shown()
        if shown and self._planned and self._live.is_idle and any(each.has_begun for each in self._overlays.values()):
            return functools.partial(self._judge, self._planned[0], shown)
        return None

    def _judge(self, number: int, shown: Shown) -> None:
        doubt = 0.0
        with suppress(Exception):  # an image that cannot be read or labeled is of no use to paint on
            doubt = (self._overlays.get(number) or self._images.overlay(number, self._images.read(number), shown)).doubt
        with self._news:
            self._doubts[number], self._judged = doubt, self._judged + 1
            self._planned = [each for each in self._planned if each != number]
            self._turns.append(self._turns.pop(self._turns.index(number)))
