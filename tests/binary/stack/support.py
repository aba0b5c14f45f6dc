"""Small programs for the tests of `footprint stack`, and GCC's own figures for their frames."""

import re
from pathlib import Path

from tests.support import footprint, need, sh, write

M0 = ("arm-none-eabi-gcc", "-mcpu=cortex-m0", "-mthumb")
M4 = ("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb")
M4F = (*M4, "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
RV32 = ("riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32")
AVR = ("avr-gcc", "-mmcu=atmega328p")
XTENSA = ("xtensa-lx106-elf-gcc",)
AARCH64 = ("aarch64-linux-gnu-gcc", "-static")
X86 = ("gcc", "-static")

# KEEP stops the optimiser from merging a function with its callers. FRAME gives it a buffer that it must keep.
PRELUDE = """\
#if defined __clang__ || __GNUC__ < 8
#define KEEP __attribute__((noinline, used))
#else
#define KEEP __attribute__((noipa))
#endif
#define FRAME(size) char buffer[size]; __asm__ volatile("" : : "r"(buffer) : "memory")
#define NO_TAIL_CALL __asm__ volatile("" : : : "memory")
"""


def build(source, *flags, compiler=M4, name="fw", suffix=".c", files=None):
    """Link a program with no C library, which starts at `start`. Later flags win, so -O2 replaces -Os."""
    need(compiler[0])
    write(".", {f"{name}{suffix}": ("" if suffix == ".S" else PRELUDE) + source, **(files or {})})
    others = [other for other in files or () if other.endswith((".c", ".cpp", ".S"))]
    options = ["-Os", "-fstack-usage", "-ffunction-sections", "-fdata-sections", *flags]
    objects = []
    for path in (f"{name}{suffix}", *others):
        objects.append(f"{name}-{Path(path).stem}.o")
        sh(*compiler, *options, "-c", path, "-o", objects[-1])
    libgcc = () if compiler == XTENSA else ("-lgcc",)
    link = ["-nostdlib", "-Wl,--gc-sections", "-Wl,-e,start"]
    sh(*compiler, *link, *options, *objects, *libgcc, "-o", f"{name}.elf")
    return Path(f"{name}.elf")


def gcc_frames(elf):
    """Return what -fstack-usage says of each C function of a program from `build`."""
    lines = [line for path in elf.parent.glob(f"{elf.stem}-*.su") for line in path.read_text().splitlines()]
    fields = [line.split("\t") for line in lines]
    return {re.sub(r"\..*", "", place.rpartition(":")[2]): int(size) for place, size, _ in fields}


def analyse(elf, *arguments, settings=""):
    """Return the JSON of `footprint stack`. `settings` are the lines of the target's stack table."""
    if settings:
        write(".", {"footprint.toml": f"[targets.board.stack]\n{settings}\n"})
    return footprint("stack", elf, "--format", "json", *arguments).json


def frames(report):
    return {function["name"]: function["frame"] for function in report["functions"]}


def path_names(entry):
    return [step["name"] for step in entry["path"]]


def unknowns(entry):
    return {(unknown["name"], unknown["reason"]) for unknown in entry["unknowns"]}
