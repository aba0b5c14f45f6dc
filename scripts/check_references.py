#!/usr/bin/env python3
"""Measure the precision and recall of `footprint why`'s graph against the linker's own relocations.

Each program is linked with --emit-relocs. The graph is built from its code and data alone, and its references
from symbol to symbol are compared with the relocations. docs/why.md has the figures.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from footprint.binary.elf import EM_XTENSA
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.relocations import emitted_relocation_tables
from footprint.errors import InputError
from tests.binary.why_archive_oracle import read_archives
from tests.binary.why_builds import (
    AVR,
    BARE_METAL,
    EMIT_RELOCS,
    GC_SECTIONS,
    HOSTED,
    RV32,
    THUMB,
    XTENSA,
    build,
    build_for,
)
from tests.binary.why_oracle import Score, score

NOSYS = "--specs=nosys.specs"
NEWLIB = (NOSYS, "library.c", "-lm")
IN_FLASH, AT_ZERO = "-Wl,-Ttext-segment=0x08000000", "-Wl,-Ttext-segment=0"
# RISC-V has no C library here, so its large program is the whole of libgcc.
LIBGCC = ("-nostdlib", "-T", "bare.ld", "startup.c", "features.c", "-Wl,--whole-archive", "-lgcc")
LIBGCC += ("-Wl,--no-whole-archive,--unresolved-symbols=ignore-all,--allow-multiple-definition",)
PICOLIBC = (
    "--specs=/usr/lib/xtensa-lx106-elf/picolibc.specs",
    "--oslib=dummyhost",
    "-nostartfiles",
    "-T",
    "bare.ld",
    "startup.c",
)
PICOLIBC += (
    "library.c",
    "-lm",
    "lx106_rom.ld",
    "-Wl,--defsym=__heap_start=_ebss,--defsym=__heap_end=_estack",
)
AVR_LIBC = ("library.c", "-Wl,-u,vfprintf,-u,vfscanf", "-lprintf_flt", "-lscanf_flt", "-lm")
# The compiler command of each program, and then its inputs and flags.
LARGE_PROGRAMS = {
    "newlib, Thumb": (THUMB, *NEWLIB, IN_FLASH, *GC_SECTIONS),
    "newlib, Thumb, flash at 0": (THUMB, *NEWLIB, AT_ZERO, *GC_SECTIONS),
    "newlib, Arm": (("arm-none-eabi-gcc", "-marm"), *NEWLIB, IN_FLASH, *GC_SECTIONS),
    "libstdc++, Thumb": (("arm-none-eabi-g++", *THUMB[1:]), NOSYS, "containers.cc", IN_FLASH, *GC_SECTIONS),
    "libgcc, RV32": (RV32, *LIBGCC),
    "static glibc, AArch64": (("aarch64-linux-gnu-gcc", "-static"), "library.c", "-lm", *GC_SECTIONS),
    "static glibc, x86-64": (("gcc", "-static"), "library.c", "-lm", *GC_SECTIONS),
    "libstdc++, x86-64 PIE": (("g++", "-static-libstdc++"), "containers.cc", *GC_SECTIONS),
    "picolibc, Xtensa": (XTENSA, *PICOLIBC, "-mlongcalls", *GC_SECTIONS),
    "avr-libc, AVR": ((*AVR, "-mmcu=atmega1284p"), *AVR_LIBC, *GC_SECTIONS),
}


def build_own_programs(folder):
    """Build our programs one by one. Yield the name of each row of the table, and the ELF files that it covers."""
    small = [
        build_for(folder / machine, machine, "features.c", EMIT_RELOCS) for machine in BARE_METAL | HOSTED
    ]
    yield f"features.c, {len(small)} ways", small
    for number, (name, (command, *inputs)) in enumerate(LARGE_PROGRAMS.items()):
        yield name, [build(folder / str(number), command, "-O2", *inputs, EMIT_RELOCS)]


def print_row(name, paths, verbose, build_folder=None):
    """Score some ELF files, and print their totals as one row of the Markdown table."""
    read_objects = partial(read_archives, build_folder) if build_folder else None
    results = [score(path, read_objects) for path in paths]
    confirmed = sum(len(result.confirmed) for result in results)
    wrong = sum(len(result.wrong) for result in results)
    missed = sum(len(result.missed) for result in results)
    unjudged = sum(len(result.unjudged) for result in results)
    symbols = sum(result.symbols for result in results)
    with_chain = sum(result.with_chain for result in results)

    precision = percentage(confirmed, confirmed + wrong)
    recall = percentage(confirmed, confirmed + missed)
    chained = percentage(with_chain, symbols)
    print(
        f"| {name} | {confirmed + missed:,} | {precision} | {recall} | {unjudged:,} | {chained} |", flush=True
    )
    if verbose:
        for path, result in zip(paths, results, strict=True):
            print_errors(path, result)


def percentage(part, whole):
    """Return a share as text, which is empty if there is nothing to divide by."""
    return f"{part / whole:.2%}" if whole else ""


def print_errors(path: Path, result: Score):
    """Print a line for each wrong and each missed reference in one file."""
    for kind, pairs in (("wrong", result.wrong), ("missed", result.missed)):
        for source, target in sorted((source.name, target.name) for source, target in pairs):
            print(f"    {path.parent.name}: {kind}: {source} → {target}")


def main():
    """Print the table for the files on the command line, or for our own programs."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="linked with --emit-relocs; default: our programs"
    )
    parser.add_argument("--verbose", action="store_true", help="list each wrong and each missed reference")
    parser.add_argument(
        "--archives",
        action="store_true",
        help="for an Xtensa file without relocations: take them from the archives that its map names, "
        "relative to the file's folder, as ESP-IDF leaves them",
    )
    arguments = parser.parse_args()
    for path in arguments.files:
        try:
            image = open_program(path, ReadOptions())
            if arguments.archives and (image.elf.machine != EM_XTENSA or not image.link_map):
                parser.error(f"{path}: --archives needs an Xtensa file with its map beside it")
            if not arguments.archives and not emitted_relocation_tables(image.elf):
                parser.error(
                    f"{path}: has no relocations; link it with {EMIT_RELOCS} and -Wl,-Map={path}.map"
                )
        except InputError as error:
            parser.error(str(error))
    print("| program | references | precision | recall | not judged | symbols with a chain |")
    print("|---|--:|--:|--:|--:|--:|")
    for path in arguments.files:
        print_row(path, [path], arguments.verbose, path.parent if arguments.archives else None)
    if not arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            for name, paths in build_own_programs(Path(folder)):
                print_row(name, paths, arguments.verbose)


if __name__ == "__main__":
    main()
