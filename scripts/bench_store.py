"""The bytes that a commit adds to the data folder, over a history in which each commit changes one symbol.

    python scripts/bench_store.py [--commits N] [--symbols N] [--components N] [--change KIND]

It generates a Cortex-M firmware in a git repository. For each commit it edits one source file at a random place,
compiles and links with arm-none-eabi-gcc, and runs `footprint log`. The first commit's whole snapshot is not
counted, and every later one is.
"""

import argparse
import contextlib
import io
import random
import statistics
import subprocess
import tempfile
from pathlib import Path

from generated_firmware import GCC, SCRIPT

from footprint.cli.dispatch import run

CHANGES = ("resize", "add", "remove", "rename")
PER_FILE = 50
WORDS = (
    "adc alarm buffer channel clock config crc dma event filter flash frame gpio handle i2c init irq link "
    "packet poll power queue radio read reset sample send sensor spi start state stop timer uart usb write"
)


class Firmware:
    """Files of functions. A table in each file keeps its functions, and `reset` keeps the tables."""

    def __init__(self, folder: Path, symbols: int, components: int) -> None:
        self.folder, self.dice = folder, random.Random(1)
        self.files = [[self.new_function() for _ in range(PER_FILE - 1)] for _ in range(symbols // PER_FILE)]
        numbers = range(len(self.files))
        tables = "".join(f"extern void *const table{number}[];\n" for number in numbers)
        uses = "".join(f"sink = table{number};" for number in numbers)
        (folder / "main.c").write_text(f"{tables}const void *volatile sink;\nvoid reset(void) {{ {uses} }}\n")
        (folder / "link.ld").write_text(SCRIPT)
        config = '[targets.board]\nbinaries = { app = "fw.elf" }\n[components]\n'
        for part in range(components):
            patterns = [f"module{number}.c" for number in numbers[part::components]]
            config += f"{self.new_function()[0][:12]}{part} = {patterns}\n"
        (folder / "footprint.toml").write_text(config)
        self.run("git", "init", "-q")
        self.run(*GCC, "-c", "main.c")
        for number in numbers:
            self.compile(number)

    def new_function(self) -> tuple[str, int]:
        """Return a name and a length in instructions."""
        name = "_".join(self.dice.sample(WORDS.split(), 3)) + f"_{self.dice.randrange(10_000)}"
        return name, int(self.dice.lognormvariate(3, 1)) + 1

    def change(self, kind: str) -> None:
        """Change one function."""
        number = self.dice.randrange(len(self.files))
        functions = self.files[number]
        place = self.dice.randrange(len(functions))
        name, length = functions[place]
        functions[place : place + 1] = {
            "resize": [(name, length + self.dice.randint(1, 40))],
            "add": [self.new_function(), (name, length)],
            "remove": [],
            "rename": [(self.new_function()[0], length)],
        }[kind]
        self.compile(number)

    def compile(self, number: int) -> None:
        """Write one file and compile it."""
        functions = self.files[number]
        lines = [f'void {name}(void) {{ __asm__(".rept {size}; nop; .endr"); }}' for name, size in functions]
        lines.append(f"void *const table{number}[] = {{ {', '.join(name for name, _ in functions)} }};")
        (self.folder / f"module{number}.c").write_text("\n".join(lines))
        self.run(*GCC, "-c", f"module{number}.c")

    def log(self, commit: int) -> int:
        """Link and log the firmware, and return the size of the data folder."""
        objects = ["main.o", *(f"module{number}.o" for number in range(len(self.files)))]
        self.run(*GCC, *objects, "-nostdlib", "-Tlink.ld", "-Wl,-Map=fw.map,-ereset", "-o", "fw.elf")
        data = self.folder / "data"
        place = ["--repo", str(self.folder), "--data-dir", str(data), "--sha", f"{commit + 1:040x}"]
        with contextlib.redirect_stdout(io.StringIO()):
            status = run(["log", str(self.folder / "fw.elf"), "--target", "board", "--name", "app", *place])
        if status:
            raise SystemExit(status)
        return sum(path.stat().st_size for path in data.rglob("*") if path.is_file())

    def run(self, *command: str) -> None:
        """Run a command in the firmware's folder."""
        subprocess.run(command, cwd=self.folder, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--commits", type=int, default=300)
    parser.add_argument("--symbols", type=int, default=5000)
    parser.add_argument("--components", type=int, default=0)
    parser.add_argument("--change", choices=CHANGES, help="default: a random one for each commit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        firmware = Firmware(Path(scratch), options.symbols, options.components)
        total = firmware.log(0)
        print(f"the first commit: {total:,} B", flush=True)
        added = []
        for commit in range(1, options.commits + 1):
            firmware.change(options.change or firmware.dice.choice(CHANGES))
            added.append(firmware.log(commit) - total)
            total += added[-1]
            if commit == 1 or commit % 20 == 0 or commit == options.commits:
                wholes = len(list(Path(scratch).rglob("*.json.*"))) - 1
                print(
                    f"{commit} more: {statistics.mean(added):,.0f} B a commit, median "
                    f"{statistics.median(added):,.0f} B, with {wholes} new whole snapshots",
                    flush=True,
                )
        records = (Path(scratch) / "data/board/app.jsonl").stat().st_size
        print(f"of which the record: {records // (options.commits + 1):,} B")


if __name__ == "__main__":
    main()
