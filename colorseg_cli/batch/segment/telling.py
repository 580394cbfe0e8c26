"""What the user should hear about results that succeeded."""

import logging
from collections.abc import Mapping
from typing import Any, Self

from ...errors import some_of

log = logging.getLogger(__name__)


class Teller:
    """Passes on each image's notes as they come, and names the suspect images at the end."""

    def __enter__(self) -> Self:
        self._suspect: list[str] = []
        return self

    def tell(self, name: str, values: Mapping[str, Any]) -> None:
        if values.get("note"):
            log.log(logging.INFO if values["clusters"] else logging.WARNING, "%s: %s", name, values["note"])
        if values.get("suspect") == "yes":
            self._suspect.append(name)

    def __exit__(self, *_: object) -> None:
        if self._suspect:
            log.warning(
                "%d image(s) are unlike those that the model was fitted to, so their results are suspect: %s",
                len(self._suspect),
                some_of(self._suspect, 20),
            )
