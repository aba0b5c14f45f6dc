"""`footprint stack` as a user meets it: the answer, the settings that it offers, and its errors."""

import csv

import pytest

import footprint as api
from tests.binary.stack.support import M4, analyse, build, frames, gcc_frames, path_names, unknowns
from tests.support import footprint, sh, write

BOUNDED = """
KEEP void deep(void) { FRAME(1000); }
KEEP void shallow(void) { FRAME(40); }
KEEP void middle(void) { FRAME(100); deep(); shallow(); NO_TAIL_CALL; }
KEEP void start(void) { middle(); for (;;); }
"""
UNBOUNDED = """
volatile int input;
void (*volatile hook)(void);
void rom_crc32(void);
KEEP void parse_list(int n);
KEEP void parse_value(int n) { FRAME(24); if (n) parse_list(n - 1); NO_TAIL_CALL; }
KEEP void parse_list(int n) { FRAME(40); parse_value(n); NO_TAIL_CALL; }
KEEP void scratch(int n) { FRAME(n); }
KEEP void leaf(void) { FRAME(16); }
KEEP void run_hook(void) { hook(); NO_TAIL_CALL; }
KEEP void again(void) { run_hook(); NO_TAIL_CALL; }
KEEP void start(void) {
    hook = input ? leaf : again;
    parse_value(input); scratch(input); run_hook(); rom_crc32();
    for (;;);
}
"""


def build_unbounded():
    rom = ".global rom_crc32\n.type rom_crc32, %function\n.set rom_crc32, 0x101001\n"
    return build(UNBOUNDED, files={"rom.S": rom})


def test_the_answer_comes_first_and_the_path_adds_up():
    elf = build(BOUNDED, "-g")
    expected = sum(gcc_frames(elf)[name] for name in ("start", "middle", "deep"))
    report = analyse(elf, settings='size = "2K"')
    assert (report["depth"], report["bounded"], report["available"]) == (expected, True, 2048)
    (entry,) = report["entries"]
    assert [(step["name"], step["file"]) for step in entry["path"]] == [
        (name, "fw.c") for name in ("start", "middle", "deep")
    ]
    assert sum(step["frame"] for step in entry["path"]) == expected
    assert frames(report) == gcc_frames(elf)
    assert footprint("stack", elf).out.startswith(f"main stack: {expected:,} of 2,048 B\n")
    assert api.stack(elf) == report

    analyse(elf, settings="size = 1024")
    assert footprint("stack", elf).out.startswith(
        f"main stack: {expected:,} of 1,024 B, over by {expected - 1024}\n"
    )
    rows = list(csv.DictReader(footprint("stack", elf, "--format", "csv").out.splitlines()))
    assert [(row["name"], row["depth"]) for row in rows] == [
        ("main stack", str(expected)),
        ("start", str(expected)),
    ]
    assert "`deep`" in footprint("stack", elf, "--format", "markdown").out


def test_entry_replaces_the_detected_entry_points():
    elf = build(BOUNDED)
    report = analyse(elf, "--entry", "shallow", "--entry", "deep")
    assert [(entry["name"], entry["kind"]) for entry in report["entries"]] == [
        ("shallow", "given"),
        ("deep", "given"),
    ]
    assert report["depth"] == gcc_frames(elf)["deep"]
    assert "did you mean 'shallow'" in footprint("stack", elf, "--entry", "shalow", status=2).err


def test_each_unknown_is_named_and_the_offered_lines_settle_it():
    elf = build_unbounded()
    report = analyse(elf)
    assert not report["bounded"]
    assert unknowns(report["entries"][0]) == {
        ("parse_value", "recursion"),
        ("scratch", "dynamic_frame"),
        ("run_hook", "indirect_call"),
        ("rom_crc32", "unknown_frame"),
    }
    text = footprint("stack", elf).out
    assert text.startswith("main stack: unbounded, at least ")
    assert "recursion only if its indirect call can reach again" in text
    assert all(line in text for line in report["settings"].splitlines())

    write(".", {"footprint.toml": report["settings"]})
    assert analyse(elf)["bounded"]


def test_recursion_counts_every_activation_and_the_table_folds_them():
    elf = build_unbounded()
    gcc = gcc_frames(elf)
    report = analyse(elf, "--entry", "parse_value", settings="recursion = { parse_value = 50 }")
    assert report["bounded"]
    assert report["depth"] == 50 * (gcc["parse_value"] + gcc["parse_list"])
    assert path_names(report) == ["parse_value", "parse_list"] * 50
    assert "(those 2, 49 more times)" in footprint("stack", elf, "--entry", "parse_value").out


def test_a_frame_from_the_settings_replaces_what_is_not_known():
    elf = build_unbounded()
    assert analyse(elf, "--entry", "scratch", settings='frames = { scratch = "1K" }')["depth"] == 1024
    settled = "recursion.parse_value = 1\nframes = { scratch = 8, rom_crc32 = 900 }\ncalls.run_hook = ['l*']"
    report = analyse(elf, settings=settled)
    assert (report["bounded"], report["depth"]) == (True, gcc_frames(elf)["start"] + 900)
    assert report["indirect_calls"] == [
        {"name": "run_hook", "file": None, "rule": "configured", "targets": ["leaf"]}
    ]


def test_mutual_tail_calls_are_a_loop_and_no_recursion():
    elf = build("""
        KEEP int odd(unsigned n);
        KEEP int even(unsigned n) { return n ? odd(n - 1) : 1; }
        KEEP int odd(unsigned n) { return n ? even(n - 1) : 0; }
        KEEP void start(int n) { even(n); for (;;); }
    """)
    report = analyse(elf)
    assert (report["bounded"], report["depth"]) == (True, gcc_frames(elf)["start"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            "recursion = { parse_valu = 2 }",
            "stack.recursion names 'parse_valu', which is no function in it; did you",
        ),
        (
            "frames = { gone = 2 }",
            "stack.frames names 'gone', which is no function in it; it may have been inlined",
        ),
        ("calls = { run_hook = ['cmd_*'] }", "stack.calls.run_hook names 'cmd_*'"),
        ("calls = { leaf = ['again'] }", "stack.calls names 'leaf', which makes no indirect call"),
        ("recursion = { parse_value = 0 }", "recursion"),
        ("frames = { scratch = 'lots' }", "is not a number of bytes"),
        ("level = 2", "level"),
    ],
)
def test_a_setting_that_fits_nothing_is_an_error(settings, message):
    write(".", {"footprint.toml": f"[targets.board.stack]\n{settings}\n"})
    assert message in footprint("stack", build_unbounded(), status=2).err


def test_cpp_functions_are_named_without_their_parameters():
    source = """
        namespace json { struct Parser { KEEP void parse(int); KEEP void parse(char); }; }
        void json::Parser::parse(int n) { FRAME(64); if (n) parse(n - 1); NO_TAIL_CALL; }
        void json::Parser::parse(char n) { FRAME(8); parse(int(n)); NO_TAIL_CALL; }
        extern "C" KEEP void start(char n) { json::Parser().parse(n); for (;;); }
    """
    elf = build(source, "-fno-exceptions", suffix=".cpp")
    offered = analyse(elf)["settings"]
    assert 'recursion."json::Parser::parse" = 8' in offered
    write(".", {"footprint.toml": offered})
    assert path_names(analyse(elf)).count("json::Parser::parse(int)") == 8


def test_targets_with_different_settings_need_a_choice():
    elf = build(BOUNDED)
    write(".", {"footprint.toml": "[targets.small.stack]\nsize = 512\n[targets.large.stack]\nsize = 4096\n"})
    assert "choose one with --target: small, large" in footprint("stack", elf, status=2).err
    assert analyse(elf, "--target", "large")["available"] == 4096
    footprint("size", elf)


def test_files_that_cannot_be_analysed_are_refused_with_the_reason():
    elf = build(BOUNDED, "-Wl,-Map=other.map")
    sh(M4[0].replace("gcc", "strip"), elf, "-o", "stripped.elf")
    assert "has no symbols" in footprint("stack", "stripped.elf", status=2).err
    assert analyse("stripped.elf", "--debug-file", elf)["depth"] == analyse(elf)["depth"]
    assert "is an object file" in footprint("stack", "fw-fw.o", status=2).err
    assert "ELF" in footprint("stack", "other.map", status=2).err
