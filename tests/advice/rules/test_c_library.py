"""The rules about the C library: each against a rebuild with its fix, and on a near miss."""

from pathlib import Path

import pytest

from tests.advice.planted import FULL, assert_saves, code_in, found, with_change, without_map
from tests.advice.support import M0, M4F, SCRIPT, TUNED, build, saved
from tests.support import need, sh, write

HEADERS = "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
FLOATS = (*TUNED, "-u_printf_float")


def program(body, others=""):
    variables = "volatile int n; volatile double x; char text[40]; void *volatile p;"
    return {"main.c": f"{HEADERS}{variables}\n{others}\nint main(void) {{ text[n] = 0; {body} }}"}


PRINTS = 'printf("n is %d", n); printf("and %x", n);'


@pytest.mark.parametrize(
    ("body", "cpu"),
    [
        (PRINTS, M0),
        ('snprintf(text, 9, "%d", n); sscanf(text, "%d", (int *)&n);', M4F),
        ('printf("%d", n); printf("%.2f", x);', M4F),
        ("p = malloc(n); free(p); p = malloc(8);", M0),
    ],
)
def test_newlib_nano(body, cpu):
    elf = build(program(body), FULL, cpu=cpu)
    (finding,) = found(elf, "newlib-nano")
    assert ("_printf_float" in finding.fix) == ("%.2f" in body)
    fixed = build(program(body), with_change(FULL, finding.flags), cpu=cpu, name="fixed")
    assert_saves(finding, elf, fixed)
    assert_saves(*found(without_map(elf), "newlib-nano"), elf, fixed)


def test_newlib_nano_needs_no_streams_for_snprintf():
    files = program('snprintf(text, 9, "%d", n);')
    elf = build(files, FULL)
    (finding,) = found(elf, "newlib-nano")
    assert finding.symbols[0] == "_svfprintf_r"
    assert_saves(finding, elf, build(files, name="fixed"), within=0.05)


def test_newlib_nano_names_a_format_that_it_lacks_and_offers_no_flags_to_try():
    (finding,) = found(build(program(f'{PRINTS} printf("%llu ticks", 1ULL + n);'), FULL), "newlib-nano")
    assert [(place.symbol, place.detail) for place in finding.places] == [("main", "%llu")]
    assert finding.fix.startswith("First rewrite the formats with %llu")
    assert finding.flags is None


def test_newlib_nano_is_not_advised_where_its_rand_would_bring_in_stdio():
    files = program("n = rand();")
    elf = build(files, FULL)
    assert saved(elf, build(files, name="nano"))["FLASH"] < 0
    assert found(elf, "newlib-nano") == []


def test_newlib_nano_where_only_the_linker_script_names_the_library():
    need("arm-none-eabi-gcc")
    script = SCRIPT.replace("ENTRY(reset)", "ENTRY(main)").rstrip("}\n") + "\n/DISCARD/ : { libc.a(*) } }"
    write(".", {"link.ld": script, "main.c": "#include <errno.h>\nint main(void) { errno = 1; }"})
    command = ("arm-none-eabi-gcc", *M0, *FULL, "-nostdlib", "-T", "link.ld", "main.c")
    sh(*command, "-Wl,-Map=before.map", "-o", "before.elf")
    (finding,) = found(Path("before.elf"), "newlib-nano")
    sh(*command, *finding.flags.link, "-Wl,-Map=after.map", "-o", "after.elf")
    assert_saves(finding, Path("before.elf"), Path("after.elf"))


@pytest.mark.parametrize(("reads", "risk"), [("", "none"), ('sscanf(text, "%d", (int *)&n);', "check")])
def test_scanf_needs_no_floats_for_printfs_sake(reads, risk):
    files = program(f"show(); {reads}", '__attribute__((noinline)) void show(void) { printf("%f", x); }')
    elf = build(files, (*FLOATS, "-u_scanf_float"))
    (finding,) = found(elf, "printf-float")
    assert (finding.flags.remove, finding.risk) == (("-u _scanf_float",), risk)
    assert_saves(finding, elf, build(files, FLOATS, name="fixed"))


def test_printf_float():
    wrapper = """#include <stdarg.h>
    __attribute__((noinline)) void say(const char *f, ...) { va_list a; va_start(a, f); vprintf(f, a); va_end(a); }"""
    files = program(f'{PRINTS} say("%d%%", n); say("%d%% full", n); puts("5% error");', wrapper)
    elf = build(files, FLOATS)
    (finding,) = found(elf, "printf-float")
    assert finding.flags.remove == ("-u _printf_float",)
    fixed = build(files, name="fixed")
    assert_saves(finding, elf, fixed)
    assert_saves(*found(without_map(elf), "printf-float"), elf, fixed)


@pytest.mark.parametrize(
    ("body", "others"),
    [
        ('printf("%-8.3lf", x);', ""),
        ('printf("% fV", x);', ""),
        ('printf("%%% 5f", x);', ""),
        ('sprintf(text, "%%.%df", n); printf(text, x);', ""),
        (f"{PRINTS} show();", "__attribute__((noinline)) void show(void) { printf(text, x); }"),
    ],
)
def test_printf_float_is_silent_where_a_format_needs_it_or_is_not_seen(body, others):
    assert found(build(program(body, others), FLOATS), "printf-float") == []


@pytest.mark.parametrize(
    ("command", "waste", "fix"),
    [
        (("avr-gcc", "-mmcu=atmega328p"), ("-Wl,-u,vfprintf", "-lprintf_flt"), ()),
        (
            ("riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32", "--specs=picolibc.specs"),
            (),
            ("-DPICOLIBC_INTEGER_PRINTF_SCANF",),
        ),
    ],
    ids=["avr-libc", "picolibc"],
)
def test_printf_float_in_other_libraries(command, waste, fix):
    need(command[0])
    write(".", program('snprintf(text, 9, "n=%d", n); snprintf(text, 9, "%x", n);'))
    sh(*command, "-Os", "main.c", *waste, "-o", "before")
    sh(*command, "-Os", "main.c", *fix, "-o", "after")
    assert_saves(*found(Path("before"), "printf-float"), Path("before"), Path("after"))


def test_malloc():
    setup = "__attribute__((noinline)) void setup(void) { p = malloc(32); }"
    elf = build(program("setup();", setup), FULL)
    (finding,) = found(elf, "malloc")
    assert [place.symbol for place in finding.chain][-3:] == ["main", "setup", "malloc"]
    assert_saves(
        finding, elf, build(program("setup();", setup.replace("malloc(32)", "text")), FULL, name="fixed")
    )
    assert found(build(program("setup(); n++; setup();", setup), name="wrapper"), "malloc") == []
    assert found(build(program(f"setup(); {PRINTS}", setup), name="printf"), "malloc") == []


def test_stdio():
    elf = build(program('printf("boot %d", n);'))
    (finding,) = found(elf)
    assert finding.summary == "Much of stdio is there for one call of printf, in main."
    assert_saves(finding, elf, build(program(""), name="fixed"))
    assert found(build(program(PRINTS), name="twice")) == []


def test_atexit():
    files = program("atexit(stop);", "void stop(void) { n = 0; } void _fini(void) {}")
    elf = build(files, FULL)
    (finding,) = found(elf, "atexit")
    assert_saves(finding, elf, build(files | {"stubs.c": code_in(finding.fix)}, FULL, name="fixed"))
    leaves = {"main.c": files["main.c"].replace("atexit(stop);", "atexit(stop); exit(n);")}
    assert found(build(leaves, FULL, name="leaves"), "atexit") == []


CHECKS = "\n".join(
    f"__attribute__((noinline)) int read{k}(int *values, int count) {{\nassert(values != NULL);\n"
    f"assert(count < {k + 9} && count > 0);\nreturn values[count] + {k}; }}"
    for k in range(12)
)
CHECKED = "".join(f"n = read{k}(p, n);" for k in range(12))


def test_assert_with_its_checks_and_strings():
    files = program(f'{CHECKED} fprintf(stderr, "%d", n); fprintf(stderr, "%x", n);', CHECKS)
    elf = build(files)
    (finding,) = found(elf, "assert")
    assert_saves(finding, elf, build(files, with_change(TUNED, finding.flags), name="fixed"))


def test_assert_with_a_handler_of_ones_own():
    files = program("assert(n < 3);")
    elf = build(files)
    (finding,) = [finding for finding in found(elf, "assert") if finding.flags is None]
    assert finding.symbols == ["__assert_func"]
    assert_saves(finding, elf, build(files | {"handler.c": code_in(finding.fix)}, name="fixed"))


def test_assert_is_silent_for_a_handler_that_only_traps_and_checks_that_cost_little():
    handler = "void __assert_func(const char *a, int b, const char *c, const char *d) { __builtin_trap(); }"
    elf = build(program("assert(n < 3);") | {"handler.c": handler})
    assert "__assert_func" in elf.with_suffix(".map").read_text()
    assert found(elf, "assert") == []
