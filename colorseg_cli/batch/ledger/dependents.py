"""Keep what was made of a result from passing for current once that result has changed."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from ...errors import BusyError, UsageError
from ...support.layout import ROW_COMMANDS, options_file
from ...support.signature import stamp
from .folder import locked
from .journal import Entry, digest, digest_of
from .ledger import Ledger, Tables, has_ledger
from .plan import CHANGED, GONE, why_stale
from .results import Lookup
from .rows import row_tables

# The commands whose tables are made of another's results. Those without a status for each row are removed.
DEPENDENTS = {"segment": ("measure", "change", "summarize", "evaluate", "review"), "measure": ("summarize",)}


def pass_on(ledger: Ledger) -> None:
    """Let the other commands' tables in a folder follow the results in `ledger`, which is held."""
    lookup = Lookup(ledger)
    for command in DEPENDENTS.get(ledger.command, ()):
        if has_ledger(ledger.root, command):
            dependent = Ledger(ledger.root, command)
            if command in ROW_COMMANDS:
                _write_rows(dependent, changed=_judge(dependent, lookup))
            else:
                _withdraw(dependent, lookup)


def refreshed(root: str, command: str, *, held: bool = False) -> Ledger:
    """Read a ledger with each entry's `stale` as it is now, and mark the rows in its tables if it can be locked."""
    if command in ROW_COMMANDS and has_ledger(root, command) and not held:
        with suppress(BusyError, UsageError, PermissionError), locked(root):
            return refreshed(root, command, held=True)
    ledger = Ledger(root, command)
    changed = _judge(ledger, Lookup())
    if held and command in ROW_COMMANDS:
        _write_rows(ledger, changed=changed)
    return ledger


def record_tables(ledger: Ledger, tables: Tables, reads: Mapping[str, Sequence[str]], options: str) -> None:
    """Write the tables of a command that does not resume, and note the files that each image's rows came from."""
    if not has_ledger(ledger.root, ledger.command):
        ledger.save()
    ledger.write_tables({**tables, options_file(ledger.command): [options]})
    ledger.entries = {
        name: Entry(name, name, [*map(ledger.relative, files)], stamp(files), [*map(digest, files)])
        for name, files in reads.items()
    }
    ledger.save(finished=True)


def _judge(ledger: Ledger, lookup: Lookup) -> bool:
    """Note on each entry why it is out of date. Return whether any note has changed."""
    recipe, changed = digest_of(ledger.header.get("recipe")), False
    for entry in ledger.entries.values():
        if entry.digests:
            stale = why_stale(ledger, entry, recipe, derived=True) or _by_origins(ledger, entry.origins, lookup)
            changed |= stale != entry.stale
            entry.stale = stale
    return changed


def _by_origins(ledger: Ledger, origins: Iterable[Sequence[str]], lookup: Lookup) -> str:
    for labels, version in origins:
        result = lookup.result(ledger.path(labels))
        if result and (result.problem or version not in (result.origin.version, "")):
            return result.problem or CHANGED
    return ""


def _write_rows(ledger: Ledger, *, changed: bool) -> None:
    if changed and "columns" in ledger.header:
        ledger.save(finished=False)
        ledger.write_tables({**row_tables(ledger), **ledger.options})
        ledger.save(finished=True)
    elif ledger.restamped:
        ledger.save()


def _withdraw(ledger: Ledger, lookup: Lookup) -> None:
    """Remove tables that no longer hold, and the pictures of results that are gone."""
    _judge(ledger, lookup)
    outdated = [entry for entry in ledger.entries.values() if entry.stale]
    if outdated and ledger.tables.written:
        ledger.write_tables({}, f"{outdated[0].name} has changed; run {ledger.command} again")
    for entry in outdated:
        if entry.stale == GONE:
            ledger.remove(ledger.entries.pop(entry.name))
    if outdated or ledger.restamped:
        ledger.save()
