"""All that is known of earlier releases' journals, and of a `segment` folder's tables where its journal is damaged.

An old journal is converted as it is read. It knew files by other marks than their digests. Those stay in an entry as
`kind:mark` until the file is next read, and `digest_like` makes the same mark of a file as it is now.
"""

import csv
import io
import json
import logging
import math
import os
import shutil
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from ...errors import InputError, UsageError
from ...reading.sidecars import METADATA, substance_of
from ...settings import ALLOWED, Settings
from ...support.layout import LABELS, TABLES
from ...support.signature import is_signed, stamp
from ...writing.tables import csv_text, table_rows, text_in
from .journal import IMAGE, STATUS, UNKNOWN, VERSION, Entry, Json, digest, digest_of, facts, recipe_of

if TYPE_CHECKING:
    from .ledger import Ledger

log = logging.getLogger(__name__)

Upgraded = tuple[Json, list[Entry]]
DAMAGE = KeyError, TypeError, ValueError, IndexError, AttributeError, OSError, csv.Error, UsageError


def upgraded(ledger: "Ledger", data: bytes, recipe: Json | None) -> Upgraded:
    """Convert a journal of version 1 or 2: a header and entries, each a JSON object on a line."""
    lines = []
    for line in data.splitlines():
        with suppress(ValueError, RecursionError):
            lines += [parsed] if isinstance(parsed := json.loads(line), dict) else []
    old: Json = lines.pop(0) if lines and "version" in lines[0] else {"version": 2}
    if old["version"] not in (1, 2, VERSION):
        raise UsageError(f"{ledger.journal} is from a newer colorseg; upgrade, or choose another output folder")
    convert = {"segment": _segment, "measure": _measure, "sweep": _sweep}.get(ledger.command, _beside_segment)
    header, entries = convert(ledger, old, lines, recipe)
    tables, sizes = Entry(""), iter((old.get("tables") or [])[::3])
    for name in TABLES[ledger.command]:
        if (size := stamp([ledger.path(name)])[0]) >= 0:
            tables.written[name] = [next(sizes, size), 0, "any:"]
        else:
            next(sizes, None)
    return header, [tables, *entries]


def _each(convert: Callable[[Json], Entry], lines: Iterable[Json]) -> list[Entry]:
    entries = []
    for line in lines:
        with suppress(*DAMAGE):
            entries.append(convert(line))
    return entries


# The old marks of files.

PIECE, PIECES = 1 << 16, 16
PACKED = (".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".jp2")  # in which any change shows all over the file


def _crc(path: str, pieces: int = 0) -> int:
    """Sum up all of a file, or about so many evenly spaced pieces."""
    value = 0
    with open(path, "rb", buffering=0) as file:
        size = os.path.getsize(path)
        for at in range(0, size, max(PIECE, size // pieces if pieces else 0)):
            value = zlib.crc32(os.pread(file.fileno(), PIECE, at), value)
    return value


def _dated(date: int, path: str) -> str:
    """Two files hardly share a date to the nanosecond, but many do to the second."""
    return f"{date}" if date % 10**9 else f"{date} {digest_of(os.path.basename(path))}"


def _counts(pixels: Iterable[tuple[Any, Any]]) -> str:
    return digest_of(sorted((int(label), int(count)) for label, count in pixels if int(label) and int(count)))


def _counted(path: str) -> str:
    """A GIS can edit a TIFF in place, so that only its pixels show it."""
    import numpy as np

    from ...reading.image import read_image

    counts = Counter[int]()
    for part in read_image(path, math.inf, raw=True).map(lambda _, block: np.bincount(block.pixels.ravel())):
        counts.update(dict(enumerate(part.tolist())))
    return _counts(counts.items()) if is_signed(path) else ""


MARKS: dict[str, Callable[[str], object]] = {
    "any": lambda path: "",
    "signed": is_signed,
    "crc": _crc,
    "pieces": lambda path: _crc(path, PIECES),
    "counts": _counted,
    # These change when a file is copied, so they can show only that it is the same.
    "date": lambda path: os.stat(path).st_mtime_ns,
    "date of": lambda path: _dated(os.stat(path).st_mtime_ns, path),
    "date and pieces": lambda path: f"{os.stat(path).st_mtime_ns} {_crc(path, PIECES)}",
}


def digest_like(known: str, path: str) -> str:
    kind = known.partition(":")[0]
    with suppress(*DAMAGE, InputError):
        return f"{kind}:{MARKS[kind](path)}"
    return ""


def is_weak(known: str) -> bool:
    return known.startswith("date")


def _read_files(paths: Sequence[str], stamps: list[int]) -> tuple[list[str], list[int], list[str]]:
    """Give an entry's `reads`, `stamps` and `digests`. Old journals had the stamps of all files, but not the paths."""
    stamps = [int(number) for number in stamps] or [-1] * 3
    reads = [*paths, *[f"{UNKNOWN}file"] * (len(stamps) // 3)][: len(stamps) // 3]
    return reads, stamps, [f"date of:{_dated(stamps[1], paths[0])}", *(f"date:{date}" for date in stamps[4::3])]


def _without_statistics(stamps: list[int], paths: Iterable[str]) -> list[int]:
    """An `.aux.xml` file with nothing but statistics counted as a source."""
    for path in paths if len(stamps) > 3 else ():
        if not substance_of(path + METADATA) and (size := os.path.getsize(path + METADATA)) in stamps[3::3]:
            at = 3 * stamps[::3].index(size, 1)
            stamps = stamps[:at] + stamps[at + 3 :]
    return stamps


# segment

V1_IMAGE_COLUMNS = ("image", "status", "error", "labels", "width", "height", "clusters", "turi", "unexplained", "note")
V1_CLUSTER_COLUMNS = (
    *("image", "label", "class", "pixels", "fraction", "area", "color", "prototype"),
    *("x", "y", "left", "top", "right", "bottom"),
)
ENTRY_COLUMNS = ("image", "status", "error", "labels", "corrected")  # these come from the entry, not from an output
# The keys in which `landcover` has changed, as each release had them. None is the default.
LANDCOVER = (
    {"algorithm": None, "scaling": None, "smoothing": 1, "learner": None, "median": 2, "denoise": None},
    {"algorithm": "mixture", "scaling": "auto", "smoothing": 2, "learner": "prototypes", "median": 2, "denoise": None},
)


def _segment(ledger: "Ledger", old: Json, lines: list[Json], recipe: Json | None) -> Upgraded:
    is_first = old["version"] == 1
    recipes: list[tuple[Json, int]] = []
    with suppress(*DAMAGE):
        stored = [{**old["settings"], "model": old["model"], "masked": old["masked"]}] if is_first else old["recipes"]
        recipes = [_segment_recipe({"version": old["version"], **each}, recipe) for each in stored]
    from_first = [is_first or each.get("version") == 1 for each in (stored if recipes else ())]

    def convert(line: Json) -> Entry:
        if is_first:
            rows = [_rows(line[key], columns) for key, columns in V1_COLUMNS.items()]
            line = {**line, "recipe": 0, **_values(rows[0][0], rows[1]), "error": rows[0][0]["error"]}
        entry = Entry(line["name"], line["stem"], [line["source"]], error=line.get("error", ""))
        if not line.get("files"):
            return entry
        paths = line.get("bands") or entry.reads
        stamps = _without_statistics(line.get("stamp", []), map(ledger.path, paths))
        entry.reads, entry.stamps, entry.digests = _read_files(paths, stamps)
        if (content := line.get("content")) is not None:
            is_sure = entry.stamps[0] < 2 * PIECE * PIECES or entry.reads[0].lower().endswith(PACKED)
            entry.digests[0] = f"pieces:{content}" if is_sure else f"date and pieces:{entry.stamps[1]} {content}"
        if 0 <= (number := line.get("recipe", -1)) < len(recipes):
            entry.recipe, entry.revision = digest_of(recipes[number][0]), recipes[number][1]
            if from_first[number] and entry.reads[0].lower().endswith((".tif", ".tiff", ".btf")):
                entry.revision = 0  # they are now read differently
        values = {"image": line.get("image", {}), "clusters": line.get("clusters", {})}
        for name, size in sorted(line["files"].items(), key=lambda file: not file[0].startswith(LABELS)):
            mark = "any:" if name.endswith(".xml") else "signed:True"
            if not entry.written and "checksum" in line:
                mark = f"crc:{line['checksum']}"
            elif not entry.written and name.endswith(".tif"):
                mark = f"counts:{_counts(zip(*map(values['clusters'].get, ('label', 'pixels')), strict=True))}"
            entry.written[name.replace(f"/{entry.stem}", "/*", 1)] = [size, line.get("written", 0), mark]
        entry.stale = line.get("stale", "")
        return entry.with_values({**values, "parts": [len(line.get("bands", ())), 0]})

    entries = _each(convert, {line.get("source"): line for line in lines if "name" in line}.values())
    header: Json = {"entries": old.get("records", len(entries))} if old.get("tables") else {}
    with suppress(*DAMAGE):
        header["recipe"] = recipes[old.get("current", 0)][0]
    return header, entries


V1_COLUMNS = {"image_row": V1_IMAGE_COLUMNS, "cluster_rows": V1_CLUSTER_COLUMNS}


def _segment_recipe(old: Json, asked: Json | None) -> tuple[Json, int]:
    """Return a recipe in today's form, and its revision. A preset that has changed since is no change of the user's."""
    settings = Settings().updated({key: value for key, value in old.items() if key in ALLOWED})
    recipe = recipe_of(settings, **{key: value for key, value in old.items() if key not in (*ALLOWED, "version")})
    if "model" in recipe:  # as such a model now opens
        recipe.setdefault("nodata", "declared")
    if asked is None:
        return recipe, 1
    if old["version"] == 1 and (recipe.get("preview"), asked.get("preview")) == ("mean", "classes"):
        recipe["preview"] = "classes"  # a model's previews have other colors now, which is no reason to redo them
    changed = {(key, recipe.get(key)) for key in {**recipe, **asked} if recipe.get(key) != asked.get(key)}
    if changed and asked.get("denoise") and all(pair in LANDCOVER[old["version"] - 1].items() for pair in changed):
        return asked, 0
    return recipe, 1


def recovered(ledger: "Ledger") -> dict[str, Entry]:
    """Make an entry for each result in a `segment` folder's tables that the journal has lost."""
    entries, stems = {}, {entry.stem for entry in ledger.entries.values()}
    with suppress(*DAMAGE):
        clusters = defaultdict(list)
        for row in table_rows(ledger.path("clusters.csv")):
            clusters[row["image"]].append(row)
        for row in table_rows(ledger.path("images.csv")):
            name, (stem, ending) = row["image"], os.path.splitext(row["labels"].removeprefix(LABELS))
            path, template = ledger.path(row["labels"]), f"{LABELS}*{ending}"
            if stem and ".." not in stem.split("/") and stem not in stems and name not in ledger.entries:
                counts = _counts((each["label"], each["pixels"]) for each in clusters[row["image"]])
                entry = entries[name] = Entry(name, stem, *_read_files([UNKNOWN + name], []), error=row["error"])
                entry.written[template] = [stamp([path])[0], 0, f"counts:{counts}"]
                if row.get("corrected") == "yes":
                    entry.written[template], entry.edits = facts(path), [template]
                if row["status"] == "stale":  # the tables add the reason to the note themselves
                    entry.stale, row["note"] = "it was so before the journal was damaged", ""
                entry.with_values(_values(row, clusters[row["image"]]))
    return entries


def _values(image: dict[str, str], clusters: list[dict[str, str]]) -> Json:
    """Cells keep their text."""
    columns = [column for column in clusters[0] if column not in ENTRY_COLUMNS] if clusters else []
    return {
        "image": {column: text_in(cell) for column, cell in image.items() if cell and column not in ENTRY_COLUMNS},
        "clusters": {column: [text_in(row[column]) for row in clusters] for column in columns},
    }


def _rows(text: str, columns: Sequence[str]) -> list[dict[str, str]]:
    return [dict(zip(columns, cells, strict=False)) for cells in csv.reader(io.StringIO(text, newline=""))]


# measure, whose rows lay in packs: files of small CSV tables, one after another


def _measure(ledger: "Ledger", old: Json, lines: list[Json], recipe: Json | None) -> Upgraded:
    """The rows stay until the next run measures them by today's definitions."""
    columns: dict[str, list[str]] = {}

    def convert(line: Json) -> Entry:
        stem = line["outlines"].removeprefix("outlines/").removesuffix(".geojson") or os.path.splitext(line["name"])[0]
        entry = Entry(line["name"], stem, [line["source"]], error=line["error"])
        if line["outlines"]:
            entry.written["outlines/*.geojson"] = [line["outline_bytes"], 0, "signed:True"]
            files = ledger.path(line["source"]), ledger.path(line["outlines"]), ledger.journal
            labels, outlines, journal = stamp(files)[1::3]
            if [labels] == line["stamp"][1:2] and outlines > journal:  # a copy's dates say nothing
                entry.written["outlines/*.geojson"][2] = "later:"  # edited, though its size may be the same
        if not line["pack"]:
            return entry
        entry.reads, entry.stamps, entry.digests = _read_files(entry.reads, line["stamp"])
        if entry.reads[0].startswith(LABELS):  # in its own folder, `segment` removed the tables with a label map
            entry.digests[0], entry.origins = digest(ledger.path(entry.reads[0])), [[entry.reads[0], ""]]
        entry.recipe = digest_of(recipe) if recipe and not line["error"] else "other" * bool(line["error"])
        rows = {}
        with open(f"{ledger.state}/measure/{os.path.basename(line['pack'])}", "rb") as pack:
            for table, (start, stop) in line["spans"].items():
                text = os.pread(pack.fileno(), stop - start, start).decode(errors="surrogateescape")
                reader = csv.DictReader(io.StringIO(text, newline=""))
                cells = [list({**row, "image": IMAGE, "status": STATUS}.values()) for row in reader]
                columns[table] = list(reader.fieldnames or ())
                rows[table] = csv_text([columns[table], *cells])
        return entry.with_values({"rows": rows, "notes": line["notes"]})

    entries = _each(convert, {line.get("name"): line for line in lines}.values())
    present = {table: each for table, each in columns.items() if os.path.exists(ledger.path(f"{table}.csv"))}
    return {"columns": present, "overview": ["measured.csv", "outlines"]} if present else {}, entries


# sweep, which knew its grid only by a digest

V1_KEYS = (
    *("algorithm", "clusters", "space", "intensity_weight", "bands", "nodata", "scaling", "median", "estimator"),
    *("radius", "fuzzifier", "init", "starts", "seed", "tolerance", "max_iterations", "rough_threshold", "smoothing"),
    *("min_region", "regions", "coarseness", "preview", "memberships", "max_megapixels"),
)
V2_KEYS = (
    *("nodata", "bands", "median", "space", "intensity_weight", "scaling", "algorithm", "estimator", "radius"),
    *("fuzzifier", "init", "starts", "seed", "tolerance", "max_iterations", "rough_threshold", "learner", "regions"),
    *("clusters", "coarseness", "smoothing", "min_region"),
)


def _sweep(ledger: "Ledger", old: Json, lines: list[Json], recipe: Json | None) -> Upgraded:
    def convert(line: Json) -> Entry:
        is_there = os.path.isdir(line.get("folder", ""))  # the path was absolute, and the project may have moved
        path = ledger.relative(f"{line['folder']}/{line['name']}") if is_there else UNKNOWN + line["name"]
        entry = Entry(line["name"], line["name"], *_read_files([path], line["stamp"]), digest_of(recipe), 1)
        if old["version"] == 1 and path.lower().endswith((".tif", ".tiff")):
            raise ValueError("TIFF files are now read differently")
        pictures = [_thumbnail(jpeg) if jpeg else {} for jpeg in line["pictures"] or ()]
        return entry.with_values({"scores": line["scores"], "pictures": pictures, "legends": line.get("legends", [])})

    entries = _each(convert, lines) if recipe and old.get("grid") == _grid_digest(old["version"], recipe) else []
    if recipe and len(entries) < len(lines):
        aside = ledger.path(f"version{old['version']}")
        os.makedirs(aside, exist_ok=True)
        for name in TABLES["sweep"]:
            if os.path.isfile(ledger.path(name)) and not os.path.lexists(f"{aside}/{name}"):
                shutil.copy2(ledger.path(name), aside)
        log.warning("not all scores of the earlier release carry over, so its tables are kept in %s", aside)
    return {}, entries


def _thumbnail(jpeg: str) -> Json:
    """Each picture was a small JPEG in base64, with labels in their mean colors."""
    from base64 import b64decode

    from PIL import Image

    from ...writing.pages.pyramid import Address, Pyramid

    pyramid = Pyramid.of(Image.open(io.BytesIO(b64decode(jpeg))).size[::-1])
    return {"pyramid": pyramid._asdict(), "tiles": {Address(1, 0, 0).name: {"photo": jpeg}}, "thumbnail": True}


def _grid_digest(version: int, recipe: Json) -> str | None:
    """Return what a release stored for this sweep, or None if it would be scored differently today."""
    from ...reading.truth.values import values_or_names

    grid, keys = [Settings().updated(each).as_dict() for each in recipe["grid"]], (V1_KEYS, V2_KEYS)[version - 1]
    if any(key not in keys for each in recipe["grid"] for key in each):
        return None
    get, match = recipe.get, recipe["match"]
    if version == 2:
        masking = get("stack", []), values_or_names(get("mask_values", [])), get("class_field")
        scoring = match, get("ignore", []), get("outside"), get("classes", [])
        stored: Any = [[[each[key] for key in keys] for each in grid], masking, scoring]
    elif recipe.keys() - {"grid", "match", "ignore"} or match == "none" or any(map(_is_new_since_1, grid)):
        return None
    else:
        stored = [[{key: {**each, "preview": "mean"}[key] for key in keys} for each in grid], match, get("ignore", [])]
    return sha256(json.dumps(stored).encode()).hexdigest()


def _is_new_since_1(settings: Json) -> bool:
    return bool(settings["regions"] or settings["nodata"] != "auto")


# evaluate and review


def _beside_segment(ledger: "Ledger", old: Json, lines: list[Json], recipe: Json | None) -> Upgraded:
    """In its own folder, `segment` removed these tables with a label map, so only a later correction outdates them."""
    entries, date = [], stamp([ledger.path(TABLES[ledger.command][0])])[1]
    pictures = {line.get("name"): line.get("files", []) for line in lines}
    segment = type(ledger)(ledger.root, "segment")
    for each in segment.in_order():
        if each.written:
            path = segment.file(each, next(iter(each.written)))
            is_later = bool(segment.edited(each)) and stamp([path])[1] > date
            entry = Entry(each.name, each.stem, [ledger.relative(path)], [stamp([path])[0], 0, 0])
            entry.digests = ["later:" if is_later else digest(path)]
            files = (f"review_files/{os.path.basename(name)}" for name in pictures.get(each.name, ()))
            entry.written = {name: facts(ledger.path(name)) for name in files}
            entries.append(entry)
    return {}, entries
