"""A model's classes: their names, and the clusters that they are made of."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..errors import UsageError
from ..reading.truth.classes import name_key
from ..reading.truth.values import class_values, is_value

# Give a model's classes the names that the user chose.


def class_names(
    classes: Mapping[int, str], names: Sequence[str], written: Mapping[int, str] | None = None
) -> tuple[str, ...]:
    """Name `classes`, which have each value's present name, and are `written` in the truth as numbers, colors or names.

    Each of `names` is `OLD=NEW`, or all are plain. A plain one goes to the class that has it already, and the others
    go to the remaining classes in the order of their numbers.
    """
    if not names:
        return tuple(classes.values())
    written, pairs = written or classes, [name.partition("=") for name in names]
    by_name = {name_key(name): value for value, name in classes.items() if not is_value(name)}
    if all(key and equals for key, equals, _ in pairs):
        by_number = {
            number: value for value in classes if is_value(written[value]) for number in class_values(written[value])
        }
        values = [
            by_number.get(class_values(key)[-1]) if is_value(key) else by_name.get(name_key(key)) for key, _, _ in pairs
        ]
        given = {value: classes[value] for value in by_name.values()} | dict(
            zip(values, (new for *_, new in pairs), strict=True)
        )
        fitting = len(set(values)) == len(values)
    else:
        given = {by_name[name_key(name)]: name for name in names if name_key(name) in by_name}
        rest = [value for value in classes if value not in given]
        if len(rest) > 1 and not all(written[value].lstrip("-").isdecimal() for value in rest):
            example = ",".join(f"{classes[value]}=NAME" for value in rest)
            raise UsageError(f"colors and names have no obvious order, so say which is which: --names '{example}'")
        given |= zip(rest, (name for name in names if name_key(name) not in by_name), strict=False)
        fitting = len(names) == len(classes)
    if not fitting or given.keys() != classes.keys() or len(set(given.values()) - {""}) != len(classes):
        hint = "; if 0 means unlabeled, pass --ignore 0" if written.get(0) == "0" else ""
        raise UsageError(f"give one different name for each of the classes {', '.join(classes.values())}{hint}")
    return tuple(given[value] for value in classes)


# Give a model's clusters to classes, as `NAME=CLUSTERS` arguments say. It works on the entries of the model's file.

REST, CLASS_PREFIX = "rest", "class:"
SPAN = re.compile(r"([0-9]{1,9})(?:\s*(?:-|\.\.)\s*([0-9]{1,9}))?")

Entry = dict[str, Any]
Groups = dict[str, set[int]]  # each class's clusters


def regrouped(entries: Sequence[Entry], assignments: Sequence[str]) -> list[Entry]:
    """Return the new classes. Clusters that no assignment places stay where they are."""
    old = groups_of(entries)
    given = _parsed(assignments, old)
    placed = set().union(*given.values())
    staying = {name: clusters - placed for name, clusters in old.items() if clusters - placed}
    by_name = {name: _merged([entry for entry in entries if str(entry["name"]) == name]) for name in old}
    if given.keys() - old.keys():
        _refuse_unnamed(staying, old, by_name)

    new = {name: given.get(name, set()) | staying.get(name, set()) for name in {**given, **staying}}
    # A class goes on from the one that had exactly its clusters, or else from the one that had its name.
    origins = {name: former for name in new for former in old if new[name] == old[former]}
    origins |= {name: name for name in new if name in old.keys() - origins.values() and name not in origins}
    places = {name: place for place, name in enumerate(old)}
    order = sorted(new, key=lambda name: places.get(origins.get(name, ""), len(old))) if staying else list(new)
    return [_entry(name, new[name], by_name.get(origins.get(name, ""), {})) for name in order]


def groups_of(entries: Iterable[Entry]) -> Groups:
    """Entries with the same name are one class."""
    groups: Groups = {}
    for entry in entries:
        groups.setdefault(str(entry["name"]), set()).update(entry["clusters"])
    return groups


def spans_text(clusters: Iterable[int]) -> str:
    """Write clusters as an assignment takes them: `1-3,7`."""
    runs: list[list[int]] = []
    for cluster in sorted(clusters):
        if runs and cluster == runs[-1][-1] + 1:
            runs[-1][1:] = [cluster]
        else:
            runs.append([cluster])
    return ",".join("-".join(map(str, run)) for run in runs)


def _merged(entries: Sequence[Entry]) -> Entry:
    """Entries of one name that stand for different true classes have no one value."""
    merged = {key: value for entry in entries for key, value in entry.items()}
    if len({entry.get("value") for entry in entries} - {None}) > 1:
        del merged["value"]
    return merged


def _parsed(assignments: Sequence[str], old: Groups) -> Groups:
    given: Groups = {}
    owners: dict[int, str] = {}
    rest = None
    for assignment in assignments:
        name, _, terms = (part.strip() for part in assignment.rpartition("="))
        if not name or not terms or not name.isprintable():
            raise UsageError(f"a class is NAME=CLUSTERS with no spaces, such as lesion=1,6,15, not {assignment!r}")
        given.setdefault(name, set())
        for term in [terms] if terms in old else filter(None, map(str.strip, terms.split(","))):
            if term == REST and rest not in (None, name):
                raise UsageError(f"both {rest} and {name} take the rest; only one class can")
            rest = name if term == REST else rest
            for cluster in () if term == REST else _clusters(term, old):
                if owners.setdefault(cluster, name) != name:
                    raise UsageError(f"cluster {cluster} is given to both {owners[cluster]} and {name}")
                given[name].add(cluster)
    if rest is not None:
        given[rest] |= set().union(*old.values()) - owners.keys()
    if empty := [name for name, clusters in given.items() if not clusters]:
        raise UsageError(f"no cluster is left for {empty[0]}")
    return given


def _clusters(term: str, old: Groups) -> Iterable[int]:
    """Look up a number, a span of them, or a present class."""
    if span := SPAN.fullmatch(term):
        known = set().union(*old.values())
        first, last = sorted((int(span[1]), int(span[2] or span[1])))
        if unknown := {first, last} - known:
            raise UsageError(f"there is no cluster {min(unknown)}; the model has {spans_text(known)}")
        return sorted(cluster for cluster in known if first <= cluster <= last)
    if (name := term.removeprefix(CLASS_PREFIX)) not in old:
        named = ", ".join(name for name in old if not name.isdigit())
        raise UsageError(
            f"{term!r} is no cluster number, span such as 3-7, {REST} or class" + (named and f" (those are {named})")
        )
    return sorted(old[name])


def _refuse_unnamed(staying: Groups, old: Groups, entries: Mapping[str, Entry]) -> None:
    """A forgotten cluster would be missing from every area. A true class that is left whole was not forgotten."""
    unnamed = [
        name for name in staying if name.isdigit() and (staying[name] != old[name] or "value" not in entries[name])
    ]
    if unnamed:
        forgotten = spans_text(set().union(*(staying[name] for name in unnamed)))
        hint = f"; to rename a whole class, write NAME={CLASS_PREFIX}{unnamed[0]}" * (len(old[unnamed[0]]) > 1)
        raise UsageError(f"no class is given for cluster {forgotten}; list them too, or add NAME={REST}{hint}")


def _entry(name: str, clusters: set[int], origin: Entry) -> Entry:
    return {**origin, "name": name, "clusters": sorted(clusters)}
