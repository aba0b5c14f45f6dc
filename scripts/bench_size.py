"""`size --by symbol` and `diff` beside Bloaty, beside `import pandas`, and at a tenth of the symbols.

    python scripts/bench_size.py [SYMBOLS] [--keep FOLDER] [--real OLD.elf NEW.elf]... [--peers FOLDER]

The firmware is that of generated_firmware.py. Bloaty is the `bloaty` on PATH. Both tools print their usual table of
20 rows. Memory is the sum of each process's peak. Goals are judged by wall time, so leave the cores idle.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from generated_firmware import firmware
from timing import Cost, compare, measure

FOOTPRINT = [sys.executable, "-m", "footprint"]
BLOATY_OPTIONS = ["-d", "compileunits,symbols", "-n"]
PANDAS = [sys.executable, "-c", "import pandas"]
ELF_DIFF_OPTIONS = ["--skip_symbol_similarities", "--stats_txt_file", "stats.txt", "fw.elf", "fw.elf"]
OTHER_PEERS = {
    "membrowse": ["membrowse", "report", "fw.elf", "link.ld", "--json", "--skip-line-program"],
    "elf-size-analyze": ["elf-size-analyze", "-t", "arm-none-eabi-", "--rom", "--ram", "--json", "fw.elf"],
    "elf-diff": ["python", "-m", "elf_diff", "--bin_prefix", "arm-none-eabi-", *ELF_DIFF_OPTIONS],
}
GOAL_AGAINST_BLOATY = 0.8
GOAL_AGAINST_PANDAS = 1.0
GOAL_FOR_TEN_TIMES = 11.0

Command = list[str | Path]
Versions = tuple[Path, Path]  # the old and the new ELF file


def size(file: Path, *options: str) -> Command:
    return [*FOOTPRINT, "size", file, "--by", "symbol", *options]


def diff(versions: Versions, *options: str) -> Command:
    return [*FOOTPRINT, "diff", *versions, *options]


def print_cost(name: str, cost: Cost, remark: str = "") -> None:
    figures = f"{cost.seconds:6.2f} s {cost.cpu_seconds:6.2f} s CPU {cost.memory >> 20:4} MiB"
    print(f"  {name:<36}{figures}  {remark}".rstrip(), flush=True)


def ratios(ours: Cost, theirs: Cost, *, goal: float | None, memory_counts: bool = False) -> str:
    """Return how two costs compare, and whether that meets the goal for the time."""
    time, memory = ours.seconds / theirs.seconds, ours.memory / theirs.memory
    text = f"{time:.2f}x the time, {ours.cpu_seconds / theirs.cpu_seconds:.2f}x the CPU, {memory:.2f}x the memory"
    if goal is None:
        return text
    is_met = time <= goal and (memory <= 1 or not memory_counts)
    return f"{text}; goal {goal:g}x {'met' if is_met else 'MISSED'}"


def beside_bloaty(versions: Versions, folder: Path, runs: int) -> None:
    old, new = versions
    bloaty = shutil.which("bloaty")
    if bloaty is None:
        print("  There is no bloaty on PATH, so these are not compared.")
    work: list[tuple[str, Command, Command, float | None]] = [
        ("size --by symbol", size(new), ["20", new], GOAL_AGAINST_BLOATY),
        ("diff", diff(versions), ["20", new, "--", old], GOAL_AGAINST_BLOATY),
        ("size, every row and line as CSV", size(new, "--format", "csv"), ["0", "--csv", new], None),
    ]
    for name, command, arguments, goal in work:
        if bloaty is None:
            print_cost(name, *compare([command], folder, runs))
            continue
        ours, theirs = compare([command, [bloaty, *BLOATY_OPTIONS, *arguments]], folder, runs)
        print_cost(name, ours, ratios(ours, theirs, goal=goal, memory_counts=True))
        print_cost("  Bloaty", theirs)


def beside_pandas(versions: Versions, folder: Path, runs: int) -> None:
    commands = [size(versions[1]), diff(versions), diff(versions, "--no-stack"), PANDAS]
    of_size, of_diff, without_stack, pandas = compare(commands, folder, runs)
    print_cost("size --by symbol", of_size, ratios(of_size, pandas, goal=GOAL_AGAINST_PANDAS))
    print_cost("diff", of_diff, ratios(of_diff, pandas, goal=GOAL_AGAINST_PANDAS))
    print_cost("diff --no-stack", without_stack, ratios(without_stack, pandas, goal=None))
    print_cost("  import pandas", pandas)


def beside_a_tenth(large: Versions, small: Versions, folder: Path, runs: int) -> None:
    """By default only the smaller diff would compare the stacks, which would flatter the larger."""
    bare_large, bare_small = without_maps(large, folder / "large"), without_maps(small, folder / "small")
    work = {
        "size --by symbol": [size(large[1]), size(small[1])],
        "diff --no-stack": [diff(large, "--no-stack"), diff(small, "--no-stack")],
        "size --by symbol, with no map": [size(bare_large[1]), size(bare_small[1])],
        "diff --no-stack, with no maps": [diff(bare_large, "--no-stack"), diff(bare_small, "--no-stack")],
    }
    for name, commands in work.items():
        of_large, of_small = compare(commands, folder, runs)
        print_cost(name, of_large, ratios(of_large, of_small, goal=GOAL_FOR_TEN_TIMES))


def without_maps(versions: Versions, folder: Path) -> Versions:
    folder.mkdir()
    old, new = versions
    return Path(shutil.copy(old, folder / "old.elf")), Path(shutil.copy(new, folder / "new.elf"))


def beside_other_peers(file: Path, programs: str) -> None:
    seconds, _ = measure(size(file, "--format", "json"), file.parent)
    for name, (command, *arguments) in OTHER_PEERS.items():
        if program := installed_program(command, arguments, programs):
            theirs, _ = measure([program, *arguments], file.parent, runs=1)
            print(f"  {name}: {theirs:.2f} s, {theirs / seconds:.1f}x footprint's", flush=True)
        else:
            print(f"  {name}: not installed")


def installed_program(command: str, arguments: Sequence[str], folder: str) -> str | None:
    """The path of a peer's program. For `python -m MODULE`, that Python must have the module."""
    program = shutil.which(command, path=os.path.abspath(folder))
    if program and arguments[0] == "-m":
        trial = subprocess.run([program, "-c", f"import {arguments[1]}"], capture_output=True, check=False)
        if trial.returncode:
            return None
    return program


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("symbols", type=int, nargs="?", default=50_000)
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keeps the generated firmware for the next run"
    )
    parser.add_argument(
        "--real",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        metavar=("OLD", "NEW"),
        help="under 200 KB each",
    )
    parser.add_argument(
        "--peers", metavar="FOLDER", help="has the programs of membrowse, elf-size-analyze and elf-diff"
    )
    parser.add_argument("--runs", type=int, default=5, help="the best of this many counts")
    options = parser.parse_args()
    symbols, tenth = options.symbols, options.symbols // 10
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)  # the commands run here, where there is no footprint.toml
        kept = (options.keep or folder).resolve()
        large, small = firmware(kept / str(symbols), symbols), firmware(kept / str(tenth), tenth)
        print(f"{symbols:,} symbols with DWARF and a map, against Bloaty", flush=True)
        beside_bloaty(large, folder, options.runs)
        for old, new in options.real:
            print(f"{new.name}, against importing pandas", flush=True)
            beside_pandas((old.resolve(), new.resolve()), folder, options.runs)
        if not options.real:
            print("No real firmware is compared with importing pandas; name some with --real.")
        print(f"{symbols:,} symbols against {tenth:,}", flush=True)
        beside_a_tenth(large, small, folder, options.runs)
        if options.peers:
            print(f"{tenth:,} symbols as JSON, against other tools", flush=True)
            beside_other_peers(small[1], options.peers)


if __name__ == "__main__":
    main()
