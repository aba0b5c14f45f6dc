"""Frames and calls in code that no compiler writes: assembly, and the veneers and thunks of linkers."""

from pathlib import Path

import pytest

from tests.binary.stack.support import AARCH64, M0, M4, RV32, X86, XTENSA, analyse, build
from tests.binary.stack.walks import UNKNOWN_TARGET, Walked
from tests.support import need, sh, write

MACROS = r"""
.macro function name
.global \name
.type \name, %function
\name:
.endm
.macro end name
.size \name, . - \name
.endm
"""
THUMB = ".syntax unified\n.thumb\n"
THUMB_CALLEES = "function a; bx lr; end a; function b; bx lr; end b"
CALLEES = "function a; ret; end a; function b; ret; end b"
# This assembler has no windowed instructions.
ENTRY_48, RETW, CALLX8 = ".byte 0x36, 0x61, 0x00", ".byte 0x1d, 0xf0", ".byte 0xe0, 0x08, 0x00"


def assemble(source, compiler=M4, *flags):
    header = MACROS + (THUMB if compiler in (M0, M4) else "")
    return build(f"{header}.text\n{source}\n", "-Wl,--no-gc-sections", *flags, compiler=compiler, suffix=".S")


def walk_start(body, compiler=M4):
    callees = THUMB_CALLEES if compiler in (M0, M4) else CALLEES
    return Walked(assemble(f"{callees}; function start\n{body}\nend start", compiler))


@pytest.mark.parametrize(
    ("compiler", "body", "frame", "calls"),
    [
        pytest.param(M4, "push {r4, lr}; bl a; sub sp, #40; bl b; add sp, #40; pop {r4, pc}", 48, {"a": 8, "b": 48}, id="depth at each call"),
        pytest.param(M4, "push {r4, lr}; sub sp, #8; cmp r0, #0; itt eq; addeq sp, #8; popeq {r4, pc}; bl a; add sp, #8; pop {r4, pc}", 16, {"a": 16}, id="conditional return"),
        pytest.param(M4, "push {r4, lr}; cmp r0, #0; itt ne; popne {r4, lr}; bne a; bl b; pop {r4, pc}", 8, {"a": 0, "b": 8}, id="conditional tail call"),
        pytest.param(M4, "push {r4, lr}; cmp r0, #0; it eq; bleq a; pop {r4, pc}", 8, {"a": 8}, id="conditional call"),
        pytest.param(M4, "str lr, [sp, #-8]!; strd r4, r5, [sp, #-16]!; bl a; add sp, #16; ldr pc, [sp], #8", 24, {"a": 24}, id="writeback"),
        pytest.param(M4, "cbz r0, 1f; push {r4, lr}; blx r1; 1: push {r4, lr}; bl a; pop {r4, pc}", 8, {"?": 8, "a": 8}, id="a call that cannot come back"),
        pytest.param(M4, "push {r7, lr}; mov r7, sp; cbz r0, 1f; sub sp, #96; bl a; 1: bl b; mov sp, r7; pop {r7, pc}", 104, {"a": 104, "b": 104}, id="alloca of a constant on one path"),
        pytest.param(M4, "ldr lr, =b; b a", 0, {"a": 0, "b": 0}, id="a return address of its own choice"),
        pytest.param(M4, "ldr lr, =a; bx lr", 0, {"a": 0}, id="a jump through lr"),
        pytest.param(M4, "push {r4, lr}; b 2f; 1: bx lr; 2: bl 1b; bl a; bl 1b; bl b; pop {r4, pc}", 8, {"a": 8, "b": 8}, id="a subroutine with two callers"),
        pytest.param(M4, "push {r4, lr}; mrs r0, msp; sub r0, #256; msr msp, r0; bl a; add sp, #256; pop {r4, pc}", 264, {"a": 264}, id="a frame made through msp"),
        pytest.param(M4, "ldm r0, {r1, pc}", 0, {"?": 0}, id="ldm of the pc"),
        pytest.param(M0, "push {r0, r1}; ldr r0, [r0]; str r0, [sp, #4]; pop {r0, pc}", 8, {"?": 0}, id="a pointer is popped"),
        pytest.param(M4, "ldr r0, =0x20001000; mov sp, r0; push {r0, r1}; bl a; b .", 8, {"a": 8}, id="start-up sets sp"),
        pytest.param(RV32, "la sp, start - 0x10400; call a; j .", 0, {"a": 0}, id="la sp"),
        pytest.param(RV32, "li sp, 0x20000c00; addi sp, sp, -16; call a; j .", 16, {"a": 16}, id="li sp"),
        pytest.param(RV32, "li sp, 0x20001000; slli t0, a0, 10; sub sp, sp, t0; call a; j .", 0, {"a": 0}, id="a stack for each core"),
        pytest.param(RV32, ".option arch, +zicsr; la t0, a; csrw mepc, t0; mret", 0, {"a": 0}, id="mret as a jump"),
        pytest.param(RV32, "la ra, b; j a", 0, {"a": 0, "b": 0}, id="ra of its own choice"),
        pytest.param(AARCH64, "adr x0, a; msr elr_el2, x0; eret", 0, {"a": 0}, id="eret as a jump"),
        pytest.param(X86, "push $a; ret", 16, {"a": 0}, id="push and ret"),
    ],
)  # fmt: skip
def test_frame_and_calls(compiler, body, frame, calls):
    walked = walk_start(body, compiler)
    assert (walked.frame("start"), walked.calls("start")) == (frame, calls)


@pytest.mark.parametrize(
    ("compiler", "body", "problem"),
    [
        pytest.param(M4, "1: push {r0}; subs r0, #1; bne 1b; b .", "dynamic_frame", id="a loop pushes"),
        pytest.param(M4, "1: sub sp, #8; bl a; b 1b", "dynamic_frame", id="a loop that never ends allocates"),
        pytest.param(M4, "push {r4}; bx lr", "lost_stack_pointer", id="it returns with more on the stack"),
        pytest.param(M4, "clz r0, r0; mov sp, r0; push {r4, lr}; pop {r4, pc}", "lost_stack_pointer", id="sp is computed"),
        pytest.param(M4, "nop; .inst.w 0xffffffff; bx lr", "not_understood", id="thumb"),
        pytest.param(M4, ".inst.w 0xe8410d00; blx r2; b .", "not_understood", id="strex writes sp"),
        pytest.param(RV32, ".insn r 0x0b, 0, 0, a0, a1, a2; ret", "not_understood", id="a vendor's opcode"),
        pytest.param(AARCH64, ".inst 0x043f57ff; bl a; ret", "dynamic_frame", id="addvl"),
        pytest.param(X86, ".byte 0x06; ret", "not_understood", id="x86"),
    ],
)  # fmt: skip
def test_what_has_no_bound(compiler, body, problem):
    assert problem in walk_start(body, compiler).problems("start")


def test_assembly_runs_on_into_the_next_function():
    source = f"""{THUMB_CALLEES}
        function start; bl a
        function second; push {{r4, lr}}; end second
        function third; bl b; pop {{r4, pc}}; end third
    """
    walked = Walked(assemble(source))
    assert walked.calls("start") == {"a": 0, "second": 0}
    assert walked.calls("second") == {"third": 8}


def test_the_helpers_of_pico_sdk_push_for_their_caller():
    source = f"""{THUMB_CALLEES}
        function push_r8_r11; push {{r4-r7}}; bx lr; end push_r8_r11
        function pop_r8_r11; pop {{r4-r7}}; bx lr; end pop_r8_r11
        function start; push {{r4, lr}}; bl push_r8_r11; bl a; bl pop_r8_r11; bl b; pop {{r4, pc}}; end start
    """
    walked = Walked(assemble(source, M0))
    assert (walked.frame("start"), walked.calls("start")) == (24, {"a": 24, "b": 8})


def test_the_labels_of_vendors_are_no_functions():
    body = 'push {r4, lr}; .type "??start_0", %function; "??start_0": bl a; cmp r0, #0; bne "??start_0"; pop {r4, pc}'
    assert walk_start(body).calls("start") == {"a": 8}


def test_windowed_xtensa_code():
    source = f"""
        .align 4; function a; {ENTRY_48}; {RETW}; end a
        .align 4; 1: .word a
        function start; {ENTRY_48}; l32r a8, 1b; {CALLX8}; l32i a8, a2, 0; {CALLX8}; {RETW}; end start
    """
    elf = assemble(source, XTENSA)
    sh("xtensa-lx106-elf-objcopy", "--remove-section", ".xt.prop", elf)  # it says that those bytes are data
    walked = Walked(elf)
    assert walked.calls("start") == {"a": 48, UNKNOWN_TARGET: 48}
    assert (walked.frame("a"), walked.code("a").below_frame) == (48, 16)


@pytest.mark.parametrize("linker", ["arm-none-eabi-ld", "ld.lld-19"])
@pytest.mark.parametrize("options", [(), ("--pic-veneer",)], ids=["absolute", "relative"])
@pytest.mark.parametrize("compiler", [M0, M4], ids=["m0", "m4"])
def test_a_far_call_goes_through_the_linkers_veneer(compiler, options, linker):
    need(linker)
    source = """
        function start; push {r4, lr}; bl far; b .; end start
        .section .ram, "ax"; function far; sub sp, #400; add sp, #400; bx lr; end far
    """
    assemble(source, compiler)
    write(".", {"far.ld": "SECTIONS { .text 0x8000 : { *(.text*) } .ram 0x20000000 : { *(.ram) } }"})
    sh(linker, *options, "-T", "far.ld", "-e", "start", "fw-fw.o", "-o", "far.elf")
    report = analyse(Path("far.elf"))
    assert (report["depth"], report["bounded"]) == (408, True)
