"""Joining templates, scripts, style sheets and data into one HTML file that loads nothing from disk or the network."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from footprint.builder.redact_paths import remove_private_paths
from footprint.render import document
from footprint.render.terminal import printable
from footprint.render.views.stack import phrases
from footprint.store.metrics import unit_of

_PAGE_FOLDER = Path(__file__).with_name("page")
_CODE_IN_PROSE = re.compile(r"`([^`]+)`|(?<!\S)(--?[A-Za-z](?:[\w,=-]*\w)?)")
_SHARED_SCRIPTS = ("base.js", "tables.js", "treemap.js", "symbols.js", "drawing.js")


class PageParts:
    """The body, style sheet and script of a page, which wait for its data."""

    def __init__(self, folder: str, scripts: Sequence[str], variables: Mapping[str, object]) -> None:
        """Render body.html of a folder in page/ with `variables`. Its `scripts` run after the shared ones, in order."""
        self._templates = _load_templates()
        self._body = self._templates.get_template(f"{folder}/body.html").render(variables)
        self._style = _read_assets(["shared/page.css", f"{folder}/page.css"])
        paths = [f"shared/{name}" for name in _SHARED_SCRIPTS] + [f"{folder}/{name}" for name in scripts]
        self._script = '"use strict";\n' + _read_assets(paths)

    @property
    def size(self) -> int:
        """The bytes that the page takes without its data."""
        return len((self._body + self._style + self._script).encode())

    def join(self, title: str, data: object) -> str:
        """Return the whole page."""
        return self._templates.get_template("shared/page.html").render(
            title=title,
            body=Markup(self._body),
            style=Markup(self._style),
            script=Markup(self._script),
            # The page's Content-Security-Policy lets no script run but the one with this hash.
            script_hash=base64.b64encode(hashlib.sha256(self._script.encode()).digest()).decode(),
            data=Markup(_script_json(data)),
        )


def json_size(value: object) -> int:
    """Return how many bytes a value takes in the page, with the comma after it."""
    return len(_script_json(value).encode(errors="replace")) + 1


def _script_json(value: object) -> str:
    """Return compact JSON for a script element. Every `<` is escaped, so that no text can end the element."""
    text = json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return text.replace("<", "\\u003c")


def _load_templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_PAGE_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_make_printable,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "signed": document.signed,
        "unit": unit_of,
        "short": document.short_sha,
        "plural": document.plural,
        "cell": document.cell_text,
        "clipped": document.clipped,
        "kind": lambda value: type(value).__name__,
        "numeric_columns": document.numeric_columns,
        "bytes_in_regions": document.bytes_in_regions,
        "prose": _as_prose,
        "without_private_paths": lambda text: remove_private_paths(text, {}),
    }
    templates.globals["stack_phrases"] = phrases
    return templates


def _as_prose(text: str) -> Markup:
    """Return a sentence as HTML, with options and what is between backticks as code, and "12 B" on one line."""
    html = _CODE_IN_PROSE.sub(r'<code class="option">\1\2</code>', str(escape(printable(text))))
    return Markup(re.sub(r"(?<=\d) B\b", "\N{NO-BREAK SPACE}B", html))


def _read_assets(paths: Sequence[str]) -> str:
    return "\n".join((_PAGE_FOLDER / path).read_text(encoding="utf-8") for path in paths)


def _make_printable(value: object) -> object:
    """Remove control characters from any text that a template inserts. `Markup` is finished HTML, and is kept."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return printable(value)
    return value
