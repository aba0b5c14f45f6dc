"""`footprint report FILE`: its page in Chromium, its other formats, and files that allow only a part of it."""

import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

import footprint as api
from footprint.binary import snapshot
from footprint.render.report import file_page
from tests.binary.grouping.support import SECTIONS, nm_symbols
from tests.binary.grouping.test_one_size import SOURCE as WITH_JUMP_TABLE
from tests.binary.model_builds import build_application, make_model
from tests.binary.oracles import ARM, gnu_size, link
from tests.render.browsing import figure, open_symbol, opened, table_rows
from tests.render.nine_regions import SCRIPT
from tests.support import ROOT, footprint, sh, write

PAGE = "footprint-report.html"
EM_MSP430 = 105
# For each of these names, the dialog's chain, referrers and the bytes that would go with it.
ANSWERS = """names => names.map(name => {
  binary.openSymbol(binary.symbols.find(symbol => symbol.name === name));
  const texts = (selector) => [...dialog.querySelectorAll(selector)].map(each => each.title || each.textContent);
  return [texts(".chain .who > :first-child"), texts(".referrers h4")[0], texts(".retained h4")[0]];
})"""


@pytest.fixture
def page(browser, nine):
    with opened(browser, nine.pages["file"]) as page:
        yield page


def linked_again(nine, script, *options):
    write(".", {"link.ld": script})
    objects = [nine.root / name for name in nine.objects]
    sh("arm-none-eabi-ld", "-Tlink.ld", "--gc-sections", "-Map=app.map", "-o", "app.elf", *options, *objects)


def test_the_page_starts_with_how_full_each_region_is_and_how_it_grew(page, nine):
    expect(page.locator(".findings strong")).to_contain_text(["ITCM is 93% full", "+26,400 B of FLASH"])
    (binary,) = nine.json("size", nine.new)["binaries"]
    deltas = {region["name"]: region["delta"] for region in nine.json("diff", nine.old, nine.new)["regions"]}
    assert [[row[0], *map(figure, row[3:])] for row in table_rows(page, "#regions")] == [
        [
            each["name"],
            each["used"] - each["elastic"],
            each["length"],
            each["free"] + each["elastic"],
            deltas[each["name"]],
        ]
        for each in binary["regions"]
    ]
    expect(page.locator(".growth tbody tr").first).to_contain_text(re.compile(r"weights.*\+17,400", re.S))


def test_the_layout_has_the_addresses_that_objdump_gives_and_covers_each_region(nine, page):
    layout = nine.json("report", nine.new)["layout"]
    expected = set()
    for name, size, runs, stored, flags in re.findall(
        r"\d+ (\S+) +(\w+) +(\w+) +(\w+).*\n(.*ALLOC.*)", sh("arm-none-eabi-objdump", "-h", nine.new)
    ):
        addresses = {runs, stored} if "CONTENTS" in flags else {runs}
        expected |= {(name, int(address, 16), int(size, 16)) for address in addresses}
    assert {
        (each["section"], each["address"], each["size"]) for each in layout if each["section"]
    } == expected
    for region in nine.json("size", nine.new)["binaries"][0]["regions"]:
        own = [each for each in layout if each["region"] == region["name"]]
        assert own[0]["address"] == region["origin"] and sum(each["size"] for each in own) == region["length"]
        assert all(a["address"] + a["size"] == b["address"] for a, b in pairwise(own))
    expect(page.locator(".memory")).to_have_count(9)
    expect(page.locator(".memory li", has_text=".stack")).to_have_text(
        re.compile(r"0x20000400\s+.stack heap or stack 1,024 B")
    )


def test_symbols_have_the_address_and_line_that_nm_gives_and_sort_by_them(page, nine):
    listing = sh("arm-none-eabi-nm", "-l", nine.new)
    address, line = re.search(r"(\w+) T reset\t.*:(\d+)", listing).groups()
    page.get_by_role("searchbox").fill("reset")
    assert table_rows(page, ".symbols")[0][:4] == ["reset", f"src/main.cpp:{line}", "FLASH", f"0x{address}"]
    page.get_by_role("searchbox").fill(hex(int(address, 16) + 10))
    expect(page.locator(".symbols tbody code")).to_have_text(["reset"])
    page.get_by_role("searchbox").fill("conv.cpp")
    page.locator(".symbols th").get_by_text("Address").click()
    addresses = [int(row[3], 16) for row in table_rows(page, ".symbols") if row[3]]
    assert len(addresses) == 8 and addresses == sorted(addresses)


def test_a_click_shows_what_keeps_a_symbol_and_leads_on_and_back(page):
    dialog = open_symbol(page, "short lookup")
    expect(dialog.locator(".chain code")).to_contain_text(["reset", "run<short>", "Conv(…short", "lookup"])
    dialog.locator(".chain button", has_text="run<short>").press("Enter")
    expect(dialog.locator("h3")).to_have_text("void run<short>()")
    expect(dialog.locator(".targets li", has_text="Conv")).to_contain_text("call")
    page.keyboard.press("Enter")  # on Back
    expect(dialog.locator("h3")).to_contain_text("::lookup")
    page.keyboard.press("Escape")
    expect(page.locator(".symbols tbody button").first).to_be_focused()
    for selector in (
        ".tile:not(.solid)",
        ".memory button",
        ".stack button",
        ".advice button",
        ".growth button",
    ):
        page.locator(selector).first.click()
        expect(dialog.locator(".chain")).to_be_visible()
        page.keyboard.press("Escape")


def check_against_why(page, path, names):
    for name, (chain, referrers, retained) in zip(names, page.evaluate(ANSWERS, names), strict=True):
        why = api.why(path, name)
        assert chain == [link["name"] for link in why["chain"]], name
        assert (0 if "nothing" in referrers else figure(referrers)) == len(why["referrers"]), name
        assert figure(retained) == why["retained"], name


def test_the_page_answers_as_why_does(page, nine):
    names = [
        "reset",
        "vectors",
        "use(void const*)",
        "void run<float>()",
        "driver3()",
        "never_written",
        "last",
    ]
    check_against_why(page, nine.new, names)


def test_a_hosted_program_has_its_models_and_answers_as_why_does_through_the_plt(browser, tmp_path):
    elf = build_application(tmp_path / "app", {"g_model": make_model()})
    result = api.report(elf, html="page.html")
    assert result["model"] == {key: value for key, value in api.model(elf).items() if key != "schema"}
    with opened(browser, "page.html", width=390) as page:
        expect(page.locator(".models h3").first).to_contain_text("Model g_model")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        check_against_why(page, elf, ["main", "g_model"])


def test_each_part_of_the_json_is_that_of_its_own_command(nine):
    result = nine.json("report", nine.new, "--base-file", nine.old)
    assert result == api.report(nine.root, file=nine.new, base_file=nine.old)
    assert result["skipped"] == [] and result["model"] is None
    commands = [["size", nine.new, "--by", "symbol"], ["diff", nine.old, nine.new], ["stack", nine.new]]
    for command in [*commands, ["advise", nine.new]]:
        assert {"schema": 1, **result[command[0]]} == nine.json(*command), command[0]


def test_the_other_formats(nine):
    text = nine.run("report", nine.new, "--base-file", nine.old, "--format", "table").out
    assert re.search("ITCM by symbol.*old.elf → .*main stack: .*never_written", text, re.S)
    assert "| ITCM |" in nine.run("report", nine.new, "--format", "markdown").out
    csv = nine.run("size", nine.new, "--by", "symbol", "--format", "csv").out
    assert nine.run("report", nine.new, "--format", "csv").out == csv


def test_it_needs_nothing_but_the_file_and_says_how_to_get_more(browser, nine):
    shutil.copy(nine.new, "fw.elf")
    footprint("report", "fw.elf")
    assert sorted(path.name for path in Path().iterdir()) == [PAGE, "fw.elf"]
    with opened(browser, PAGE) as page:
        expect(page.locator(".findings .card").first).to_contain_text("To see how full the memories are")
        expect(open_symbol(page, "weights").locator(".chain")).to_contain_text("reset")
    for option in (["--map", nine.new.with_suffix(".map")], ["--linker-script", nine.root / "link.ld"]):
        footprint("report", "fw.elf", *option)
        assert "ITCM is 93% full" in Path(PAGE).read_text()


def stripped(nine):
    sh("arm-none-eabi-strip", "-o", "fw.elf", nine.new)
    return "fw.elf"


def map_alone(nine):
    return shutil.copy(nine.new.with_suffix(".map"), "fw.map")


def archive(nine):
    sh("arm-none-eabi-ar", "rc", "fw.a", *(nine.root / name for name in nine.objects))
    return "fw.a"


def object_file(nine):
    return nine.root / "conv.o"


def other_processor(nine):
    content = bytearray(nine.new.read_bytes())
    content[18] = EM_MSP430
    Path("fw.elf").write_bytes(content)
    return "fw.elf"


@pytest.mark.parametrize(
    ("make", "reason", "has_layout"),
    [
        (stripped, "has no symbols; give the unstripped file", True),
        (map_alone, "is a link map, which has no code", True),
        (archive, "is an archive", False),
        (object_file, "is an object file", False),
        (other_processor, "is for a processor whose code footprint cannot read", True),
    ],
)
def test_a_file_that_allows_less_gets_what_it_can_and_the_reason(browser, nine, make, reason, has_layout):
    path = make(nine)
    assert reason in footprint("report", path).err
    skipped = {each["part"] for each in api.report(file=path)["skipped"]}
    assert {"references", "stack", "advice"} <= skipped and ("layout" not in skipped) == has_layout
    with opened(browser, PAGE) as page:
        expect(page.locator(".overview .note").first).to_contain_text(reason)
        expect(page.locator(".stack, .advice, .findings .good")).to_have_count(0)
        expect(page.locator(".layout")).to_have_count(int(has_layout))
        sizes = [
            row
            for each in footprint("size", path, "--by", "symbol", "--format", "json").json["binaries"]
            for row in each["rows"]
        ]
        region = page.locator(".crumbs b").inner_text()
        total = sum(row["size"] for row in sizes if row["region"] == region)
        assert figure(page.locator(".crumbs").inner_text().removeprefix(region)) == total
        expect(open_symbol(page, "")).to_contain_text(reason)


def test_a_program_with_too_much_code_gets_no_analysis_and_says_so(nine, monkeypatch):
    monkeypatch.setattr(snapshot, "_MOST_CODE_BYTES", 100)
    result = api.report(nine.new)
    assert [each["part"] for each in result["skipped"]] == ["references", "stack", "advice"]
    assert "too much code" in result["skipped"][0]["reason"] and result["layout"] and result["stack"] is None


def test_a_stripped_file_gets_its_symbols_from_a_debug_file(nine):
    assert api.report(file=stripped(nine), debug_file=nine.new)["skipped"] == []


def test_a_link_that_overflowed_leads_with_the_excess(browser, nine):
    linked_again(nine, SCRIPT.replace("LENGTH = 16K", "LENGTH = 1K"), "--noinhibit-exec")
    Path("app.elf").unlink()
    assert "did not link, and left only its map" in footprint("report", "app.elf").err
    with opened(browser, PAGE) as page:
        expect(page.locator(".findings .bad strong")).to_have_text("DTCM overflows by 1,024 B")
        expect(page.locator(".treemap [aria-pressed=true]")).to_have_text("DTCM")
        expect(page.locator("#regions .excess")).to_have_count(1)


def test_a_memory_that_two_regions_share_is_the_answer_if_it_is_fuller_than_each(browser, nine):
    script = SCRIPT.replace("0x38800000, LENGTH = 4K", "0x38000000, LENGTH = 1268")
    script = script.replace("0x38000000, LENGTH = 64K", "0x38000040, LENGTH = 1204")
    linked_again(nine, script)
    footprint("report", "app.elf")
    with opened(browser, PAGE) as page:
        expect(page.locator(".findings .card").first).to_contain_text(
            re.compile(r"Fullest memory.*12\sB are left", re.S)
        )
        expect(page.locator("#regions .physical tr").last).to_contain_text("1,256")


def test_symbols_that_do_not_fit_are_summed_and_the_page_says_so(browser, nine, monkeypatch):
    monkeypatch.setattr(file_page, "SYMBOL_BYTES", 3000)
    nine.run("report", nine.new)
    (flash,) = (
        each for each in nine.json("size", nine.new)["binaries"][0]["regions"] if each["name"] == "FLASH"
    )
    with opened(browser, PAGE) as page:
        expect(page.locator(".left-out")).to_contain_text("smallest were left out")
        page.get_by_role("button", name="FLASH", exact=True).click()
        assert figure(page.locator(".crumbs").inner_text()) == flash["occupied"]
        check = open_symbol(page, "weights").locator(".retained h4").inner_text()
        assert figure(check) == api.why(nine.new, "weights")["retained"]


def test_names_stay_text_and_the_page_holds_no_path(browser, nine):
    markup = "</script><img src=x onerror=alert(1)>`<u>`"
    Path("a").mkdir(), Path("b").mkdir()
    shutil.copy(nine.old, "a/<i>.elf")
    renames = [f"--redefine-sym={name}={markup}{name}" for name in ("weights", "never_written", "reset")]
    sh(
        "arm-none-eabi-objcopy",
        *renames,
        f"--rename-section=.rodata={markup.replace('=', '')}",
        nine.new,
        "b/<i>.elf",
    )
    nine.run("report", Path("b/<i>.elf").resolve(), "--base-file", Path("a/<i>.elf").resolve())
    with opened(browser, PAGE) as page:
        expect(page.locator("h1")).to_have_text("b/<i>.elf")
        expect(open_symbol(page, "onerror weights").locator("h3")).to_have_text(f"{markup}weights")
        assert page.locator("img, u, h1 i, [onerror]").count() == 0
    for private in (Path.cwd(), nine.root, ROOT):
        assert str(private) not in Path(PAGE).read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.elf"], "absent.elf: no such file"),
        (["fw.elf", "--from", "v1"], "--from is for the release review"),
        (["fw.elf", "--base-map", "old.map"], "--base-map is for a --base-file"),
        (["fw.elf", "--target", "a", "--target", "b"], "give only one"),
        (["--base-file", "old.elf"], "--base-file is for `report FILE`"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(arguments, message):
    assert message in footprint("report", *arguments, status=2).err
    assert not Path(PAGE).exists()


def test_a_function_with_a_jump_table_has_one_size_and_only_its_own_addresses(browser, tmp_path):
    compiler = ("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb")
    path = link(tmp_path, {"m.c": WITH_JUMP_TABLE}, "-O2", *SECTIONS, compiler=compiler)
    listed = {name: (address & ~1, size) for address, size, _, name in nm_symbols(path)}
    address, size = listed["dispatch"]
    whole = footprint("why", path, "dispatch", "--format", "json").json["size"]
    assert whole > size
    footprint("report", path)
    with opened(browser, PAGE) as page:
        for wanted, is_inside in ((address + size - 1, True), (address + size, False)):
            page.get_by_role("searchbox").fill(hex(wanted))
            assert ("dispatch" in [row[0] for row in table_rows(page, ".symbols")]) == is_inside
        expect(open_symbol(page, "dispatch").locator(".chain li .n").last).to_have_text(f"{whole} B")


def test_a_map_without_regions_is_not_asked_for_again(nine):
    linked_again(nine, "ENTRY(reset) _estack = 0x20001000;")
    footprint("report", "app.elf")
    text = Path(PAGE).read_text()
    assert "a script that has a MEMORY command" in text and "-Map=FILE" not in text


def test_both_pages_round_a_share_alike(nine):
    assert "93% of the 2,048 B region" in nine.pages["review"].read_text()


def test_trend_and_stack_tell_overloads_apart_too(nine):
    trend = nine.run("trend", "--output", Path("charts").resolve(), "--image", "svg", status=None).out
    assert len(set(re.findall(r"Conv\(\S[^+]*lookup \+2,000", trend))) == 3
    assert "Conv(…)" not in nine.run("stack", nine.new).out


def test_the_bytes_to_free_include_the_unused_code_of_an_archive_member(browser, tmp_path):
    write(tmp_path, {"member.c": "int used(int x) { return x + 7; } int unused(int x) { return x * x / 9; }"})
    sh(*ARM, "-Os", "-c", "member.c", cwd=tmp_path)
    sh("ar", "rcs", "libm2.a", "member.o", cwd=tmp_path)
    path = link(tmp_path, {"m.c": "int used(int); int reset(int x) { return used(x) + 1; }"}, "-Wl,libm2.a")
    sizes = {name: size for _, size, _, name in nm_symbols(path)}
    footprint("report", path)
    with opened(browser, PAGE) as page:
        ((_, _, retained),) = page.evaluate(ANSWERS, ["used"])
        assert figure(retained) == sizes["used"] + sizes["unused"]
        check_against_why(page, path, ["used", "reset"])


def test_statics_of_one_name_are_told_apart_and_each_link_opens_its_own(browser, tmp_path):
    source = """
        void *volatile last;
        void receive(void) { static char buffer[400]; last = buffer; }
        void send(void) { static char buffer[SIZE]; last = buffer; }
        void reset(void) { receive(); send(); }
    """
    old, new = (link(tmp_path / str(size), {"m.c": source}, f"-DSIZE={size}") for size in (100, 200))
    names = {size: name for _, size, _, name in nm_symbols(new)}
    footprint("report", new, "--base-file", old)
    with opened(browser, PAGE) as page:
        for selector, size in ((".growth", 200), (".memory", 200), (".memory", 400)):
            page.locator(f"{selector} button", has_text=names[size]).click()
            expect(page.locator("dialog h3")).to_have_text(names[size])
            expect(page.locator("dialog .legend b")).to_have_text(f"{size} B")
            page.keyboard.press("Escape")


def test_a_base_file_without_its_map_is_not_shown_as_growth_of_everything(browser, nine):
    shutil.copy(nine.old, "copy.elf")
    text = gnu_size(nine.new)[0][0] - gnu_size(nine.old)[0][0]
    footprint("report", nine.new, "--base-file", "copy.elf")
    with opened(browser, PAGE) as page:
        card = page.locator(".findings .card.warn", has_text="Regions not compared")
        expect(card).to_contain_text(f"text {text:+,}")
        expect(page.locator("th", has_text="Change")).to_have_count(0)
        assert "removed" not in page.locator("main").inner_text()
    for option in (["--base-map", nine.old.with_suffix(".map")], ["--linker-script", nine.root / "link.ld"]):
        footprint("report", nine.new, "--base-file", "copy.elf", *option)
        assert "+26,400 B of FLASH" in Path(PAGE).read_text()
