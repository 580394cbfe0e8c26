"""Fill a template. Every value is escaped, so users' text stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ...support.signature import SOFTWARE

_TEMPLATES = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render(template: str, **values: Any) -> str:
    """Return the page. Bytes of a file name that are not UTF-8 are shown as escapes."""
    page = _TEMPLATES.get_template(template).render(values, signature=SOFTWARE)
    return page.encode(errors="surrogateescape").decode(errors="backslashreplace")
