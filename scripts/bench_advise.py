"""The time of `advise FILE` as a multiple of that of `why` on the same file.

    python scripts/bench_advise.py ELF ...

`why` is asked about the file's largest symbol. Times are CPU seconds, the best of three runs.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import footprint

RUNS = 3


def cpu_seconds(*arguments: str) -> float:
    before = os.times()
    subprocess.run([sys.executable, "-m", "footprint", *arguments], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def largest_symbol(elf: Path) -> str:
    (binary,) = footprint.size(elf, by="symbol")["binaries"]
    symbols = [row for row in binary["rows"] if not row["name"].startswith("[")]
    return str(max(symbols, key=lambda row: row["size"])["name"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="ELF")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for elf in parser.parse_args().files:
        symbol = largest_symbol(elf)
        runs = [(cpu_seconds("why", str(elf), symbol), cpu_seconds("advise", str(elf))) for _ in range(RUNS)]
        why, advise = map(min, zip(*runs, strict=True))
        print(f"{elf}: why {why:.2f} s, advise {advise:.2f} s, {advise / why:.2f} times", flush=True)


if __name__ == "__main__":
    main()
