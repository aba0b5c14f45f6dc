"""The entry points of programs for AVR, RISC-V, AArch64, Xtensa, Arm's other profiles and Linux."""

from pathlib import Path

import pytest

from tests.binary.stack.entries.support import entries
from tests.binary.stack.support import (
    AARCH64,
    AVR,
    M4,
    PRELUDE,
    RV32,
    XTENSA,
    analyse,
    build,
    frames,
    gcc_frames,
    path_names,
)
from tests.support import need, sh, write

RV32_WITH_CSR = (*RV32, "-march=rv32imac_zicsr")
HANDLERS = """
__attribute__((interrupt)) void timer(void) { FRAME(100); }
KEEP void serve(void) { FRAME(300); }
"""
SAVES_AND_SERVES = "addi sp, sp, -64; call serve; addi sp, sp, 64; mret"


def link_with_library(compiler, source, *flags):
    need(compiler[0])
    write(".", {"fw.c": PRELUDE + source})
    sh(*compiler, "-Os", "-fstack-usage", *flags, "-c", "fw.c", "-o", "fw-fw.o")
    sh(*compiler, *flags, "fw-fw.o", "-o", "fw.elf")
    return Path("fw.elf")


@pytest.mark.parametrize(("part", "ram"), [("atmega328p", 2048), ("atmega2560", 8192), ("attiny85", 512)])
def test_avr_runs_its_init_sections_then_main_and_has_the_free_ram(part, ram):
    source = """#include <avr/interrupt.h>
        volatile char data[10] = {1};
        ISR(INT0_vect) { FRAME(30); }
        int main(void) { FRAME(40); for (;;) data[0]++; }"""
    elf = link_with_library((AVR[0], f"-mmcu={part}"), source)
    report, own = analyse(elf), gcc_frames(elf)
    assert set(entries(report, "interrupt")) == {"__bad_interrupt", "__vector_1"}
    assert (report["depth"], report["bounded"]) == (own["main"] + own["__vector_1"], True)
    assert report["available"] == ram - 10


def test_avr_counts_code_in_an_init_section_and_has_no_size_with_a_heap():
    source = """#include <stdlib.h>
        KEEP void early(void) { FRAME(90); }
        __attribute__((naked, used, section(".init3"))) void set_up(void) { __asm__("call early"); }
        int main(void) { return *(volatile char *)malloc(1); }"""
    report = analyse(link_with_library(AVR, source))
    assert "early" in path_names(report)
    assert report["available"] is None


def test_avr_notes_a_handler_that_lets_others_in():
    source = "#include <avr/interrupt.h>\nISR(INT0_vect, ISR_NOBLOCK) {} int main(void) { for (;;); }"
    elf = link_with_library(AVR, source)
    assert analyse(elf)["notes"][0].startswith("Interrupts can nest in __vector_1,")
    assert analyse(elf, settings="interrupt_levels = 2")["notes"] == []


def riscv(assembly, source=HANDLERS):
    start = f".globl start; .type start, @function; start: {assembly}\n"
    return analyse(build(source, compiler=RV32_WITH_CSR, files={"start.S": start.replace(";", "\n")}))


def test_riscv_follows_a_vectored_table():
    report = riscv(f"""la t0, table; ori t0, t0, 1; csrw mtvec, t0; 1: j 1b
        .balign 64; .option norvc; table: j trap; nop; j timer; j timer
        .type trap, @function; trap: {SAVES_AND_SERVES}""")
    assert set(entries(report, "interrupt")) == {"trap", "timer"}
    assert (report["depth"], report["notes"]) == (64 + frames(report)["serve"], [])


def test_riscv_follows_a_table_of_addresses():
    source = HANDLERS + "KEEP void plain(void) { FRAME(500); }"
    report = riscv(
        "la t0, table; csrw 0x307, t0; 1: j 1b; .section .rodata; .balign 64; table: .word 0, plain, serve",
        source,
    )
    assert {"plain", "serve"} <= set(entries(report, "interrupt"))


def test_riscv_finds_a_handler_that_is_only_a_label_and_the_array_of_the_stack():
    report = riscv(
        f"la sp, room + 800; la t0, trap; csrw mtvec, t0; 1: j 1b; .balign 4; trap: {SAVES_AND_SERVES}",
        HANDLERS + "char room[800];",
    )
    assert path_names(report)[-2:] == ["trap", "serve"]
    assert report["available"] == 800
    assert path_names(analyse("fw.elf", settings="interrupt_levels = 2")).count("trap") == 2


def test_riscv_finds_a_handler_by_its_mret_and_notes_an_unknown_vector():
    source = f"""{HANDLERS}
        void (*volatile handler)(void) = timer;
        void start(void) {{ __asm__ volatile("csrw mtvec, %0" : : "r"(*(void **)0x1000)); handler = 0; for (;;); }}"""
    report = analyse(build(source, "-Wl,-u,timer", compiler=RV32_WITH_CSR))
    assert list(entries(report, "interrupt")) == ["timer"]
    assert "installed from a variable in start" in report["notes"][0]


def test_riscv_start_up_code_may_enter_main_by_mret():
    report = riscv("la t0, serve; csrw mepc, t0; mret")
    assert path_names(report) == ["start", "serve"]
    assert not entries(report, "interrupt")


def test_aarch64_follows_vbar():
    start = """.globl start; .type start, %function; start: adr x0, table; msr vbar_el1, x0; b .
        .balign 2048; table: b .; .balign 128; b irq; .balign 128; sub sp, sp, 16; bl serve; add sp, sp, 16; eret
        .balign 2048; .type irq, %function; irq: sub sp, sp, 256; bl serve; add sp, sp, 256; eret
    """
    report = analyse(
        build("KEEP void serve(void) { FRAME(300); }", compiler=AARCH64, files={"start.S": start})
    )
    serve = frames(report)["serve"]
    assert sorted(entry["depth"] for entry in entries(report, "interrupt").values()) == [
        0,
        16 + serve,
        256 + serve,
    ]


@pytest.mark.parametrize("compiler", [M4, RV32, XTENSA, AARCH64, AVR])
def test_a_note_says_that_no_interrupts_were_found(compiler):
    report = analyse(build("void start(void) { FRAME(20); for (;;); }", compiler=compiler))
    assert [entry["name"] for entry in report["entries"]] == ["start"]
    assert [note.partition(":")[0] for note in report["notes"]] == ["Interrupts are not counted"]


def test_arm_with_a_stack_for_each_mode_takes_no_size_from_the_section_that_holds_them_all():
    start = '.globl start; start: cps #0x12; ldr sp, =top; cps #0x1f; b .; .section .stack, "aw"; .space 4096; top:\n'
    report = analyse(build("", compiler=(M4[0], "-mcpu=cortex-r5", "-marm"), files={"start.S": start}))
    assert report["available"] is None
    assert "stacks of their own" in report["notes"][0]


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_a_hosted_program_starts_at_main_and_its_constructors(flags):
    source = """__attribute__((constructor)) void early(void) { FRAME(900); }
        int main(void) { FRAME(400); return 0; }"""
    report = analyse(link_with_library(("gcc", "-fno-stack-protector"), source, *flags))
    assert list(entries(report, "reset")) == ["main", "early"]
    assert report["bounded"] and report["available"] is None
    assert "start-up code, signal handlers and other threads are not counted" in report["notes"][0]


def test_a_shared_library_starts_at_what_it_exports():
    source = "KEEP static void inner(void) { FRAME(400); } void api(void) { inner(); NO_TAIL_CALL; }"
    report = analyse(link_with_library(("gcc", "-fno-stack-protector"), source, "-shared", "-fPIC"))
    assert path_names(report)[:2] == ["api", "inner"]
