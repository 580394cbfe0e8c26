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
PALETTE = {"chosen": [int.from_bytes(CHOSEN[at : at + 3]) for at in range(0, len(CHOSEN), 3)], "stride": STRIDE}


def render(template: str, **values: Any) -> str:
    """Return the page. Bytes of a file name that are not UTF-8 are shown as escapes."""
    templates = Environment(
        loader=FileSystemLoader(HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals.update(signature=SOFTWARE, palette=PALETTE, source=_source, script=_script)
    page = templates.get_template(template).render(values)
    return page.encode(errors="surrogateescape").decode(errors="backslashreplace")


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
