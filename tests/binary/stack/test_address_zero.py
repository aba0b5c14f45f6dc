"""Code at address 0, where a pointer to it cannot be told from a null one."""

import pytest

from tests.binary.stack.support import RV32, analyse, build, gcc_frames, path_names

SOURCE = """
__attribute__((section(".first"))) KEEP void deep(void) { FRAME(900); }
KEEP void shallow(void) { FRAME(16); }
void (*const table[])(void) = {deep, shallow};
void (*volatile hook)(void) = deep;
KEEP void start(int index) { CALL; for (;;); }
"""
SCRIPT = (
    "SECTIONS { .text 0 : { *(.first) *(.text*) *(.*rodata*) } .data 0x20000000 : { *(.*data*) *(.*bss*) } }"
)


@pytest.mark.parametrize("call", ["table[index]()", "hook()", "deep()"])
def test_a_function_at_address_0_is_reached(call):
    elf = build(SOURCE, f"-DCALL={call}", "-Wl,-T,link.ld", compiler=RV32, files={"link.ld": SCRIPT})
    report, frames = analyse(elf), gcc_frames(elf)
    assert (report["bounded"], path_names(report)) == (True, ["start", "deep"])
    assert report["depth"] == frames["start"] + frames["deep"]
