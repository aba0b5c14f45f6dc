"""The review as one HTML file that loads nothing."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from footprint.builder.privacy import remove_private_paths
from footprint.render import document
from footprint.render.report import page_data, sentences
from footprint.render.terminal import printable
from footprint.review.report import Review
from footprint.store.metrics import unit_of

_ASSETS = Path(__file__).with_name("page")
_SCRIPTS = ("base.js", "plot.js", "history.js", "components.js", "treemap.js", "symbols.js", "main.js")
PAGE_BYTES = 9_000_000
# Logs so long that their rows alone fill the page still get this much for symbols and diffs.
_LEAST_DETAIL = 500_000
_STEPS_IN_ALL, _FEWEST_STEPS, _MOST_STEPS = 750, 10, 150
_OPEN_SECTIONS = 4


def review_page(review: Review) -> str:
    templates = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "signed": document.signed,
        "unit": unit_of,
        "short": document.short_sha,
        "plural": document.plural,
        "clipped": document.clipped,
        "scrubbed": lambda text: remove_private_paths(text, {}),
    }
    count = len(review.binaries)
    body = templates.get_template("body.html").render(
        review=review,
        words=sentences,
        steps_listed=min(max(_STEPS_IN_ALL // count, _FEWEST_STEPS), _MOST_STEPS),
        open_sections=count if count <= _OPEN_SECTIONS else 1,
    )
    style, script = _asset("page.css"), '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    data = page_data.histories(review)
    fixed = len((body + style + script).encode()) + page_data.size_of(data)
    allowance = max(PAGE_BYTES - fixed, _LEAST_DETAIL) // count
    data["details"] = [page_data.details(binary, allowance) for binary in review.binaries]
    return templates.get_template("page.html").render(
        title=f"{sentences.title(review)}, {sentences.span(review)}",
        body=Markup(body),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=Markup(page_data.script_json(data)),
    )


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
