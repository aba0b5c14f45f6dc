"""Cortex-M programs with a vector table, for the tests of entry points."""

from tests.binary.stack.support import M4, build

SCRIPT = """
MEMORY { FLASH (rx) : ORIGIN = 0, LENGTH = 64K  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 16K }
SECTIONS {
  .text : { KEEP(*(.vectors)) KEEP(*(.more)) *(.text*) *(.rodata*) } > FLASH
  .data : { *(.data*) } > RAM AT > FLASH
  .bss (NOLOAD) : { *(.bss*) } > RAM
  %s
}
PROVIDE(top = ORIGIN(RAM) + LENGTH(RAM));
"""
START = "void start(void) { FRAME(20); for (;;); }\n"


def firmware(source, vectors="", *flags, script="", top="top", compiler=M4):
    """Link a program whose table has `top`, `start` and then these vectors. `script` goes into its SECTIONS."""
    table = f"""
        extern char top[];
        __attribute__((section(".vectors"), used)) void *const table[] = {{{top}, start, {vectors}}};"""
    files = {"link.ld": SCRIPT % script}
    return build(source + table, "-Tlink.ld", *flags, compiler=compiler, files=files)


def entries(report, kind):
    return {entry["name"]: entry for entry in report["entries"] if entry["kind"] == kind}


def steps(entry):
    return [(step["name"], step["frame"]) for step in entry["path"]]
