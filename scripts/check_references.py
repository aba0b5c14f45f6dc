#!/usr/bin/env python3
"""Measure the precision and recall of `footprint why`'s graph against the linker's own relocations.

Each program is linked with --emit-relocs. The graph is built from its code and data alone, and its references
from symbol to symbol are compared with the relocations. docs/why.md has the figures.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.relocations import kept_tables
from footprint.errors import InputError
from tests.binary.why_builds import BARE, HOSTED, RV32, SPLIT, THUMB, build, build_for
from tests.binary.why_oracle import Score, score

EMIT = "-Wl,--emit-relocs"
NEWLIB = ("--specs=nosys.specs", "library.c", "-lm")
IN_FLASH, AT_ZERO = "-Wl,-Ttext-segment=0x08000000", "-Wl,-Ttext-segment=0"
# RISC-V has no C library here, so its large program is the whole of libgcc.
LIBGCC = ("-nostdlib", "-T", "bare.ld", "startup.c", "features.c", "-Wl,--whole-archive", "-lgcc")
LIBGCC += ("-Wl,--no-whole-archive,--unresolved-symbols=ignore-all,--allow-multiple-definition",)
LARGE = {
    "newlib, Thumb": (THUMB, *NEWLIB, IN_FLASH, *SPLIT),
    "newlib, Thumb, flash at 0": (THUMB, *NEWLIB, AT_ZERO, *SPLIT),
    "newlib, Arm": (("arm-none-eabi-gcc", "-marm"), *NEWLIB, IN_FLASH, *SPLIT),
    "libstdc++, Thumb": (("arm-none-eabi-g++", *THUMB[1:]), NEWLIB[0], "containers.cc", IN_FLASH, *SPLIT),
    "libgcc, RV32": (RV32, *LIBGCC),
    "static glibc, AArch64": (("aarch64-linux-gnu-gcc", "-static"), "library.c", "-lm", *SPLIT),
    "static glibc, x86-64": (("gcc", "-static"), "library.c", "-lm", *SPLIT),
    "libstdc++, x86-64 PIE": (("g++", "-static-libstdc++"), "containers.cc", *SPLIT),
}


def own_programs(folder):
    small = [build_for(folder / machine, machine, "features.c", EMIT) for machine in BARE | HOSTED]
    yield f"features.c, {len(small)} ways", small
    for number, (name, (command, *inputs)) in enumerate(LARGE.items()):
        yield name, [build(folder / str(number), command, "-O2", *inputs, EMIT)]


def report(name, paths, verbose):
    scores = [score(path) for path in paths]
    confirmed, wrong, missed, unjudged, symbols, with_chain = (
        sum(len(part) if isinstance(part, set) else part for part in parts)
        for parts in zip(*scores, strict=True)
    )
    shares = [(confirmed, confirmed + wrong), (confirmed, confirmed + missed), (with_chain, symbols)]
    precision, recall, chained = (f"{part / whole:.2%}" if whole else "" for part, whole in shares)
    print(
        f"| {name} | {confirmed + missed:,} | {precision} | {recall} | {unjudged:,} | {chained} |", flush=True
    )
    for path, each in zip(paths, scores, strict=True) if verbose else ():
        list_errors(path, each)


def list_errors(path: Path, each: Score):
    for kind, pairs in (("wrong", each.wrong), ("missed", each.missed)):
        for source, target in sorted((source.name, target.name) for source, target in pairs):
            print(f"    {path.parent.name}: {kind}: {source} → {target}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="linked with --emit-relocs; default: our programs"
    )
    parser.add_argument("--verbose", action="store_true", help="list each wrong and each missed reference")
    arguments = parser.parse_args()
    for path in arguments.files:
        try:
            if not kept_tables(open_program(path, ReadOptions()).elf):
                parser.error(f"{path}: has no relocations; link it with {EMIT} and -Wl,-Map={path}.map")
        except InputError as error:
            parser.error(str(error))
    print("| program | references | precision | recall | not judged | symbols with a chain |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, paths in [(path, [path]) for path in arguments.files] or own_programs(Path(folder)):
            report(name, paths, arguments.verbose)


if __name__ == "__main__":
    main()
