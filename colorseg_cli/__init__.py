"""Segment color images. The names below load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "2.0.0"
__all__ = [
    "ColorsegError",
    "Measurement",
    "Model",
    "Segmentation",
    "Settings",
    "evaluate",
    "fit",
    "load_settings",
    "measure",
    "read",
    "read_truth",
    "segment",
]

if TYPE_CHECKING:
    from .api import (
        ColorsegError,
        Measurement,
        Model,
        Segmentation,
        Settings,
        evaluate,
        fit,
        load_settings,
        measure,
        read,
        read_truth,
        segment,
    )


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module(".api", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
