"""The preview."""

from ...settings import Settings
from ..previews import is_palette, preview_file
from .base import Output, Subject, Writer


class Previews(Output):
    def is_wanted(self, settings: Settings) -> bool:
        return settings.preview != "none"

    def files(self, subject: Subject) -> dict[str, Writer]:
        result, style = subject.result, subject.settings.preview
        rows = subject.compressed_labels() if is_palette(result, style) else None
        return {".png": lambda file: file.writelines(preview_file(result, style, rows))}
