"""What the release review and the page of one binary must both get right, on a C++ firmware with nine regions."""

import re
from collections import Counter
from dataclasses import replace
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from footprint.measure.project import Project
from footprint.review.forecast import RunOut
from footprint.review.report import ReviewOptions, report
from footprint.review.trouble import region_in_trouble
from tests.render.browsing import figure, opened, printed_text, table_rows
from tests.render.nine_regions import DRIVERS, SMALLEST_STEP, STEPS, TYPES

both_pages = pytest.mark.parametrize("kind", ["review", "file"])
WIDTHS = (320, 390, 700, 701, 768, 820, 834, 844, 900, 1024, 1200)
# The ratio of WCAG between each piece of text and what it lies on. A canvas turns any CSS colour into numbers.
LOWEST_CONTRAST = """() => {
  const canvas = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => (element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : ["white"]);
  const ratios = [...document.querySelectorAll("body *")]
    .filter((each) => each.checkVisibility() && [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .map((each) => {
      const style = getComputedStyle(each);
      const [ink, paper] = [luminance([each instanceof SVGElement ? style.fill : style.color]), luminance(behind(each))];
      return [Math.max(ink / paper, paper / ink), each.outerHTML.slice(0, 120)];
    });
  return [luminance(behind(document.body)), ...ratios.sort((a, b) => a[0] - b[0])[0]];
}"""
CUT_SIZES = """() => [...document.querySelectorAll(".tile .size")].filter((size) => {
  const range = document.createRange();
  range.selectNodeContents(size);
  const text = range.getBoundingClientRect(), tile = size.closest(".tile").getBoundingClientRect();
  return text.width && (text.right > tile.right || text.bottom > tile.bottom);
}).map((size) => size.closest(".tile").ariaLabel)"""


@pytest.fixture
def page(browser, nine, kind):
    with opened(browser, nine.pages[kind]) as page:
        yield page


@pytest.fixture
def review(browser, nine):
    with opened(browser, nine.pages["review"]) as page:
        yield page


def choose_region(page, name):
    page.locator(".treemap .choice").get_by_role("button", name=name, exact=True).click()


def subjects(page):
    return page.locator(".ranking .subject:visible").all_inner_texts()


@both_pages
def test_it_opens_on_the_nearly_full_region_and_not_on_the_largest_or_one_cut_to_fit(page, kind):
    pressed = page.locator(":is(.history, .treemap) [aria-pressed=true]")
    expect(pressed).to_have_text(["ITCM", "ITCM"] if kind == "review" else ["ITCM"])


def test_a_breached_budget_comes_before_a_nearly_full_region(browser, nine, tmp_path):
    config = (nine.root / "footprint.toml").read_text() + '[[budgets]]\nmetric = "DTCM"\nmax = 1000\n'
    (tmp_path / "tight.toml").write_text(config)
    nine.run("report", "--config", "tight.toml")
    with opened(browser, "footprint-report.html") as page:
        expect(page.locator(":is(.history, .treemap) [aria-pressed=true]")).to_have_text(["DTCM", "DTCM"])


def test_a_forecast_counts_as_trouble_only_if_it_is_near(nine):
    (binary,) = report(Project.open(nine.root), ReviewOptions()).binaries
    flash, dtcm = (each for each in binary.summaries if each.metric in ("region:FLASH", "region:DTCM"))
    for days, expected in ((30, "FLASH"), (700, "DTCM")):
        date = binary.history.rows[-1].date + timedelta(days=days)
        limit = replace(flash.tightest_limit, run_out=RunOut(earliest=date, latest=date, horizon=date))
        assert (
            region_in_trouble(replace(binary, summaries=[replace(flash, limits=[limit]), dtcm])) == expected
        )


@pytest.mark.parametrize("width", [390, 1200])
def test_the_ranking_sorts_by_each_column_in_both_directions(browser, nine, width):
    with opened(browser, nine.pages["review"], width=width) as page:
        assert f"Step {SMALLEST_STEP}" not in subjects(page)
        headings = page.locator(".ranking thead button")
        expect(headings).to_have_text(["Commit", "ITCM", "FLASH", "AXI_SRAM_DOMAIN_1", "total"])
        headings.nth(1).click()
        assert subjects(page)[0] == f"Step {SMALLEST_STEP}"
        for column in range(2, 5):
            for is_descending in (True, False):
                headings.nth(column).click()
                sizes = [figure(row[column]) for row in table_rows(page, ".ranking")[:STEPS]]
                assert sizes == sorted(sizes, reverse=is_descending) and len(set(sizes)) > 1
        headings.first.click()
        assert subjects(page)[1:] == [f"Step {step}" for step in range(STEPS - 1, 2, -1)]


def test_a_click_on_a_subject_opens_its_symbols(review):
    review.get_by_text("Step 11", exact=True).click()
    expect(review.locator("dialog tr", has_text="weights")).to_contain_text("+2,200")


@both_pages
def test_overloads_are_told_apart_in_the_table_and_in_print(page):
    page.get_by_role("searchbox").fill("Conv( const*")
    names = page.locator(".symbols tbody code").all_inner_texts()
    assert len(set(names)) == len(names) == 2 * len(TYPES)
    assert not any("RuntimeShape" in name for name in names)
    text = printed_text(page).replace(" ", "")
    for each in TYPES:
        assert f"Conv(…{each} const*, {each}*)".replace(" ", "") in text


@both_pages
def test_overloads_are_told_apart_on_tiles(page):
    choose_region(page, "FLASH")
    page.get_by_role("button", name=re.compile("^kernels, ")).press("Enter")
    labels = page.locator(".tiles").evaluate(
        "tiles => [...tiles.children].filter(tile => tile.node.symbol).map(tile => tile.node.symbol.onTile)"
    )
    assert len(set(labels)) == len(labels) == 2 * len(TYPES)
    assert len(set(page.locator(".tile .name").all_inner_texts())) >= len(TYPES)
    page.keyboard.press("Tab")
    expect(page.locator("#tip")).to_contain_text(re.compile(r"RuntimeShape const&, \w+ const\*"))


def test_the_review_tells_overloads_apart_in_its_ranking_diff_and_markdown(review, nine):
    top = review.locator(".ranking .top").first.locator("code").all_inner_texts()
    assert len(set(top)) == 3
    review.locator(".ranking .subject").first.press("Enter")
    names = review.locator("dialog tbody button")
    assert len(set(names.all_inner_texts())) == len(TYPES)
    names.first.press("Enter")
    expect(names.first).to_contain_text("RuntimeShape const&")
    expect(review.locator(".stack")).to_contain_text(re.compile(r"Conv\(…\w+ const\*"))
    text = nine.run("report", "--format", "table").out
    assert all(name in text for name in top)


def test_print_has_the_commits_of_a_folded_range_and_folds_them_again(review):
    expect(review.get_by_text("Unmeasured 0")).to_be_hidden()
    text = printed_text(review)
    assert all(f"Unmeasured {number}" in text for number in range(4))
    assert all(f"Step {step} " in text for step in range(1, STEPS))
    expect(review.get_by_text("Unmeasured 0")).to_be_hidden()


@both_pages
def test_print_has_a_treemap_of_each_region_and_says_when_the_table_is_filtered(page, nine):
    (binary,) = nine.json("size", nine.new)["binaries"]
    text = printed_text(page)
    for region in binary["regions"]:
        assert f"{region['name']}, {region['occupied']:,} B" in text
    assert "filtered" not in text
    page.get_by_role("searchbox").fill("table")
    page.get_by_role("combobox").select_option("ITCM")
    assert "filtered: it lists only symbols that match “table” and are in ITCM" in printed_text(page)


@both_pages
def test_on_a_phone_each_row_of_strings_shows_its_file(browser, nine, kind):
    with opened(browser, nine.pages[kind], width=390) as page:
        page.get_by_role("searchbox").fill("[strings]")
        files = page.locator(".symbols td.file:visible").all_inner_texts()
        assert sorted(files) == sorted(f"src/drivers/{name}.cpp" for name in DRIVERS)


@both_pages
def test_at_no_width_is_anything_wider_than_the_screen_or_a_size_cut_off(page):
    choose_region(page, "FLASH")
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        scrolled = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
        assert page.locator(".scrolling").evaluate_all(scrolled) == 0, width
        assert page.evaluate(CUT_SIZES) == [], width
    page.set_viewport_size({"width": 703, "height": 900})  # A4 inside its margins
    page.emulate_media(media="print")
    expect(page.locator(".treemap figure")).to_have_count(9)
    assert page.evaluate("document.documentElement.scrollWidth") == 703
    assert page.evaluate(CUT_SIZES) == []


@both_pages
def test_a_narrow_header_shortens_its_name_and_keeps_its_size_whole(page):
    choose_region(page, "FLASH")
    page.get_by_role("button", name=re.compile("^drivers, ")).press("Enter")
    page.set_viewport_size({"width": 600, "height": 900})
    shortened = page.locator(".tile .header:has(.size) .name")
    page.wait_for_function(
        "[...document.querySelectorAll('.header .name')].some(x => x.scrollWidth > x.clientWidth)"
    )
    assert shortened.count() and page.evaluate(CUT_SIZES) == []


@both_pages
def test_the_theme_follows_the_system_and_print_is_light(page):
    choose_region(page, "FLASH")
    for scheme, media, is_dark in (
        ("light", "screen", False),
        ("dark", "screen", True),
        ("dark", "print", False),
    ):
        page.emulate_media(color_scheme=scheme, media=media)
        background, contrast, element = page.evaluate(LOWEST_CONTRAST)
        assert (background < 0.1) if is_dark else (background > 0.9)
        assert contrast >= 4, (scheme, media, element)


@both_pages
def test_the_focus_stays_after_a_tile_a_breadcrumb_and_show_more(page):
    choose_region(page, "FLASH")
    drivers = page.get_by_role("button", name=re.compile("^drivers, "))
    drivers.press("Enter")
    expect(page.locator(".crumbs b")).to_have_text("drivers")
    expect(page.locator(".tile").first).to_be_focused()
    page.locator(".crumbs button").press("Enter")
    expect(drivers).to_be_focused()
    page.locator(".symbols").get_by_text("Show more").press("Enter")
    expect(page.locator(".symbols").get_by_text("Show more")).to_be_hidden()
    assert page.evaluate("document.activeElement.closest('.symbols tr').sectionRowIndex") == 15


def test_the_focus_goes_to_the_next_commit_after_the_rankings_show_more(review):
    review.locator(".ranking .more button").press("Enter")
    expect(review.locator(".ranking .subject").nth(10)).to_be_focused()


@both_pages
def test_every_row_has_the_size_that_size_by_symbol_gives(page, nine):
    (binary,) = nine.json("size", nine.new, "--by", "symbol")["binaries"]
    page.locator(".symbols").get_by_text("Show more").click()
    rows = [(row[0], row[2], figure(row[-2])) for row in table_rows(page, ".symbols") if row[-2] != "removed"]
    expected = [(row["name"], row["region"], row["size"]) for row in binary["rows"]]
    assert Counter(row[1:] for row in rows) == Counter(row[1:] for row in expected)
    labels = sorted(row for row in expected if row[0] in ("[padding]", "[reserved]"))
    assert sorted(row for row in rows if row[0] in ("[padding]", "[reserved]")) == labels
    assert ("[reserved]", "SRAM1", 8000) in labels


@both_pages
def test_the_treemap_gives_components_the_sizes_that_size_by_component_gives(page, nine):
    (binary,) = nine.json("size", nine.new, "--by", "component")["binaries"]
    choose_region(page, "FLASH")
    tiles = page.locator(".tile[tabindex='0']").evaluate_all("tiles => tiles.map(tile => tile.ariaLabel)")
    assert tiles == [
        f"{row['name']}, {row['size']:,} B" for row in binary["rows"] if row["region"] == "FLASH"
    ]
