"""What a `segment` run was asked to do."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...config import Masks, path_lines
from ...inputs.discovery import Input
from ...inputs.pairing import Location
from ...models.document import read_raw_document
from ...reading.options import ReadOptions
from ...settings import Settings
from ..jobs import find_images
from ..ledger.journal import Json, recipe_of

if TYPE_CHECKING:
    from ...models.model import Model


@dataclass(frozen=True, kw_only=True)
class Request:
    paths: Sequence[str]
    output: str
    settings: Settings
    model_path: str | None
    model_stack: tuple[str, ...]  # the endings of the band files that the model was fitted to
    masks: tuple[Location, ...]
    reading: ReadOptions
    force: bool
    keep_missing: bool | None  # None keeps them too, but takes a folder without images for a mistake

    def inputs(self, output: str | None, known: Collection[str] = ()) -> list[Input]:
        required = not self.keep_missing
        return find_images(
            self.paths,
            output,
            *self.masks,
            reading=self.reading,
            fitted=self.model_stack,
            required=required,
            known=known,
        )

    def load_model(self) -> "Model | None":
        if self.model_path is None:
            return None
        from ...models.model import Model

        model = Model.load(self.model_path)
        model.labeler.prepare()
        return model

    def recipe(self) -> Json:
        recipe = recipe_of(self.settings, model=self._model_digest(), masked=bool(self.masks), **self._reading_keys())
        if self.model_path:
            recipe.pop("product_scale", None)  # the model fixes it, and an old model's is not the default
        return {"preview": "classes" if self.model_path else "mean", **recipe}

    def config_lines(self) -> list[str]:
        """A config that repeats the run."""
        masks = Masks(tuple(map(str, self.masks)), tuple(each.suffix for each in self.masks), self.reading.mask_values)
        keys = self._reading_keys()
        return [
            self.settings.to_yaml(),
            *path_lines(self.model_path, masks, keys["stack"], keys.get("class_field"), mosaic=self.reading.mosaic),
        ]

    def _reading_keys(self) -> dict[str, str | None]:
        values = ";".join(self.reading.mask_values).rstrip(";")
        stack = () if self.reading.stack == self.model_stack else self.reading.stack
        keys = {"stack": ",".join(stack) or None, "mask_values": values or None}
        return {**keys, "class_field": self.reading.class_field} if values else keys

    def _model_digest(self) -> str | None:
        if self.model_path is None:
            return None
        from hashlib import sha256

        return sha256(json.dumps(read_raw_document(self.model_path), sort_keys=True).encode()).hexdigest()
