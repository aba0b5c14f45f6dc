"""How many times as fast `why` is as another version's, and the time of `stack` and `advise` against this `why`.

    git worktree add /tmp/released d46c876
    python scripts/bench_why.py /tmp/released [--symbols N] [--folder DIR] [ELF ...]

It runs on each ELF file, or else on generated firmware, which is kept in `--folder` for the next run. `why` is asked
about the largest function or variable. Times are wall seconds, the best of `--runs`, so use idle cores.
"""

import argparse
import tempfile
from pathlib import Path

from checkouts import THIS_VERSION, footprint_in
from generated_firmware import firmware
from timing import measure

import footprint


def largest_symbol(elf: Path) -> str:
    (binary,) = footprint.size(elf, by="symbol")["binaries"]
    symbols = [row for row in binary["rows"] if not row["name"].startswith("[")]
    return str(max(symbols, key=lambda row: row["size"])["name"])


def compare(elf: Path, other: Path, runs: int) -> None:
    symbol = largest_symbol(elf)
    commands = [
        [*footprint_in(other), "why", elf, symbol],
        [*footprint_in(THIS_VERSION), "why", elf, symbol],
        [*footprint_in(THIS_VERSION), "stack", elf],
        [*footprint_in(THIS_VERSION), "advise", elf],
    ]
    # They take turns, so that a busy moment does not fall on one of them alone.
    rounds = [[measure(command, cwd=elf.parent, runs=1)[0] for command in commands] for _ in range(runs)]
    before, why, stack, advise = map(min, zip(*rounds, strict=True))
    print(elf)
    print(f"  why: {why:.2f} s against {before:.2f} s, {before / why:.1f} times as fast (goal: 4)")
    for name, seconds in (("stack", stack), ("advise", advise)):
        print(f"  {name}: {seconds:.2f} s, {seconds / why:.1f} times the time of why (goal: 2)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("other", type=Path, help="a checkout of the version to compare with")
    parser.add_argument("files", nargs="*", type=Path, metavar="ELF")
    parser.add_argument("--symbols", type=int, default=50_000)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as name:
        for elf in options.files or firmware(options.folder or Path(name), options.symbols)[1:]:
            compare(elf.resolve(), options.other, options.runs)


if __name__ == "__main__":
    main()
