"""The rules about how a program is built: each against a rebuild with its fix, and on a near miss."""

from pathlib import Path

import pytest

from tests.advice.planted import assert_saves, caller_of, found, functions, with_change, without_map
from tests.advice.support import COPYING_START, M0, M4F, SCRIPT, START, TUNED, build, saved
from tests.support import need, sh, write

UNUSED = {
    "main.c": caller_of(6),
    "steps.c": functions(12)
    + 'const char table[300] = {1}; int spare[50]; const char *name(int n) { return n ? table : "a name"; }'
    + "int *other(void) { return spare; }",
}
PROGRAM = {"main.c": caller_of(24), "steps.c": functions(24)}


def without(*flags):
    return tuple(flag for flag in TUNED if flag not in flags)


@pytest.mark.parametrize("missing", [("-Wl,--gc-sections",), ("-ffunction-sections", "-fdata-sections")])
def test_gc_sections(missing):
    elf = build(UNUSED, without(*missing))
    (finding,) = found(elf)
    fixed = build(UNUSED, with_change(without(*missing), finding.flags), name="fixed")
    assert finding.places[0].symbol == "table"
    assert ("--gc-sections" in finding.fix) == ("-Wl,--gc-sections" in missing)
    for file in (elf, without_map(elf), without_map(elf, debug_data=True)):
        assert_saves(*found(file, "gc-sections"), elf, fixed)


def test_gc_sections_is_missing_from_a_link_with_no_initialised_data():
    flags = without("-Wl,--gc-sections", "-ffunction-sections", "-fdata-sections")
    files = {"main.c": UNUSED["steps.c"] + "volatile int sink; int main(void) { return step0(spare, 1); }"}
    elf = build(files, flags)
    (finding,) = found(elf, "gc-sections")
    assert "--gc-sections" in finding.fix
    assert_saves(finding, elf, build(files, with_change(flags, finding.flags), name="fixed"))


def test_a_function_that_walks_a_table_still_uses_the_first_variables():
    table = ".hooks : { __hooks_start = .; KEEP(*(.hooks)) __hooks_end = .; LONG(0) } > FLASH\n  .text :"
    files = COPYING_START | {
        "link.ld": COPYING_START["link.ld"].replace(".text :", table),
        "start.c": COPYING_START["start.c"].replace("void *__dso_handle;", ""),
        "main.c": """int curve[100] = {1}, line[100];
            static void hook(void) {}
            __attribute__((section(".hooks"), used)) static void (*const first)(void) = hook;
            extern void (*const __hooks_start[])(void), (*const __hooks_end[])(void);
            int main(void) {
              for (void (*const *p)(void) = __hooks_start; p < __hooks_end; p++) (*p)();
              for (int i = 0;; i++) line[i] += curve[i]++; }""",
    }
    assert found(build(files, ("-O0", "-g", "--specs=nano.specs"), cpu=M4F), "gc-sections") == []


def test_functions_in_a_table_of_small_numbers_are_used_where_flash_starts_at_0():
    rows = "".join(f"{{step{n}, {{{n * 90 + 70}, {n * 77 + 200}, {n * 60 + 302}}}}}," for n in range(10))
    source = f"""volatile int sink; {functions(10)}
        static const struct {{ int (*run)(int *, int); int limits[3]; }} commands[] = {{{rows}}};
        int main(void) {{ return commands[sink].run(0, commands[sink].limits[sink]); }}"""
    elf = build({"main.c": source, "link.ld": SCRIPT.replace("0x08000000", "0")})
    assert found(without_map(elf)) == []


def test_libgcc_is_not_the_users_code_where_no_map_says_so():
    source = "volatile double x; int main(void) { x = x * x + x / 3 - 1; }"
    assert found(without_map(build({"main.c": source}), debug_data=True), "optimisation") == []


def test_gc_sections_leaves_what_is_kept_on_purpose_and_what_a_library_cannot_drop():
    kept = SCRIPT.replace("*(.text*)", "KEEP(*(.text.api*)) *(.text*)")
    files = {"link.ld": kept, "api.c": functions(6, "api")}
    files["main.c"] = "volatile int sink; volatile double x; int main(void) { x = x * x + x / 3; }"
    assert found(build(files, cpu=M4F), "gc-sections") == []


@pytest.mark.parametrize(("level", "cpu"), [("-O0", M0), ("-O0", M4F), ("-O2", M4F)])
def test_optimisation(level, cpu):
    elf = build(PROGRAM, (*TUNED, level), cpu=cpu)
    (finding,) = found(elf, "optimisation")
    assert f"is compiled with {level}" in finding.summary
    fixed = build(PROGRAM, with_change((*TUNED, level), finding.flags), cpu=cpu, name="fixed")
    assert_saves(finding, elf, fixed, within=0.2)
    assert "rough" in finding.summary
    (guessed,) = found(without_map(elf), "optimisation")
    assert f"looks compiled with {level}" in guessed.summary
    assert guessed.saving.total == pytest.approx(finding.saving.total, rel=0.15)
    assert found(without_map(fixed), "optimisation") == []


def test_optimisation_is_read_from_recorded_switches_and_a_frame_pointer_is_no_sign():
    (finding,) = found(build(PROGRAM, (*without("-g"), "-O3", "-frecord-gcc-switches")), "optimisation")
    assert "is compiled with -O3" in finding.summary
    assert found(build(PROGRAM, (*without("-g"), "-fno-omit-frame-pointer"), name="framed")) == []


@pytest.mark.parametrize(
    "compiler",
    [
        ("gcc",),
        ("avr-gcc", "-mmcu=atmega328p"),
        ("riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32", "-nostdlib", "-e", "main"),
    ],
    ids=lambda compiler: compiler[0],
)
def test_other_processors_with_no_map_and_no_debug_data(compiler):
    need(compiler[0])
    write(".", {"main.c": caller_of(8), "steps.c": functions(12)})
    sh(*compiler, "-O0", "main.c", "steps.c", "-o", "wasteful")
    tuned = ("-Os", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
    sh(*compiler, *tuned, "main.c", "steps.c", "-o", "tuned")
    assert {finding.rule for finding in found(Path("wasteful"))} == {"optimisation", "gc-sections"}
    assert found(Path("tuned")) == []


def test_optimisation_by_clang_is_seen_in_the_code():
    need("clang-19", "ld.lld-19")
    files = PROGRAM | {"start.c": START}
    write(".", files | {"link.ld": SCRIPT})
    command = (
        "clang-19",
        "--target=thumbv7m-none-eabi",
        "-nostdlib",
        "-fuse-ld=lld-19",
        "-T",
        "link.ld",
        *files,
    )
    sh(*command, "-O0", "-o", "before")
    sh(*command, "-Os", "-o", "after")
    assert_saves(*found(Path("before"), "optimisation"), Path("before"), Path("after"))


def test_lto():
    accessors = "".join(
        f"int get{n}(int *p, int n) {{ return n ? p[{n}] + {n} : sink * {n + 3}; }}" for n in range(64)
    )
    files = {"main.c": caller_of(64, "get"), "get.c": f"extern volatile int sink; {accessors}"}
    files["main.c"] = files["main.c"].replace("values, sink", "values, 1") + functions(40)
    files["main.c"] += "void *const table[] = {" + ",".join(f"step{n}" for n in range(40)) + "};"
    files["main.c"] = files["main.c"].replace(
        "main(void) {", "main(void) { extern void *const table[]; sink = (int)table[sink];"
    )
    elf = build(files)
    (finding,) = found(elf, "lto")
    assert_saves(finding, elf, build(files, with_change(TUNED, finding.flags), name="fixed"), within=0.3)
    files["get.c"] += "void __wrap_puts(void) {}"
    assert found(build(files, (*TUNED, "-Wl,-u,__wrap_puts"), name="wrapped"), "lto") == []


def test_a_well_tuned_firmware_has_nothing_worth_doing():
    elf = build(PROGRAM)
    assert found(elf) == found(without_map(elf)) == []


COPY = """extern volatile int sink; void log_value(int);
int {name}(int *v, int n) {{
    int sum = 0;
    for (int i = 0; i < n; i++) {{ sum += v[i] * v[i + 1]; if (sum > 999) log_value(sum); sink = sum ^ v[i + 7]; }}
    log_value(sum * sink); log_value({last}); return sum;
}}"""


def copies(last=lambda n: 1):
    files = {f"copy{n}.c": COPY.format(name=f"copy{n}", last=last(n)) for n in range(4)}
    return files | {"main.c": caller_of(4, "copy") + "void log_value(int value) { sink = value; }"}


def test_identical_functions():
    elf = build(copies())
    (finding,) = found(elf)
    assert [(place.symbol, place.detail) for place in finding.places] == [
        (f"copy{n}", "same as copy0") for n in (1, 2, 3)
    ]
    edited = copies() | {"main.c": copies()["main.c"].translate(str.maketrans("123", "000"))}
    assert_saves(finding, elf, build(edited, name="fixed"))
    assert finding.flags is None
    assert found(build(copies(last=lambda n: n), name="unlike")) == []
    compared = "int (*volatile state)(int *, int); int is(void) { return state == copy1 || state == copy2; }"
    files = copies() | {"main.c": copies()["main.c"] + compared}
    assert found(build(files, (*TUNED, "-Wl,-u,is"), name="compared"), "identical-functions") == []


def test_identical_functions_are_folded_safely_by_lld():
    need("clang-19", "ld.lld-19")
    files = copies() | {"start.c": START}
    write(".", files | {"link.ld": SCRIPT})
    command = (
        "clang-19",
        "--target=thumbv7m-none-eabi",
        "-nostdlib",
        "-fuse-ld=lld-19",
        "-Oz",
        "-T",
        "link.ld",
        *files,
    )
    sh(*command, "-o", "before")
    (finding,) = found(Path("before"), "identical-functions")
    assert (finding.risk, finding.flags.link) == ("none", ("-Wl,--icf=safe",))
    sh(*command, *with_change((), finding.flags), "-o", "after")
    assert finding.saving.total == pytest.approx(saved("before", "after")["flash"], rel=0.15)
