"""Fill a template. Every value is escaped, so users' text stays text."""

import json
import re
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...support.signature import SOFTWARE
from ..class_colors import CHOSEN, STRIDE

HERE = Path(__file__).parent
IMPORT = re.compile(r'^[^/\n]* from "colorseg/(.+)";$', re.MULTILINE)
MOST_DECIMALS = 10
PALETTE = {"chosen": [int.from_bytes(CHOSEN[at : at + 3]) for at in range(0, len(CHOSEN), 3)], "stride": STRIDE}


def render(template: str, **values: Any) -> str:
    """Return the page. Bytes of a file name that are not UTF-8 are shown as escapes."""
    templates = Environment(
        loader=FileSystemLoader(HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals.update(signature=SOFTWARE, palette=PALETTE, source=_source, script=_script)
    templates.filters.update(number=number, counted=_counted)
    page = templates.get_template(template).render(values)
    return page.encode(errors="surrogateescape").decode(errors="backslashreplace")


def number(value: float | None, digits: int = 4) -> str:
    """So many significant digits, or all that come before the point. There is no exponent, and float noise is 0."""
    if value is None or not (value := round(value, MOST_DECIMALS)):
        return "\N{EN DASH}" if value is None else "0"
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def _counted(count: int, one: str, several: str = "") -> str:
    return f"{count:,} {one if count == 1 else several or f'{one}s'}"


def _source(name: str) -> Markup:
    return Markup((HERE / name).read_text(encoding="utf-8"))


def _script(name: str) -> Markup:
    """Run a module of `scripts/`.

    A page that is opened as a file may not import other files, so an import map holds the modules themselves.
    """
    modules, names = {}, [name]
    for each in names:
        code = f"{_source(f'scripts/{each}')}//# sourceURL={each}"
        modules[f"colorseg/{each}"] = f"data:text/javascript;base64,{b64encode(code.encode()).decode()}"
        names += [imported for imported in IMPORT.findall(code) if imported not in names]
    return Markup(
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>\n'
        f'<script type="module">import "colorseg/{name}";</script>'
    )
