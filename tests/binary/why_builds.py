"""The programs of why_programs/, built for each processor and code model."""

from pathlib import Path

from tests.support import need, sh

SOURCES = Path(__file__).with_name("why_programs")
SPLIT = ("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections")
THUMB = ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4")
RV32 = ("riscv64-unknown-elf-gcc", "-march=rv32imac", "-mabi=ilp32")
AT_ZERO = "-Wl,--defsym=flash_origin=0"
BARE = {
    "thumb": (*THUMB, "-Os", *SPLIT),
    "thumb-anchors": (*THUMB, "-O2"),
    "thumb-movw": (*THUMB, "-O2", "-mpure-code", *SPLIT),
    "thumb-at-zero": (*THUMB, "-Os", AT_ZERO, *SPLIT),
    "thumb-big-endian": (*THUMB, "-Os", "-mbig-endian", *SPLIT),
    "cortex-m0": ("arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m0", "-O2", *SPLIT),
    "arm": ("arm-none-eabi-gcc", "-marm", "-mcpu=cortex-a7", "-O2", *SPLIT),
    "arm-anchors": ("arm-none-eabi-gcc", "-marm", "-mcpu=arm926ej-s", "-O2"),
    "rv32": (*RV32, "-Os", *SPLIT),
    "rv32-unrelaxed": (*RV32, "-O2", "-mno-relax", *SPLIT),
    "rv32-at-zero": (*RV32, "-Os", AT_ZERO, *SPLIT),
    "rv64-medany": ("riscv64-unknown-elf-gcc", "-mcmodel=medany", "-O2", "-mno-relax"),
}
HOSTED = {
    "aarch64-pie": ("aarch64-linux-gnu-gcc", "-O2", "-fPIC", "-pie", *SPLIT),
    "aarch64-anchors": ("aarch64-linux-gnu-gcc", "-O2", "-fno-pie", "-no-pie"),
    "x86-64-pie": ("gcc", "-O2", "-fPIC", "-pie", *SPLIT),
    "x86-64-relr": ("gcc", "-Os", "-fPIE", "-pie", "-Wl,-z,pack-relative-relocs", *SPLIT),
    "x86-64-fixed": ("gcc", "-O2", "-fno-pie", "-no-pie", *SPLIT),
}


def build(folder, command, *inputs):
    """Link folder/fw.elf, with its map. A name of a file in why_programs/ stands for that file."""
    need(command[0])
    Path(folder).mkdir(parents=True, exist_ok=True)
    arguments = [SOURCES / each if (SOURCES / each).is_file() else each for each in inputs]
    sh(*command, *arguments, "-Wl,-Map=fw.map", "-o", "fw.elf", cwd=folder)
    return Path(folder) / "fw.elf"


def build_for(folder, machine, *inputs):
    plain = ["-fno-exceptions", "-fno-rtti"] if any(each.endswith(".cc") for each in inputs) else []
    if machine in HOSTED:
        return build(folder, HOSTED[machine], *plain, *inputs)
    bare = ("-ffreestanding", "-nostdlib", "-T", "bare.ld", "startup.c")
    return build(folder, BARE[machine], *plain, *bare, *inputs, "-lgcc")
