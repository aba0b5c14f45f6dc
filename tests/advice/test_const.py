"""The rule const: it finds the variables that are only read, and none that anything may write."""

import re
from pathlib import Path

import pytest

from tests.advice.support import COPYING_START, M0, M4F, SCRIPT, TUNED, build, findings, saved
from tests.support import need, sh, write

TABLES = """\
CONST int indexed[160] = {1, 2, 3};
CONST int summed[160] = {4, 5, 6};
CONST int copied[160] = {7, 8, 9};
CONST struct point { short x, y; } points[160] = {{1, 2}, {3, 4}};
"""
READERS = """\
#include <stddef.h>
#define APART __attribute__((noipa))
void *memcpy(void *, const void *, size_t);
extern CONST int indexed[160], summed[160], copied[160];
extern CONST struct point { short x, y; } points[160];
volatile int in, out;
int target[160];
void writers(void);
APART int sum(const int *p, int n) { int s = 0; while (n--) s += *p++; return s; }
APART int look_up(int i) { return indexed[i] + points[i].y; }
APART void with_local(void) { int local[2] = {in, in}; out = sum(local, 2); }
int main(void) {
  const int *spilled = indexed;
  with_local();
  out = look_up(in) + spilled[in];
  out = sum(summed, in);
  memcpy(target, copied, in);
  writers();
  return 0;
}
"""
READ_ONLY = {"indexed", "summed", "copied", "points"}

# Each variable is written, or may be, in a way of its own.
WRITES = {
    "direct": "direct[3] = in;",
    "by_index": "by_index[in] = 1;",
    "biased": "biased[in - 97] = 1;",
    "in_loop": "for (int i = 0; i < in; i++) in_loop[i] += i;",
    "backwards": "fill_down(backwards + 160, in);",
    "by_callee": "pass_on(by_callee);",
    "by_memcpy": "memcpy(by_memcpy, target, in);",
    "kept": "pointer = kept;",
    "returned": "get()[in] = 1;",
    "returned_unseen": "getter()[in] = 1;",
    "returned_second": "get_span().start[in] = 1;",
    "in_data": "held[in] = 1;",
    "in_packed": "packed.start[in] = 1;",
    "in_struct": "struct span s = {in, in_struct}; fill_span(&s);",
    "in_local_array": "int *a[3] = {target, in_local_array, pointer}; a[in][0] = 1;",
    "on_stack": "tenth(0, 0, 0, 0, 0, 0, 0, 0, 0, on_stack);",
    "variadic": "last(1, variadic);",
    "variadic_on_stack": "last(9, target, target, target, target, target, target, target, target, variadic_on_stack);",
    "to_callback": "callback(to_callback);",
    "one_of_two": "int *p = in ? one_of_two : pointer; out = 1; p[in] = 2;",
    "swapped": "int *p = target, *q = swapped; while (in) { p[in] = 1; int *t = p; p = q; q = t; }",
    "aligned": "*(int *)(((uintptr_t)aligned + in) & ~(uintptr_t)15) = 1;",
    "tagged": "*(char *)((uintptr_t)tagged | in) = 1;",
    "uncached": "*(volatile char *)((uintptr_t)uncached | 0x10000000) = 1;",
    "low_bits": "*(volatile uintptr_t *)0x40001000 = (uintptr_t)low_bits & 0xfffff;",
    "for_dma": "*(volatile uintptr_t *)0x40001000 = (uintptr_t)for_dma;",
    "in_switch": "int *p = in_switch; switch (in) { case 0: out = p[1]; break; case 1: out = 7; in = 1; break;"
    " case 2: in = 3; break; case 3: p[in] = 1; break; case 4: out = in; break; case 5: out = p[in]; }",
    "after_call": "int *p = after_call; out = p[in]; nothing(); p[in] = 1;",
}
WRITERS = (
    """\
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#define APART __attribute__((noipa))
void *memcpy(void *, const void *, size_t);
extern volatile int in, out;
extern int target[];
struct span { long size; int *start; };
"""
    + "".join(f"int {name}[160] = {{1, 2}};\n" for name in WRITES)
    + """\
volatile int patched[160] = {1, 2};
__attribute__((section(".data.fast"))) int placed[160] = {1, 2};
int *volatile pointer, *volatile held = in_data;
volatile struct __attribute__((packed)) { char tag; int *start; } packed = {1, in_packed};
__attribute__((noinline)) static void nothing(void) { __asm__ volatile(""); }
APART void fill(int *p) { p[in] = 0; }
APART void pass_on(int *p) { out = 1; fill(p + 1); out = 2; }
APART void fill_down(int *end, int n) { while (n--) *--end = n; }
APART void fill_span(struct span *s) { s->start[s->size] = 1; }
APART int *get(void) { return returned; }
APART int *get_unseen(void) { return returned_unseen; }
APART struct span get_span(void) { return (struct span){in, returned_second}; }
APART void tenth(int a, int b, int c, int d, int e, int f, int g, int h, int i, int *p) { *p = 1; }
APART void last(int n, ...) { va_list v; va_start(v, n); while (n--) *va_arg(v, int *) = 1; va_end(v); }
void (*volatile callback)(int *) = fill;
int *(*volatile getter)(void) = get_unseen;
"""
    + "".join(f"APART void write_{name}(void) {{ {code} }}\n" for name, code in WRITES.items())
    + "".join(
        f"APART void read_{name}(void) {{ out = {name}[in]; }}\n" for name in (*WRITES, "patched", "placed")
    )
    + "void writers(void) { read_patched(); read_placed(); "
    + "".join(f"write_{name}(); read_{name}(); " for name in WRITES)
    + "}\n"
)
SOURCES = {"a_tables.c": TABLES, "main.c": READERS, "writers.c": WRITERS}


def reported(elf):
    return {name for finding in findings(elf, "const") for name in finding["symbols"]}


def test_const_frees_the_ram_that_was_estimated():
    before = build(SOURCES, (*TUNED, "-DCONST="))
    (finding,) = findings(before, "const")
    assert (set(finding["symbols"]), finding["risk"]) == (READ_ONLY, "none")
    after = build(SOURCES, (*TUNED, "-DCONST=const"), name="after")
    assert finding["estimate"] == {"RAM": saved(before, after)["RAM"]} == {"RAM": 4 * 640}
    assert not findings(after, "const")


@pytest.mark.parametrize(("cpu", "level"), [(M0, "-O0"), (M4F, "-O2"), (M4F, "-Os")])
def test_variables_that_are_reached_from_a_section_anchor(cpu, level):
    elf = build(SOURCES, (level, "-g", "--specs=nano.specs", "-DCONST="), cpu=cpu)
    assert reported(elf) == READ_ONLY


@pytest.mark.parametrize(
    "command",
    [
        "gcc -O0",
        "gcc -O2",
        "gcc -Os -fno-pie -no-pie",
        "riscv64-unknown-elf-gcc -Os -march=rv32imac -mabi=ilp32 -msave-restore -ffreestanding -nostdlib -T link.ld "
        "-e main memcpy.c -lgcc",
    ],
)
def test_other_processors(command):
    compiler, *flags = command.split()
    need(compiler)
    memcpy = "void *memcpy(void *d, const void *s, unsigned n) { while (n--) ((char *)d)[n] = ((char *)s)[n]; return d; }"
    write(Path(), {**SOURCES, "link.ld": SCRIPT, "memcpy.c": memcpy})
    sh(compiler, "-g", "-DCONST=", *SOURCES, *flags, "-Wl,-Map=fw.map", "-o", "fw.elf")
    assert reported("fw.elf") == READ_ONLY


TABLE = "int table[64] = {1, 2, 3};\nvolatile int in;\nint main(void) { return table[in]; }\n"


def test_without_debug_data_it_may_be_volatile():
    (finding,) = findings(build({"main.c": TABLE}, (*TUNED, "-g0")), "const")
    assert (finding["symbols"], finding["risk"]) == (["table"], "check")


def test_a_function_that_the_linker_dropped_may_write_it():
    (finding,) = findings(build({"main.c": TABLE + "void unused(void) { table[0] = 0; }"}), "const")
    assert finding["risk"] == "check"


@pytest.mark.parametrize("level", ["-O0", "-Os"])
@pytest.mark.parametrize(("use", "expected"), [("table[in]", {"table"}), ("table[in]++", set())])
def test_the_copy_at_start_up_is_no_write_to_the_first_variable(level, use, expected):
    files = COPYING_START | {
        "main.c": TABLE.replace("table[in]", f"{use} + rx[in]").replace("in;", "in, rx[9];")
    }
    assert reported(build(files, (*TUNED, level))) == expected


def test_code_that_runs_from_ram_keeps_its_table():
    source = re.sub("int main", '__attribute__((section(".data.code"))) int main', TABLE)
    assert not findings(build({"main.c": source}), "const")


def test_avr_needs_more_than_const():
    need("avr-gcc")
    source = """\
        const PLACE unsigned char table[200] = {1, 2, 3};
        unsigned char other[200] = {1, 2, 3};
        volatile unsigned char in;
        int main(void) { return table[in] + other[in]; }"""
    write(Path(), {"main.c": source})
    for name, place in (("before.elf", ""), ("after.elf", "__flash")):
        sh("avr-gcc", "-mmcu=atmega328p", "-Os", "-gdwarf-4", f"-DPLACE={place}", "main.c", "-o", name)
    (finding,) = findings("before.elf", "const")
    assert (finding["symbols"], finding["risk"]) == (["table"], "check")
    assert "PROGMEM" in finding["fix"]
    assert finding["estimate"].items() <= saved("before.elf", "after.elf").items()
