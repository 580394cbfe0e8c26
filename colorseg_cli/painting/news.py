"""The lock that a session's threads share, and how they tell the page that something has changed."""

import threading


class News(threading.Condition):
    version = 0  # grows with each change that the page should hear of
    is_over = False  # whether the session has ended

    def announce(self) -> None:
        with self:
            self.version += 1
            self.notify_all()

    def end(self) -> None:
        self.is_over = True
        self.announce()
