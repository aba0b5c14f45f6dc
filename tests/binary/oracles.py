"""Helpers that link test binaries, and check footprint's figures for them against the toolchain's own."""

import re
from collections import Counter
from pathlib import Path

from tests.support import footprint, need, sh, write

UNITS = {"B": 1, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}
ARM = ("arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb")
SCRIPT = """
ENTRY(reset)
MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 128K  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 32K }
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata*) } > FLASH
  .data : { *(.data .data.* .sdata .sdata.*) } > RAM AT> FLASH
  .bss : { *(.bss .bss.* .sbss .sbss.* COMMON) } > RAM
}
"""


def gnu_size(path, tool="size"):
    """Return (text, data, bss, total) for each line that GNU size prints."""
    return [tuple(map(int, line.split()[:4])) for line in sh(tool, path).splitlines()[1:]]


def linker_usage(text):
    """Return the bytes used in each region, from the output of --print-memory-usage."""
    return {name: int(n) * UNITS[unit] for name, n, unit in re.findall(r"(\S+):\s+(\d+) ([KMG]?B)", text)}


def link(folder, files, *flags, compiler=ARM, script=SCRIPT):
    """Compile and link bare-metal sources into folder/fw.elf, with fw.map and usage.txt beside it."""
    need(compiler[0])
    folder = Path(folder)
    write(folder, {**files, "link.ld": script})
    sources = [name for name in files if name.endswith((".c", ".cc", ".S"))]
    objects = [str(Path(name).with_suffix(".o")) for name in sources]
    for source, target in zip(sources, objects, strict=True):
        sh(*compiler, "-Os", "-ffreestanding", *flags, "-c", source, "-o", target, cwd=folder)
    linking = ["-nostdlib", "-T", "link.ld", "-Wl,-Map=fw.map,--print-memory-usage,--no-warn-rwx-segments"]
    (folder / "usage.txt").write_text(
        sh(*compiler, "-Os", *linking, *objects, *flags, "-o", "fw.elf", cwd=folder)
    )
    return folder / "fw.elf"


def measure(path, *options, status=0):
    """Run `footprint size` under every --by, and check the result against the toolchain and against itself.

    Return the binary's JSON, with its regions keyed by name, and the rows of each --by under that word.
    """
    path = Path(path)
    result = {}
    for by in ("section", "symbol", "file", "component"):
        (binary,) = footprint("size", path, "--by", by, "--format", "json", *options, status=status).json[
            "binaries"
        ]
        sums = Counter()
        for row in binary["rows"]:
            assert row["size"] > 0
            sums[row["region"]] += row["size"]
        assert sums == Counter({region["name"]: region["occupied"] for region in binary["regions"]}), by
        result |= {**binary, by: binary["rows"]}
    result["regions"] = {region["name"]: region for region in result["regions"]}
    for region in result["regions"].values():
        assert region["elastic"] <= region["reserved"] <= region["occupied"] <= region["used"]
    if result["text"] is not None:
        assert [tuple(result[key] for key in ("text", "data", "bss", "total"))] == gnu_size(path)
    usage = path.with_name("usage.txt")
    if usage.exists() and "flash" not in result["regions"]:
        used = {name: region["used"] for name, region in result["regions"].items()}
        assert used == linker_usage(usage.read_text())
    return result


def rows_named(measured, name):
    """Return (region, file, size) for each symbol row with this name, in a result of `measure`."""
    return sorted(
        (row["region"], row["file"], row["size"]) for row in measured["symbol"] if row["name"] == name
    )
