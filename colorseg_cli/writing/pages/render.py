"""Fill a template, and give its plots their colors and axes. Every value is escaped, so users' text stays text."""

import json
import math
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

# Okabe and Ito's colors without the yellow, which show on white and on black.
COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8f6fd0", "#8a8a8a")
LEAST_SPAN = 1e-6  # as a share of the values; closer ones are drawn as equal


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


def round_levels(low: float, high: float, count: int) -> dict[float, str]:
    """Return about `count` round numbers that reach from `low` to `high` or beyond, with texts that all differ."""
    size = max(abs(low), abs(high))
    if high - low <= LEAST_SPAN * size:
        low, high = low - size / 10, high + (size / 10 or 1)
    exponent = math.floor(math.log10((high - low) / count))
    factor = next(factor for factor in (1, 2, 5, 10) if 10.0**exponent * factor * (count + 1) >= high - low)
    step, decimals = 10.0**exponent * factor, max(-exponent - (factor == 10), 0)
    levels = [index * step for index in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return {level: f"{level:,.{decimals}f}" if 1e-4 < size < 1e6 else f"{level:.9g}" for level in levels}
