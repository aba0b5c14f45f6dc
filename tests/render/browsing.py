"""Opening, reading and printing a page in Chromium."""

import re
from contextlib import contextmanager
from pathlib import Path

from tests.support import need, sh


@contextmanager
def opened(browser, path, width=1200, **options):
    """Fails on any console message, script error, alert or request."""
    page = browser.new_page(viewport={"width": width, "height": 900}, **options)
    address, trouble = Path(path).resolve().as_uri(), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))
    page.on("request", lambda request: request.url == address or trouble.append(request.url))
    page.goto(address)
    yield page
    page.close()
    assert not trouble


def middle(mark):
    mark.scroll_into_view_if_needed()
    box = mark.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def figure(text):
    return int(re.search(r"[+-]?\d[\d,]*", text)[0].replace(",", ""))


def printed_text(page):
    """The text of the page's PDF, with single spaces."""
    need("pdftotext")
    page.pdf(path="printed.pdf", format="A4")
    return " ".join(sh("pdftotext", "-raw", "printed.pdf", "-").split())


def table_rows(page, selector):
    return page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )


def open_symbol(page, search):
    """On the page of one binary, click the first symbol that a search finds."""
    page.get_by_role("searchbox").fill(search)
    page.locator(".symbols tbody button").first.click()
    return page.locator("dialog")
