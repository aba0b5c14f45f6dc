"""The rules about data and RAM, other than const: each estimate against a rebuild, and the near misses."""

import re
from pathlib import Path

import pytest

from footprint.advice.advise import advise_image
from footprint.advice.rules import arena_size
from footprint.advice.subject import Subject
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.graph import ReferenceGraph
from tests.advice.support import SCRIPT, START, TUNED, build, findings, saved
from tests.support import write


def assert_close(estimate, before, after):
    measured = saved(before, after)
    assert estimate
    assert estimate == pytest.approx({region: measured[region] for region in estimate}, rel=0.15)


def program(definitions, body):
    use = "__attribute__((noipa)) void use(const volatile void *p) { kept = p; }"
    return (
        f"const volatile void *kept;\nvolatile int in;\n{use}\n{definitions}\nint main(void) {{ {body} }}\n"
    )


def advice(elf, rule):
    return [
        finding for finding in advise_image(open_program(elf, ReadOptions())).findings if finding.rule == rule
    ]


def test_data_that_is_almost_all_zeros():
    source = program(
        """struct { int rate; char buffer[2000]; } port INITIALISER;
        int dense[100] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, only_read[100] = {1};
        __attribute__((section(".data.shared"))) int placed[100] = {1};""",
        "ASSIGNMENT; use(&port); use(dense); use(placed); return only_read[in];",
    )
    before = build({"main.c": source}, (*TUNED, "-DINITIALISER=={9600}", "-DASSIGNMENT="))
    after = build({"main.c": source}, (*TUNED, "-DINITIALISER=", "-DASSIGNMENT=port.rate=9600"), name="after")
    (finding,) = findings(before, "zero-data")
    assert finding["symbols"] == ["port"]
    assert_close(finding["estimate"], before, after)
    assert not findings(after, "zero-data")


def test_zeros_that_the_linker_script_loads():
    main = program(
        '__attribute__((section(".buffers"))) char dma[1024]; char plain[512];', "use(dma); use(plain);"
    )
    good = SCRIPT.replace("  .bss", "  .buffers (NOLOAD) : { *(.buffers) } > RAM\n  .bss")
    bad = good.replace("(NOLOAD) ", "").replace("*(.data*)", "LONG(1) *(.data*) *(.bss*)")
    before = build({"main.c": main, "link.ld": bad})
    after = build({"main.c": main, "link.ld": good}, name="after")
    section, misplaced = findings(before, "zero-data")
    assert (section["symbols"], misplaced["symbols"][0]) == (["dma"], "plain")
    assert_close({"FLASH": section["estimate"]["FLASH"] + misplaced["estimate"]["FLASH"]}, before, after)
    assert not findings(after, "zero-data")


def test_identical_constants():
    near_misses = """const int differs[64] = {1, 2, 4}, blank[64] = {0}, blank_too[64] = {0};
        __attribute__((section(".rodata.backup"))) const int second_copy[64] = {1, 2, 3};
        int variable[64] = {1, 2, 3}; const int table[64] = {1, 2, 3}; const int *other(void);"""
    uses = (
        "use(table); use(other()); use(differs); use(blank); use(blank_too); use(second_copy); use(variable);"
    )
    main, other = program(near_misses, uses), "\nconst int *other(void) { return table; }"
    before = build({"main.c": main, "other.c": "static const int table[64] = {1, 2, 3};" + other})
    after = build({"main.c": main, "other.c": "extern const int table[64];" + other}, name="after")
    (finding,) = findings(before, "identical-constants")
    assert (finding["symbols"], finding["risk"]) == (["table"], "check")
    assert_close(finding["estimate"], before, after)
    assert not findings(after, "identical-constants")


MEMBERS = {"flag": "char flag;", "time": "long long time;", "id": "short id[3];", "next": "void *next;"}
FIXED_LAYOUTS = """
struct __attribute__((packed)) { char a; int b; char c; } packed[100];
struct { char a; int b; char c; unsigned d : 3; } bits[100];
union { struct { char a; int b; char c; } fields; char bytes[12]; } overlaid[100];
struct { char a; int b __attribute__((aligned(8))); char c; } aligned[100];
struct { char a; volatile int b; char c; } shared[100];
struct { char a; int b; char reserved; } spaced[100];
struct radio_packet { char a; int b; char c; } sent[100];
struct { int b; char a; } tight[100];
#include "third_party/library.h"
struct theirs foreign[100];
"""


def test_padding_in_an_array_of_structs():
    def built(order, name):
        definitions = f"struct event {{ {' '.join(MEMBERS[member] for member in order)} }} events[100];\n"
        definitions += "struct { int count; struct event items[20]; } queue;" + FIXED_LAYOUTS
        names = ["events", "&queue", *re.findall(r"(\w+)\[100\]", FIXED_LAYOUTS)]
        main = program(definitions, "".join(f"use({name});" for name in names))
        return build(
            {"main.c": main, "third_party/library.h": "struct theirs { char a; int b; char c; };"}, name=name
        )

    before = built(MEMBERS, "before")
    (finding,) = findings(before, "struct-padding")
    assert (finding["symbols"], finding["risk"]) == (["events", "queue"], "check")
    assert "main.c:4" in finding["fix"]
    after = built(finding["fix"].partition("order: ")[2].partition(".")[0].split(", "), "after")
    assert finding["estimate"] == {"RAM": saved(before, after)["RAM"]}
    assert not findings(after, "struct-padding")


def test_long_paths_from_the_file_macro():
    folder = "firmware/components/board_support/drivers/source"
    files = {f"{folder}/part{n}.c": f"const char *name{n}(void) {{ return __FILE__; }}" for n in range(6)}
    files["main.c"] = program(
        "".join(f"const char *name{n}(void);" for n in range(6)),
        "".join(f"use(name{n}());" for n in range(6)) + f'use("/sdcard/{folder}/{folder}/script.c");',
    )
    before = build(files)
    (finding,) = advice(before, "file-paths")
    assert finding.flags.compile == (f"-fmacro-prefix-map={folder}/=",)
    after = build(files, (*TUNED, *finding.flags.compile), name="after")
    assert_close(finding.saving.by_region, before, after)
    assert not findings(after, "file-paths")


def test_long_paths_of_files_that_are_only_included():
    folder = "/home/builder/firmware/components/drivers/"
    parts = (
        f'\n#line 1 "{folder}part{n}.c"\nconst char *name{n}(void) {{ return __FILE__; }}' for n in range(6)
    )
    files = {"main.c": program("".join(parts), "".join(f"use(name{n}());" for n in range(6)))}
    before = build(files)
    (finding,) = advice(before, "file-paths")
    assert_close(
        finding.saving.by_region, before, build(files, (*TUNED, *finding.flags.compile), name="after")
    )


def with_stack(
    size, *, body="", has_handler=True, section=".stack (NOLOAD) : { . += STACK_SIZE; top = .; }", name="fw"
):
    start = START.replace("(void *)0x20020000, reset", "top, reset" + ", tick, other" * has_handler)
    main = program(
        """char main_stack[8192]; /* dropped, unless it is used */
        void tick(void) { char a[100]; use(a); } void other(void) { char a[200]; use(a); }
        __attribute__((noipa)) void again(int n) { char a[8]; if (n) again(n - 1); use(a); }
        void small(void) { use(0); } void large(void) { char a[900]; use(a); } void endless(void) { again(in); }""",
        "char a[400]; use(a);" + body,
    )
    script = f"STACK_SIZE = {size};\n" + SCRIPT.rstrip("}\n") + f"\n{section} > RAM }}"
    start = "extern char top[];\nvoid tick(void), other(void);\n" + start
    return build({"main.c": main, "start.c": start, "link.ld": script}, name=name)


def test_a_stack_far_larger_than_its_bound():
    before = with_stack(16384)
    (finding,) = findings(before, "stack-size")
    assert finding["fix"].startswith("Set STACK_SIZE to 0x400,")  # with both handlers at once, and a margin
    after = with_stack(0x400, name="after")
    assert finding["estimate"] == {"RAM": saved(before, after)["RAM"]}


@pytest.mark.parametrize(
    ("layout", "fix"),
    [
        (
            {
                "section": "._user_heap_stack (NOLOAD) : { . += 512 + STACK_SIZE; } > RAM top = 0x20020000; .none : {}"
            },
            "Set STACK_SIZE to 0x400",
        ),
        (
            {"section": "top = main_stack + 8192; .none : {}", "body": "use(main_stack);"},
            "Make main_stack 1024 bytes long",
        ),
    ],
)
def test_other_ways_to_reserve_a_stack(layout, fix):
    (finding,) = findings(with_stack(8192, **layout), "stack-size")
    assert finding["fix"].startswith(fix)
    assert finding["estimate"] == {"RAM": 8192 - 1024}


@pytest.mark.parametrize(
    "near_miss",
    [
        {"body": "again(in);"},
        {"body": "use(__builtin_alloca(in));"},
        {"body": "char b[8000]; use(b);"},
        {"has_handler": False},
        {"section": ".stack (NOLOAD) : { . = ORIGIN(RAM) + LENGTH(RAM); top = .; }"},
    ],
)
def test_a_stack_that_may_be_needed_or_costs_nothing(near_miss):
    assert not findings(with_stack(16384, **near_miss), "stack-size")


def test_tasks_whose_stacks_have_one_size():
    body = (
        "static char a_stack[4096], b_stack[4096], c_stack[3072]; use(a_stack); use(b_stack); use(c_stack);"
    )
    elf = with_stack(1024, body=body + "use(small); use(large); use(endless);")
    tasks = 'tasks = { small = "4K", large = "4K", endless = "3K" }'
    write(Path(), {"footprint.toml": f"[targets.board.stack]\n{tasks}\n"})
    (finding,) = findings(elf, "stack-size")
    assert sorted(finding["symbols"]) == ["a_stack", "b_stack"]
    assert finding["estimate"] == {"RAM": 2 * (4096 - 1536)}


def test_an_arena_far_larger_than_its_use():
    def found(elf, used):
        image = open_program(elf, ReadOptions())
        return list(arena_size.find(Subject(image, ReferenceGraph(image), arena_used=used)))

    source = {
        "main.c": program(
            "char tensor_arena[SIZE], spare_arena[4000];", "use(tensor_arena); use(spare_arena);"
        )
    }
    before = build(source, (*TUNED, "-DSIZE=60000"))
    (finding,) = found(before, 20000)
    assert finding.fix == "Make tensor_arena 22016 bytes long."
    after = build(source, (*TUNED, "-DSIZE=22016"), name="after")
    assert finding.saving.by_region == {"RAM": saved(before, after)["RAM"]}
    assert not found(after, 20000)
    assert not found(before, None)
    assert not found(before, 3000)  # either arena may be the one


@pytest.mark.parametrize("flags", [(), ("-flto",), ("-gdwarf-4",)])
def test_places_have_their_lines(flags):
    header = "\n\nint in_header[64] = {4, 5};"
    main = '#include "tables.h"\nextern int table[];\nint table[99] = {1, 2};\nvolatile int in;\n'
    main += "__attribute__((noipa)) void set(int *p) { *p = in; }\n"
    main += "int main(void) { set(table); set(in_header); return 0; }"
    (finding,) = advice(build({"main.c": main, "tables.h": header}, (*TUNED, *flags)), "zero-data")
    assert [(Path(place.file).name, place.line) for place in finding.places] == [
        ("main.c", 3),
        ("tables.h", 3),
    ]
