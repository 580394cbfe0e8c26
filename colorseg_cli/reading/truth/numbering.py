"""Give each class name one value in all truth files, before any of their pixels are read."""

import itertools
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ...errors import InputError, UsageError, some_of
from ..annotations.formats import is_annotation, read_layers
from ..options import ReadOptions
from .classes import BACKGROUND, IGNORED, is_chosen, is_named, name_key, table_of, true_classes_in, usual_name
from .paired import Paired
from .strokes import is_strokes
from .values import NamedClass, class_name, class_values, is_value

Claim = tuple[str, int]  # a class's name, and the number that a file or the user gives it

log = logging.getLogger(__name__)


def with_class_names(
    truths: Sequence[Paired], options: ReadOptions, names: Sequence[str] = (), sidecars: Collection[str] | None = None
) -> ReadOptions:
    """Return `options` with the classes filled in. A file that cannot be read is left to fail with its image.

    Where only some files name their classes, `names`, as `--names` takes them, say what the others' numbers mean.
    """
    drawn = _drawn_classes(truths, options)
    found, claims, unnamed = set(drawn), set[Claim](), list[str]()
    painted: list[str] = []
    for path, paired in {path: each for each in truths for path in each.paths if not is_annotation(path)}.items():
        with suppress(InputError):
            table = table_of(path, paired, sidecars)
            unnamed += [] if table else [path]
            painted = [name_key(each.name) for each in table.values()] if is_strokes(path) else painted
            for name, value, _ in table.values():
                found.add(value if value in drawn else usual_name(name))
                claims |= {(usual_name(name), class_values(value)[-1])} if value and is_value(value) else set()
    _check_ignored(found, options)
    kept = {name for name in found - {IGNORED} if not (is_chosen if name in drawn else is_named)(name, options.ignore)}
    kept |= {name for name, _ in claims if unnamed}  # if these are ignored, so are their numbers
    options = replace(options, one_class=len(found - {IGNORED}) == 1 and not unnamed)
    if all(map(is_value, kept - {BACKGROUND})) and not (BACKGROUND in kept and claims):
        return options
    claims = {(name, value) for name, value in claims if name in kept and not is_value(name)}
    given = _given_numbers(names, unnamed, options) if unnamed else set()
    return replace(options, classes=_numbered(kept, claims, given, painted))


def _drawn_classes(truths: Iterable[Paired], options: ReadOptions) -> set[str]:
    files = {(path, each.layer): each.shared for each in truths for path in each.paths if is_annotation(path)}
    found = set[str]()
    for (path, name), shared in files.items():
        try:
            layers = read_layers(path, name, shared=shared)
            found.update(*(filter(None, true_classes_in(layer, options.class_field)) for layer in layers))
        except InputError as error:
            if shared:
                raise UsageError(f"truth {path}: {error}") from None
            continue
        empty = [layer.image for layer in layers if layer.listed and not layer.features]
        if empty and options.outside != "background":
            hint = "so they are no truth without --outside background"
            log.info("%s lists %d image(s) without annotations, %s: %s", path, len(empty), hint, some_of(empty))
    return found


def _check_ignored(found: set[str], options: ReadOptions) -> None:
    known = {name.casefold() for name in (found | {BACKGROUND, IGNORED} if found else found)}
    names = (name for name in options.ignore if isinstance(name, str) and not name.endswith("*"))
    if unknown := [name for name in names if usual_name(name).casefold() not in known]:
        choices = f"the truth's classes ({some_of(sorted(found), 20)}), " if found else ""
        raise UsageError(f"--ignore takes {choices}whole numbers or colors like #ff0000, not {', '.join(unknown)}")


def _given_numbers(names: Sequence[str], paths: Sequence[str], options: ReadOptions) -> set[Claim]:
    """Read `VALUE=NAME`, or else pair the names with the values that occur in the label maps at `paths`."""
    pairs = [name.partition("=") for name in names]
    if all(equals for _, equals, _ in pairs):
        return {(usual_name(name), class_values(value)[-1]) for value, _, name in pairs if is_value(value)}
    from .files import values_in

    values = sorted(set[int]().union(*(values_in(path, options) for path in paths)))
    fitting = len(values) == len(names) and all(class_name(value)[0] != "#" for value in values)  # colors have no order
    return set(zip(map(usual_name, names), values, strict=True)) if fitting else set()


def _numbered(names: set[str], claims: set[Claim], given: set[Claim], first: Sequence[str]) -> tuple[NamedClass, ...]:
    """A name keeps the number that the user or all files give it.

    The others take free ones: those whose keys come `first` in that order, and the rest in sorted order.
    """
    spellings: Mapping[str, str] = {name_key(name): name for name in (*sorted(names), *(name for name, _ in given))}
    users = {name_key(name): value for name, value in given}
    files = {(name_key(name), value) for name, value in claims}
    files = {(key, value) for key, value in files if key not in users and value not in users.values()}
    uses = Counter(itertools.chain.from_iterable(files))
    numbers = {key: value for key, value in files if uses[key] == uses[value] == 1} | users
    plain = {key: class_values(key)[-1] for key in spellings if is_value(key)}  # names that are numbers themselves
    numbers |= {key: value for key, value in plain.items() if value not in numbers.values()}
    classes = [NamedClass(value, spellings[key], class_name(value)) for key, value in numbers.items()]
    if BACKGROUND not in numbers and 0 not in numbers.values():
        classes.append(NamedClass(0, BACKGROUND, "0" if numbers else BACKGROUND))
    taken = {*numbers.values(), *(value for _, value in claims)}
    free = (value for value in itertools.count(1) if value not in taken)
    others = sorted(spellings[key] for key in spellings.keys() - numbers.keys() - plain.keys() - {BACKGROUND})
    others.sort(key=lambda name: [*first, name_key(name)].index(name_key(name)))
    return tuple(sorted([*classes, *(NamedClass(next(free), name, name) for name in others)]))
