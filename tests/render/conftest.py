import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.render.nine_regions import NineRegions
from tests.support import need

# Without these, Chromium itself tries to reach its makers.
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="package")
def browser():
    need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture(scope="package")
def nine(tmp_path_factory):
    """The firmware with nine regions. `pages` has its review, and the page of its last binary against its first."""
    folder = tmp_path_factory.mktemp("nine")
    repo = NineRegions(folder / "firmware")
    repo.pages = {"review": folder / "review.html", "file": folder / "file.html"}
    repo.run("report", "--output", repo.pages["review"])
    repo.run("report", repo.new, "--base-file", repo.old, "--output", repo.pages["file"])
    return repo
