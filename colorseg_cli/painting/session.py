"""All that the page can ask and do, apart from HTTP. Requests come on several threads."""

import logging
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from ..errors import InputError, UsageError, some_of
from ..inputs.source import with_truth_classes
from ..measuring.question import Ratio
from ..reading.truth.classes import name_key
from ..reading.truth.drawn import painted
from ..reading.truth.strokes import MAX_ID, PaintedClass, Sheet, Stroke
from ..support.arrays import Bytes
from ..support.parallel import shared_cache
from ..writing.pages.pyramid import Address
from ..writing.pages.tiles import map_part, photo_part
from .folder import StrokesFolder, strays_in
from .gallery import Gallery, Images
from .job import Job
from .learning import FullFit, QuickFit
from .live import LiveModel
from .model_file import ModelFile
from .news import News
from .overlay import class_counts

Json = dict[str, Any]
Labels = Callable[[slice, slice, int], Bytes]  # gives the classes' ids in rows and columns, at a step

log = logging.getLogger(__name__)


class Session:
    def __init__(self, job: Job) -> None:
        self.job, self.news, self._images = job, News(), Images(job)
        file = ModelFile(job.output, job) if job.output else None
        try:
            self.folder = StrokesFolder(job.strokes, job.images)
            quick = QuickFit(job, self.folder, self._images.get, self._images.cache)
            self._true_classes = [*quick.true_classes(), *(job.run.classes if job.run else ())]
            self._gather_classes()
        except InputError as error:
            raise UsageError(str(error)) from None
        if strays := strays_in(job.strokes, job.images):
            log.warning("these strokes belong to none of the images, and are not used: %s", some_of(strays))
        self.live = LiveModel(job, self.folder, file, quick, self.news)
        self._gallery = Gallery(job, self._images, self.live, self.news)
        self._truth = shared_cache(self._read_truth, 1)

    def close(self, seconds: float) -> None:
        """Give the last strokes so long to reach the model."""
        with self.news:
            self.news.wait_for(lambda: not self.live.is_learning, seconds)
        if self.live.full:
            self.live.full.cancel()
        self.news.end()
        self.folder.close()

    def state(self, after: int = -1, seconds: float = 0) -> Json:
        """Describe all but the images. If the page has the version `after`, wait so long for news."""
        with self.news:
            self.news.wait_for(lambda: self.news.version != after, seconds)
            live, (classes, sheets) = self.live, self.folder.painting
            shown = live.shown
            return {
                "version": self.news.version,
                "classes": [each._asdict() for each in classes],
                "paints": sorted({stroke.paint for sheet in sheets.values() for stroke in sheet.standing}),
                "painted": [number for number, sheet in sheets.items() if sheet.standing],
                "revisions": {number: _revision(sheet) for number, sheet in sheets.items()},
                "model": shown and {"number": shown.number, "origin": shown.origin, "ids": shown.learned.ids},
                "learning": live.is_learning,
                "problem": live.problem,
                "full": live.full and _report_of(live.full),
                "kept": self.job.run.kept if self.job.run else {},
            }

    def show(self, number: int) -> Json:
        """Open an image for the page."""
        image = self._gallery.show(number)
        return {
            "pyramid": image.pyramid._asdict(),
            "streamed": image.raster.streamed,
            "truth": bool(self.job.sources[number].truth),
            "notes": image.raster.notes,
        }

    def strokes(self, number: int) -> Json:
        sheet = self.folder.painting.sheets.get(number)
        return {"revision": _revision(sheet), "strokes": [each._asdict() for each in sheet.strokes] if sheet else []}

    def tile(self, number: int, part: str, address: Address) -> dict[str, bytes]:
        """`part` is "photo", "truth", "labels" or "unsure"."""
        image, step = self._images.get(number), address.step
        rows, columns = (slice(span.start, span.stop) for span in image.pyramid.window(address))
        if step not in image.pyramid.steps or rows.start >= rows.stop or columns.start >= columns.stop:
            raise InputError("the image has no such tile")
        if part == "photo":
            return {part: photo_part(image.rgb(rows, columns, step))}
        if part == "truth":
            return {part: map_part(self._truth(number)[rows, columns][::step, ::step])}
        if part == "labels":
            labels = self._labels(number)
            return {part: map_part(labels(rows, columns, step))} if labels else {}
        overlay = self._gallery.overlay(number)
        return {part: map_part(overlay.window(rows, columns, step, unsure=True))} if overlay else {}

    def numbers(self, number: int) -> Json:
        """Return each class's share of an image, the ratios, and how far the work on a large one has come."""
        image, overlay = self._images.get(number), self._gallery.overlay(number)
        counts, classes = np.zeros(MAX_ID + 1, int), self.folder.painting.classes
        if overlay and (labels := self._labels(number)):
            rows, columns = (slice(0, length) for length in image.raster.shape)
            ids = labels(rows, columns, 1 if overlay.is_whole else image.coarse)
            counts = class_counts(self._with_strokes(number, ids, rows) if self.job.run and overlay.is_whole else ids)
            with self.news:
                self.news.notify_all()  # the overlay is there, so idle work can begin
        total = counts[1:].sum()
        return {
            "shares": {each.id: counts[each.id] / total for each in classes if total},
            "ratios": [_ratio(ratio, classes, counts.tolist()) for ratio in self.job.ratios],
            "whole": not overlay or overlay.is_whole,
            "surveyed": image.surveyed,
            "labeled": overlay.progress if overlay else 1,
        }

    def region(self, number: int, x: int, y: int, step: int) -> list[int]:
        image = self._images.get(number)
        if step not in image.pyramid.steps:
            raise InputError("the image has no such step")
        return image.region(x, y, step, self._labels(number))

    def most_doubtful(self, current: int, seen: Collection[int]) -> int:
        return self._gallery.most_doubtful(current, {*seen, *(self.job.run.kept if self.job.run else ())})

    def add_stroke(self, number: int, stroke: Stroke, seen: Collection[int]) -> None:
        """Images that were `seen` since the last stroke count from now on, so that looking alone changes no model."""
        with self._changing():
            self.folder.add(number, self._images.get(number).raster.shape, stroke)
            with suppress(OSError):
                self.folder.add_seen({each: self._images.small[each] for each in seen if each in self._images.small})

    def set_undone(self, number: int, stroke: str, *, undone: bool) -> None:
        with self._changing():
            self.folder.set_undone(number, stroke, undone=undone)

    def add_class(self, name: str) -> int:
        with self._changing():
            return self.folder.add_class(name, taken=self.live.shown.learned.ids if self.live.shown else ()).id

    def change_class(self, paint: int, name: str, color: str) -> None:
        with self._changing():
            before = self.folder.class_of(paint)
            if name != before.name and self._is_true(before) and not before.value:
                raise InputError("the truth or the results know this class by its name, so that has to stay")
            self.folder.change_class(paint, name=name, color=color)

    def remove_class(self, paint: int) -> None:
        with self._changing():
            if self._is_true(self.folder.class_of(paint)):
                raise InputError("the truth has this class, or the results do, so it has to stay")
            self.folder.remove_class(paint)

    def keep(self, number: int, model: int) -> None:
        """Store the labels on the screen, with the strokes on top, as an image's corrected result."""
        run, overlay, shown = self.job.run, self._gallery.overlay(number), self.live.shown
        if not (run and shown and overlay):
            raise InputError("only the results in an output folder of segment can be corrected")
        if model != shown.number:
            raise InputError("the model has just changed; look again before you keep its labels")
        classes, shape = self.folder.painting.classes, self._images.get(number).raster.shape
        earlier = run.corrected(number, classes) if number in run.kept else None
        read = (lambda rows: earlier(rows, slice(0, shape[1]), 1)) if earlier else overlay.all_rows()
        run.keep(number, shape, lambda rows: self._with_strokes(number, read(rows), rows), classes)
        self.news.announce()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        yield
        self.live.renew()

    def _labels(self, number: int) -> Labels | None:
        """An image with a corrected result shows that, and any other the model's labels."""
        if self.job.run and number in self.job.run.kept:
            return self.job.run.corrected(number, self.folder.painting.classes)
        overlay = self._gallery.overlay(number)
        return overlay.window if overlay else None

    def _with_strokes(self, number: int, ids: Bytes, rows: slice) -> Bytes:
        """Put the strokes on top of some rows of labels, wherever those hold data."""
        classes, sheets = self.folder.painting
        if number not in sheets:
            return ids
        top = painted(sheets[number].standing, {each.id: each.id for each in classes}, rows, slice(0, ids.shape[1]))
        return np.where((top > 0) & (ids > 0), top, ids)

    def _read_truth(self, number: int) -> Bytes:
        """Return the truth that the user gave, which the page shows as outlines."""
        source, grid = self.job.sources[number], self._images.get(number).raster.grid
        truths = source.truths(grid, with_truth_classes(self.job.sources, self.job.reading, self.job.names))
        return truths[0].ids.astype(np.uint8, copy=False) if truths else np.zeros(grid.shape, np.uint8)

    def _is_true(self, painted: PaintedClass) -> bool:
        return any(_is_same(painted, name, value) for name, value in self._true_classes)

    def _gather_classes(self) -> None:
        """Add the classes of the truth and of the run and, to a new folder, those of `--names`."""
        folder, is_new = self.folder, not self.folder.painting.classes
        named = [(name, None) for name in self.job.names if is_new and not (self.job.has_truth and "=" in name)]
        for name, value in [*self._true_classes, *named]:
            classes = folder.painting.classes
            if value and value in (each.value for each in classes):
                continue
            if same := next((each for each in classes if name_key(each.name) == name_key(name)), None):
                if value:
                    folder.change_class(same.id, value=value)
            elif name == value and not is_new and not all(each.value for each in classes):
                names = ", ".join(each.name for each in classes)
                raise InputError(f"say with --names which of the truth's numbers or colors stand for {names}")
            else:
                folder.add_class(name, value)


def _is_same(painted: PaintedClass, name: str, value: str | None) -> bool:
    return painted.value == value if value else name_key(painted.name) == name_key(name)


def _revision(sheet: Sheet | None) -> int:
    return zlib.crc32(repr([(each.id, each.undone) for each in sheet.strokes]).encode()) if sheet else 0


def _ratio(ratio: Ratio, classes: Collection[PaintedClass], counts: list[int]) -> Json:
    """A ratio may name a class that is yet to be added."""
    try:
        shares = ratio.resolve({label: each.name for label, each in enumerate(classes, 1)})
    except UsageError as error:
        return {"name": ratio.name, "value": None, "problem": str(error)}
    value = shares.of({label: counts[each.id] for label, each in enumerate(classes, 1)})
    return {"name": ratio.name, "value": value, "problem": ""}


def _report_of(full: FullFit) -> Json:
    report: Json = {"stage": full.stage, "progress": full.progress, "error": full.error, "result": None}
    if full.learned and full.scores:
        kind, tried = full.learned.model.labeler.kind, full.scores.tried
        scores = {learner: score for learner, score in tried.items() if not np.isnan(score)}
        report["result"] = {"learner": kind, "scores": scores, "sparse": bool(full.scores.is_sparse)}
    return report
