"""The classes that one truth or mask file names."""

import math
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from ...errors import InputError
from ..annotations.layer import Layer
from ..class_tables import StoredClass, class_names, stored_classes
from .paired import Paired
from .strokes import is_strokes, read_classes
from .values import NamedClass, class_values, is_value

BACKGROUND, IGNORED = "background", "__ignore__"
REGION = "Region*"
UNCLASSIFIED = "object"  # the class of all features in a file that has no classes
SYNONYMS = {"background": BACKGROUND, "_background_": BACKGROUND, "__background__": BACKGROUND, "ignore*": IGNORED}
# Without case and underscores. Text is preferred, so these serve as well for the names as for the codes.
CLASS_FIELDS = ("class", "classname", "classification", "label", "category", "landcover", "cover", "landuse")
CODE_FIELDS = ("classid", "classvalue", "classcode", "code", "value", "dn", "gridcode")
NAME_FIELDS = ("object", "name", "zone", "id", "fid")


def classes_in(layer: Layer, field: str | None) -> list[str | None]:
    """Return each feature's class as text, or None if it has none."""
    if ("classes", field) not in layer.derived:
        chosen = field or layer.class_field or _guess_class_field(layer)
        texts: list[str | None] = _column(layer, chosen) if chosen else [UNCLASSIFIED] * len(layer.features)
        if layer.exhaustive and None in texts:  # left out, it would pass for background
            raise InputError(f"shape {texts.index(None) + 1} has no {chosen}")
        layer.derived["classes", field] = [text and usual_name(text) for text in texts]
    return layer.derived["classes", field]


def true_classes_in(layer: Layer, field: str | None) -> list[str | None]:
    """QuPath ignores classes that end in an asterisk. Its regions only frame other shapes, and so are left out."""
    classes = classes_in(layer, field)
    if not layer.from_qupath:
        return classes
    return [None if name == REGION else IGNORED if name and name.endswith("*") else name for name in classes]


def names_in(layer: Layer, field: str | None) -> list[str]:
    """Name each feature: by `field`, or by a property or id that tells all apart, or else by its number from 1."""
    if field:
        names = _column(layer, field)
    else:
        fields = {_plain(name): name for name in layer.fields}
        likely = [fields[name] for name in NAME_FIELDS if name in fields]
        likely += [name for plain, name in fields.items() if plain.endswith(NAME_FIELDS[1:]) or _is_text(layer, name)]
        ids = [feature.id for feature in layer.features]
        if (
            any(ids) and not layer.from_qupath and list(map(str, ids)) != list(map(str, range(len(ids))))
        ):  # those say nothing
            likely.append(layer.id_field)
        columns = (_column(layer, name) for name in likely)
        names = next((each for each in columns if len(set(each) - {None}) == len(each)), [None] * len(layer.features))
    return [name or (f"feature {number}" if field else str(number)) for number, name in enumerate(names, 1)]


def table_of(path: str, paired: Paired, sidecars: Collection[str] | None = None) -> dict[int, StoredClass]:
    """Return the classes that a label map names, by the values in its pixels, or those of strokes by their ids."""
    if is_strokes(path):
        return {each.id: StoredClass(each.name, each.value, None) for each in read_classes(path)}
    if own := dict(enumerate(paired.classes, 1)) or stored_classes(path):
        return own
    return {value: StoredClass(name, str(value), None) for value, name in class_names(path, sidecars).items()}


def values_by_key(classes: Iterable[NamedClass]) -> dict[str, int]:
    """Index the classes by `name_key`. Unless one is called so, the background is 0, whatever else that is called."""
    return {BACKGROUND: 0} | {name_key(each.name): each.value for each in classes}


def value_of(stored: StoredClass, by_key: Mapping[str, int]) -> int:
    """Look up a class of a file's table in `values_by_key`. A name that is a number stands for itself."""
    known = (by_key[key] for key in map(name_key, filter(None, (stored.name, stored.value))) if key in by_key)
    if (found := next(known, class_values(stored.name)[-1] if is_value(stored.name) else None)) is None:
        raise InputError("the file changed while it was being read")
    return found


def name_key(name: str) -> str:
    """Names are the same in any letter case, except for short codes, such as a geologic map's Qa and QA."""
    return usual_name(name).casefold() if len(name) > 2 else name


def is_chosen(name: str, choices: tuple[int | str, ...]) -> bool:
    """Whether a class is chosen, by its name or its value."""
    value = 0 if name == BACKGROUND else class_values(name)[0] if is_value(name) else None
    return value in choices or is_named(name, choices)


def is_named(name: str, choices: tuple[int | str, ...]) -> bool:
    names = {usual_name(choice).casefold() for choice in choices if isinstance(choice, str)}
    return usual_name(name).casefold() in names


def usual_name(name: str) -> str:
    return SYNONYMS.get(name.lower(), unicodedata.normalize("NFC", name))


def _guess_class_field(layer: Layer) -> str | None:
    fields = [] if layer.in_pixels else [name for name in layer.fields if any(_column(layer, name))]
    if not fields:
        return None
    texts = [name for name in fields if _is_text(layer, name)]
    by_name = [name for name in fields if _plain(name) in CLASS_FIELDS]
    codes = [name for name in fields if _plain(name) in CODE_FIELDS]
    # A code's names are in the text that goes with it one to one, not in a remark.
    named = [name for name in texts if all(_alike(layer, name, code) for code in by_name or codes)]
    choices = [name for name in by_name if name in texts] or named or by_name or codes or fields
    if not all(_alike(layer, choices[0], other) for other in choices[1:]):
        raise InputError(f"its classes could be in any of the fields {', '.join(choices)}; choose with --class-field")
    return choices[0]


def _alike(layer: Layer, first: str, second: str) -> bool:
    """Whether two fields group the features in the same way."""
    one, other = _column(layer, first), _column(layer, second)
    return len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True)))


def _column(layer: Layer, field: str) -> list[str | None]:
    fields = layer.fields
    found = field if field in fields else next((name for name in fields if name.lower() == field.lower()), None)
    if found is None and field.lower() == layer.id_field.lower():
        ids = [_text(feature.id) for feature in layer.features]
        if any(ids):
            return ids
    if found is None and layer.features:
        raise InputError(f"it has no field {field!r}; its fields are {', '.join(fields) or 'none'}")
    return [_text(feature.properties.get(found or field)) for feature in layer.features]


def _is_text(layer: Layer, field: str) -> bool:
    values = (feature.properties.get(field) for feature in layer.features)
    return any(isinstance(value, str) and value.strip() and not is_value(value) for value in values)


def _text(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():  # a column of whole numbers with gaps comes as floats
        value = int(value)
    return unicodedata.normalize("NFC", str(value)).rstrip("\0").strip() or None


def _plain(field: str) -> str:
    return field.lower().replace("_", "").replace(" ", "")
