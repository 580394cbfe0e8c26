"""Segment color images. The names below load on first use, so that the command line starts quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "3.0.0"

if TYPE_CHECKING:
    from .api.arguments import Truth as Truth
    from .api.measuring import Change as Change
    from .api.measuring import change as change
    from .api.measuring import measure as measure
    from .api.reading import load_settings as load_settings
    from .api.reading import read as read
    from .api.reading import read_truth as read_truth
    from .api.scoring import evaluate as evaluate
    from .api.segmenting import fit as fit
    from .api.segmenting import segment as segment
    from .api.summarizing import Summary as Summary
    from .api.summarizing import summarize as summarize
    from .errors import ColorsegError as ColorsegError
    from .errors import InputError as InputError
    from .errors import UsageError as UsageError
    from .measuring.measurement import Measurement as Measurement
    from .models.model import Model as Model
    from .models.model import ModelClass as ModelClass
    from .reading.raster import Raster as Raster
    from .segmentation import Segmentation as Segmentation
    from .settings import Settings as Settings

_MODULES = {
    "load_settings": "api.reading",
    "read": "api.reading",
    "read_truth": "api.reading",
    "fit": "api.segmenting",
    "segment": "api.segmenting",
    "measure": "api.measuring",
    "evaluate": "api.scoring",
    "summarize": "api.summarizing",
    "Summary": "api.summarizing",
    "change": "api.measuring",
    "Change": "api.measuring",
    "Truth": "api.arguments",
    "ColorsegError": "errors",
    "InputError": "errors",
    "UsageError": "errors",
    "Measurement": "measuring.measurement",
    "Model": "models.model",
    "ModelClass": "models.model",
    "Raster": "reading.raster",
    "Segmentation": "segmentation",
    "Settings": "settings",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_MODULES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
