"""The model on the screen. A thread keeps it in step with the strokes, and it shows only once it is saved."""

import threading
from dataclasses import replace
from typing import NamedTuple

from ..errors import InputError
from ..support.parallel import available_cores, working
from .folder import Painting, StrokesFolder
from .job import Job
from .learning import FullFit, Learned, QuickFit, described, ids_of
from .model_file import ModelFile, named
from .news import News

QUICK, FULL, RUN = "quick", "full", "run"  # where a model comes from; the last is that of a `segment` folder
RETRY_SECONDS = 3  # after a model could not be made or saved


class Shown(NamedTuple):
    learned: Learned
    number: int  # grows whenever the labels change

    @property
    def origin(self) -> str:
        return self.learned.model.painted.partition(" ")[0]


class LiveModel:
    """A model's `painted` holds its origin and the digest of its strokes, so that a restart knows if it is current."""

    def __init__(self, job: Job, folder: StrokesFolder, file: ModelFile | None, quick: QuickFit, news: News) -> None:
        self._job, self._folder, self._file, self._quick, self._news = job, folder, file, quick, news
        self._asked, self._answered = 1, 0  # how often a new model was wanted
        self._chosen: Learned | None = None  # that of a full fit, which returns whenever the strokes are as they were
        self.shown: Shown | None = None
        self.full: FullFit | None = None
        self.problem = ""

        model = (file and file.earlier) or (job.run and replace(job.run.model, painted=RUN))
        if model and all(ids := ids_of(model, folder.painting.classes)):
            self._show(Learned(model, ids))
            self._chosen = Learned(model, ids) if model.painted.startswith(FULL) else None
        threading.Thread(target=self._keep_learning, daemon=True).start()

    @property
    def is_learning(self) -> bool:
        return self._answered != self._asked

    @property
    def is_idle(self) -> bool:
        return not (self.is_learning or (self.full and not (self.full.learned or self.full.error)))

    def renew(self) -> None:
        """Call this after any change to the strokes or classes."""
        with self._news:
            self._asked += 1
            self._news.announce()

    def start_full_fit(self) -> None:
        if not (self._file and self.shown and self.shown.origin != RUN):
            raise InputError("there is no model of these strokes yet")
        with self._news:
            if self.full:
                self.full.cancel()
            self.full = FullFit(self._job, self._folder, self._news.announce)
            self._news.announce()

    def end_full_fit(self, *, keep: bool) -> None:
        """Take its model, or else cancel it. If there is none, go back to the quick model."""
        with self._news:
            full, self.full = self.full, None
            if full and full.learned and keep:
                self._chosen = _marked(full.learned, FULL, self._quick.digest(self._folder.painting))
            elif full:
                full.cancel()
            elif not keep:
                self._chosen = None
            self.renew()

    def _keep_learning(self) -> None:
        news = self._news
        while True:
            with news:
                news.wait_for(lambda: self.is_learning or news.is_over, RETRY_SECONDS if self.problem else None)
                if news.is_over:
                    return
                asked, problem = self._asked, ""
            try:
                with working(threads=available_cores()):
                    if learned := self._learned(self._folder.painting):
                        self._show(learned)
            except Exception as error:
                problem = described(error) if asked == self._asked else ""  # a change may have come in between
            with news:
                self._answered, self.problem = asked, problem
                news.announce()

    def _learned(self, painting: Painting) -> Learned | None:
        """A model stays until the strokes give another. A run's stays until they show all of its classes."""
        last, digest = self.shown and self.shown.learned, self._quick.digest(painting)
        if self._chosen and self._chosen.model.painted == f"{FULL} {digest}":
            return self._chosen
        if not self._file or (last and last.model.painted == f"{QUICK} {digest}"):
            return last
        fitted = self._quick.fit(painting)
        if not fitted or (last and last.model.painted == RUN and set(last.ids) - set(fitted.ids)):
            return last
        return _marked(fitted, QUICK, digest if painting.sheets is self._folder.painting.sheets else f"after {digest}")

    def _show(self, learned: Learned) -> None:
        classes, last = {each.id: each for each in self._folder.painting.classes}, self.shown
        if self._file:
            if learned.model.painted != RUN and classes.keys() >= set(learned.ids):
                learned = learned._replace(model=named(learned.model, [classes[each] for each in learned.ids]))
            self._file.save(learned.model)
        is_new = not last or last.learned.model.labeler is not learned.model.labeler
        self.shown = Shown(learned, (last.number if last else 0) + is_new)


def _marked(learned: Learned, origin: str, digest: str) -> Learned:
    return learned._replace(model=replace(learned.model, painted=f"{origin} {digest}"))
