"""The programs of why_programs/, built for each processor and code model.

`BARE_METAL` and `HOSTED` give the compiler command for each "machine" that the tests are parametrized with. A
hosted one has its C library's start-up code.
"""

from pathlib import Path

from tests.support import need, sh

SOURCES = Path(__file__).with_name("why_programs")
EMIT_RELOCS = "-Wl,--emit-relocs"
GC_SECTIONS = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
THUMB = ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4")
RV32 = ("riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32")
AT_ZERO = "-Wl,--defsym=flash_origin=0"
XTENSA = ("xtensa-lx106-elf-gcc", "-Wl,--defsym=flash_origin=0x40200000,--defsym=ram_origin=0x3ffe8000")
# GCC 5 has no attribute noipa.
AVR = ("avr-gcc", "-Dnoipa=noinline,noclone", "-fno-ipa-icf", "-fno-ipa-pure-const")
# avr-libc has no start-up code for the devices that show their flash among the data.
OWN_AVR_START_UP = ("-nodevicelib", "-nostartfiles", SOURCES / "avr_start.S")
BARE_METAL = {
    "thumb": (*THUMB, "-Os", *GC_SECTIONS),
    "thumb-anchors": (*THUMB, "-O2"),
    "thumb-movw": (*THUMB, "-O2", "-mpure-code", *GC_SECTIONS),
    "thumb-at-zero": (*THUMB, "-Os", AT_ZERO, *GC_SECTIONS),
    "thumb-big-endian": (*THUMB, "-Os", "-mbig-endian", *GC_SECTIONS),
    "cortex-m0": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m0", "-O2", *GC_SECTIONS),
    "arm": ("arm-none-eabi-gcc", "-marm", "-mcpu=cortex-a7", "-O2", *GC_SECTIONS),
    "arm-anchors": ("arm-none-eabi-gcc", "-marm", "-mcpu=arm926ej-s", "-O2"),
    "rv32": (*RV32, "-Os", *GC_SECTIONS),
    "rv32-unrelaxed": (*RV32, "-O2", "-mno-relax", *GC_SECTIONS),
    "rv32-at-zero": (*RV32, "-Os", AT_ZERO, *GC_SECTIONS),
    "rv64-medany": ("riscv64-unknown-elf-gcc", "-mcmodel=medany", "-O2", "-mno-relax"),
    "xtensa": (*XTENSA, "-Os", "-mlongcalls", *GC_SECTIONS),
    "xtensa-unrelaxed": (*XTENSA, "-O2", "-mlongcalls", "-Wl,--no-relax", *GC_SECTIONS),
    "xtensa-text-literals": (*XTENSA, "-O2", "-mtext-section-literals", *GC_SECTIONS),
    "xtensa-properties": (*XTENSA, "-O2", "-mauto-litpools"),  # without --gc-sections, .xt.prop stays
}
HOSTED = {
    "aarch64-pie": ("aarch64-linux-gnu-gcc", "-O2", "-fPIC", "-pie", *GC_SECTIONS),
    "aarch64-anchors": ("aarch64-linux-gnu-gcc", "-O2", "-fno-pie", "-no-pie"),
    "x86-64-pie": ("gcc", "-O2", "-fPIC", "-pie", *GC_SECTIONS),
    "x86-64-relr": ("gcc", "-Os", "-fPIE", "-pie", "-Wl,-z,pack-relative-relocs", *GC_SECTIONS),
    "x86-64-fixed": ("gcc", "-O2", "-fno-pie", "-no-pie", *GC_SECTIONS),
    "atmega": (*AVR, "-mmcu=atmega328p", "-Os", *GC_SECTIONS),
    "atmega-relaxed": (*AVR, "-mmcu=atmega2560", "-Os", "-mrelax", "-mcall-prologues", *GC_SECTIONS),
    "attiny": (*AVR, "-mmcu=attiny85", "-O2", "-Wl,--defsym=__DATA_REGION_LENGTH__=1024"),
    "avr-mapped-flash": (*AVR, "-mmcu=avrxmega3", *OWN_AVR_START_UP, "-Os", *GC_SECTIONS),
}


def build(folder, command, *inputs):
    """Link folder/fw.elf, with its map. A name of a file in why_programs/ stands for that file."""
    need(command[0])
    Path(folder).mkdir(parents=True, exist_ok=True)
    arguments = [SOURCES / name if (SOURCES / name).is_file() else name for name in inputs]
    sh(*command, *arguments, "-Wl,-Map=fw.map", "-o", "fw.elf", cwd=folder)
    return Path(folder) / "fw.elf"


def build_for(folder, machine, *inputs):
    """Link folder/fw.elf for a machine. A bare-metal one gets our start-up code and linker script, and no libc."""
    cpp_flags = []
    if any(name.endswith(".cc") for name in inputs):
        cpp_flags = ["-fno-exceptions", "-fno-rtti"]
    if machine in HOSTED:
        return build(folder, HOSTED[machine], *cpp_flags, *inputs)
    bare_metal_inputs = ("-ffreestanding", "-nostdlib", "-T", "bare.ld", "startup.c")
    return build(folder, BARE_METAL[machine], *cpp_flags, *bare_metal_inputs, *inputs, "-lgcc")
