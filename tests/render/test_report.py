"""The review's page, driven in Chromium, and its Markdown."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from footprint.binary.snapshot import KernelSummary, MachineLearningSummary, ModelSummary
from footprint.measure.project import Project
from footprint.render.report import html
from footprint.review.report import ReviewOptions, report
from tests.render.browsing import figure, middle, opened
from tests.repos import BROKEN, CONFIG, Repo, program
from tests.support import ROOT, footprint, need, sh, write

SUBJECT = "</script><img src=x onerror=alert(1)> | `a` @name $x$ {{ 7*7 }} <!--"
SYMBOL = "<b>bold</b>|$1$"
SETTINGS = """
[components]
"<i>tables" = ["symbol:table"]

[[budgets]]
metric = "FLASH"
max = "25%"
max_growth = 600
"""


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """A tag, a step with a reason, a broken commit, a small change, and then a recipe that no commit chose."""
    repo = Repo(tmp_path_factory.mktemp("review") / "firmware", CONFIG + SETTINGS)
    repo.git("remote", "add", "origin", "https://ci:secret@github.com/team/fw.git")
    repo.shas = repo.history([100, 200])
    repo.git("tag", "v1<b>")
    odd = f'const char odd[700] __asm__("\\"{SYMBOL}\\"") = {{1}};\n'
    message = f"{SUBJECT}\n\nBinary-Size: <u>needed</u>"
    repo.shas += [repo.commit({"main.c": program(2200, extra=odd)}, message)]
    repo.shas += [repo.commit({"main.c": BROKEN}, "Break it")]
    repo.shas += [repo.commit({"main.c": program(2300, extra=odd)}, "Fix it")]
    repo.run("backfill", "HEAD")
    repo.commit({"notes.txt": "Nothing reads this.\n"})
    write(repo.root.parent, {"other.toml": CONFIG.replace('"{vars}"]', '"{vars}", "CFLAGS=-O0"]') + SETTINGS})
    repo.run("build-and-log", "--config", repo.root.parent / "other.toml")
    repo.page = repo.root.parent / "review.html"
    repo.run("report", "--output", repo.page)
    return repo


@pytest.fixture
def page(browser, firmware):
    with opened(browser, firmware.page) as page:
        yield page


def test_the_summary_gives_size_change_budget_and_headroom(page, firmware):
    rows = firmware.rows()
    size, change = rows[-1]["text"], rows[-1]["text"] - rows[1]["text"]
    flash = page.locator("#summary tr", has_text="FLASH").locator("td").all_inner_texts()
    assert [figure(flash[column]) for column in (1, 2, 4)] == [size, change, 4096 - size]
    expect(page.locator("#summary")).to_contain_text("within budget")


def test_a_point_shows_its_commit_on_hover_and_its_diff_on_click(page, firmware):
    point = middle(page.locator(".history circle.step"))
    page.mouse.move(*point)
    expect(page.locator("#tip")).to_contain_text(f"{firmware.shas[2][:8]} {SUBJECT}")
    page.mouse.click(*point)
    expect(page.locator("#diff tr", has_text="table")).to_contain_text("+2,000")
    expect(page.locator("#diff tr", has_text=SYMBOL)).to_contain_text("+700")
    expect(page.locator("#diff a")).to_have_attribute(
        "href", f"https://github.com/team/fw/commit/{firmware.shas[2]}"
    )
    page.get_by_role("button", name="Close").click()
    expect(page.locator("#diff")).to_be_hidden()


def test_the_chart_marks_tags_budgets_failures_and_environments(page):
    chart = page.locator(".history .on-screen svg")
    expect(chart.locator("text.tag")).to_have_text("v1<b>")
    expect(chart.locator("text.ceiling")).to_have_text("budget 4,096 B")
    page.mouse.move(*middle(chart.locator("path.failed")))
    expect(page.locator("#tip")).to_contain_text(re.compile("Break it.*Did not build.*error"))
    page.mouse.move(*middle(chart.locator("path.environment")))
    expect(page.locator("#tip")).to_contain_text("The toolchain or recipe changed")
    points = chart.locator("circle").count()
    page.get_by_role("button", name="Whole log").click()
    expect(chart.locator("circle")).to_have_count(points + 1)


def test_the_diff_of_a_range_is_titled_and_linked_as_a_range(page, firmware):
    old, new = firmware.shas[2], firmware.shas[4]
    page.locator(".history .on-screen svg").focus()
    for key in ("ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#diff a")).to_have_text(f"{old[:8]}..{new[:8]}")
    expect(page.locator("#diff a")).to_have_attribute(
        "href", f"https://github.com/team/fw/compare/{old}...{new}"
    )
    expect(page.locator("#diff")).not_to_contain_text("Test Author")


def test_the_chart_works_by_keyboard(page):
    page.locator(".history .on-screen svg").focus()
    for key in ("ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#diff h3")).to_have_text("2 commits, not measured one by one")


def test_the_ranking_names_the_commit_and_adds_up(page):
    first = page.locator(".ranking tbody tr").first
    for text in (SUBJECT, "Test Author", "accepted <u>needed</u>", "table +2,000"):
        expect(first).to_contain_text(text)
    *parts, total = (figure(text) for text in page.locator(".sums [data-label=FLASH]").all_inner_texts())
    assert all(parts) and sum(parts) == total


def test_symbols_can_be_searched(page):
    search, names = page.get_by_role("searchbox"), page.locator(".symbols tbody code")
    search.fill("BUFF ram")
    expect(names).to_have_text(["buffer"])
    search.fill("<b>")
    expect(names).to_have_text([SYMBOL])
    search.fill("absent")
    expect(page.locator(".symbols")).to_contain_text("No symbol matches")


def test_components_stack_and_the_treemap_zooms(page):
    expect(page.locator(".components .legend").first).to_contain_text("<i>tables +2,100")
    whole = page.locator(".crumbs").inner_text()
    outer = page.locator(".tile[tabindex='0']").evaluate_all("tiles => tiles.map(tile => tile.ariaLabel)")
    assert sum(figure(label.rpartition(", ")[2]) for label in outer) == figure(whole)
    page.get_by_role("button", name="<i>tables, 2,300 B").click(position={"x": 9, "y": 9})
    expect(page.locator(".crumbs")).to_have_text("FLASH › <i>tables 2,300 B")
    page.locator(".crumbs button").click()
    assert page.locator(".crumbs").inner_text() == whole


def test_the_page_holds_no_markup_of_a_user_no_credential_and_no_path(page, firmware):
    assert page.locator("img, u, b b, [onerror]").count() == 0
    text = firmware.page.read_text()
    for private in ("secret", str(firmware.root.parent), str(ROOT)):
        assert private not in text


def test_on_a_phone_nothing_is_wider_than_the_screen_and_a_tap_opens_a_diff(browser, firmware):
    with opened(browser, firmware.page, width=360, has_touch=True) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.touchscreen.tap(*middle(page.locator(".history circle.step")))
        expect(page.locator("#diff h3")).to_have_text(SUBJECT)


def test_the_chart_and_the_treemap_open_on_the_fullest_region(browser, repo):
    repo.commit({"main.c": program(100, buffer=4000)})
    repo.run("build-and-log")
    repo.run("report")
    with opened(browser, "footprint-report.html") as page:
        expect(page.get_by_role("button", name="RAM", exact=True, pressed=True)).to_have_count(2)


def test_the_page_opens_on_the_region_that_the_last_link_overflowed(browser, repo):
    for main in (program(8000), program(8000, buffer=9000)):
        repo.commit({"main.c": main})
        repo.run("build-and-log", status=None)
    repo.run("report")
    with opened(browser, "footprint-report.html") as page:
        expect(page.get_by_role("button", name="RAM", exact=True, pressed=True)).to_have_count(2)


def test_the_model_is_summarised(browser, firmware):
    review = report(Project.open(firmware.root), ReviewOptions())
    ml = MachineLearningSummary(
        (ModelSummary("g_model", 3000, {"<CUSTOM>": 2}),),
        (KernelSummary("SVDF", 1500, False),),
        {"arena": 2048},
    )
    binary = replace(review.binaries[0], details=replace(review.binaries[0].details, ml=ml))
    write(".", {"review.html": html.review_page(replace(review, binaries=[binary]))})
    with opened(browser, "review.html") as page:
        expect(page.locator(".model p")).to_have_text(
            [
                "Model g_model, 3,000 B: <CUSTOM> × 2.",
                "Kernels that no model uses: SVDF 1,500 B.",
                "Arenas: arena 2,048 B.",
            ]
        )


def test_six_column_logs_with_no_repository_are_all_drawn_in_print(browser):
    rows = "".join(f"2025-01-0{day},{day}abc{'0' * 36},{1000 * day},0,0,{1000 * day}\n" for day in (1, 2, 3))
    write("logs", {f"board{number}/app.csv": "date,sha,text,data,bss,total\n" + rows for number in range(6)})
    footprint("report", "--data-dir", "logs")
    with opened(browser, "footprint-report.html") as page:
        expect(page.locator(".history svg")).to_have_count(1)
        page.locator("#summary a").last.click()
        expect(page.locator("#binary-6 .ranking .sha").first).to_have_text("1abc0000..2abc0000")
        page.mouse.click(*middle(page.locator("#binary-6 circle.step").first))
        expect(page.locator("#diff")).to_contain_text("The log has no symbols")
        page.pdf()
        expect(page.locator(".on-paper svg")).to_have_count(6 * 4)
        expect(page.locator(".binary[open]")).to_have_count(2)


def test_what_does_not_fit_is_left_out_and_the_page_says_so(browser, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from bench_report import make_project

    need("git")
    make_project(Path.cwd(), series=2, commits=120, symbols=600)
    monkeypatch.setattr(html, "PAGE_BYTES", 250_000)
    monkeypatch.setattr(html, "_MIN_DETAIL_BYTES", 0)
    footprint("report")
    assert 230_000 < Path("footprint-report.html").stat().st_size < 255_000
    with opened(browser, "footprint-report.html") as page:
        expect(page.locator("#binary-1 .left-out")).to_contain_text(
            ["symbol diffs of", "smallest were left out"]
        )
        project = Project.open(Path.cwd())
        newest = project.store.snapshot("board00", project.store.log("board00", "app").last_row())
        assert figure(page.locator(".crumbs").first.inner_text()) == newest.regions[0].occupied


def test_long_six_column_logs_take_their_share_of_ten_megabytes():
    need("git")
    bench = [sys.executable, ROOT / "scripts/bench_report.py", "--size-only", "--output", "page.html"]
    sh(*bench, "--series", 5, "--symbols", 0)
    assert Path("page.html").stat().st_size < 1_000_000


def test_markdown_has_png_charts_and_keeps_text_as_text(firmware):
    firmware.run("report", "--format", "markdown", "--output", "notes/release 2.md")
    text = Path("notes/release 2.md").read_text()
    rendered = MarkdownIt().enable("table").render(text)
    (image,) = re.findall(r'<img src="([^"]*)"', rendered)
    assert (Path("notes") / unquote(image)).read_bytes().startswith(b"\x89PNG")
    tags = set(re.findall(r"<(\w+)", rendered))
    assert tags <= {"h1", "h2", "h3", "p", "img", "a", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert "| `a` @\u200bname $x$" in rendered
    assert f'href="https://github.com/team/fw/commit/{firmware.shas[2]}"' in rendered
    assert "secret" not in text and str(firmware.root.parent) not in text
