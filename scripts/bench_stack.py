"""What the stack analysis adds to a measurement, and how its time grows with the program.

    python scripts/bench_stack.py [--modules N] [ELF ...]

A measurement is `footprint log FILE` into an empty data folder, so no build is part of it. It runs with the analysis
and without, on each ELF and on generated Cortex-M firmware of N modules and of ten times as many. Times are CPU
seconds, the best of three runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from generated_firmware import GCC, SCRIPT

RUNS = 3
GROWTH = 10
FUNCTIONS_PER_MODULE = 40
WITH_ANALYSIS = "import runpy; runpy.run_module('footprint', run_name='__main__')"
# This also spares importing most of the analysis.
WITHOUT_ANALYSIS = f"""
import sys, types
analysis = sys.modules['footprint.binary.stack.analysis'] = types.ModuleType('analysis')
analysis.find_obstacle = lambda image: 'is left out'
analysis.analyse_stack = None
{WITH_ANALYSIS}
"""
# The calls of a module go through each kind of pointer in turn. Most are direct, as in real firmware.
CALLS = ["table[x & 1](buffer)", "hook(buffer)", "device->read(buffer)", *["{previous}(device, x + 1)"] * 17]
MODULE_HEAD = """
struct device { int (*read)(char *); int count; short samples[8]; };
static int first(char *text) { return text[0]; }
static int second(char *text) { return text[1]; }
static int (*const table[])(char *) = { first, second };
int (*hook)(char *) = first;
struct device device = { second };
__attribute__((noipa)) int step0(struct device *device, int x) { return device->count + x; }
"""
FUNCTION = """
__attribute__((noipa)) int step{number}(struct device *device, int x) {{
    char buffer[{size}];
    for (int i = 0; i < x; i++) buffer[i] = device->samples[i & 7] * {number};
    if (x > {number}) device->count += {call};
    return {previous}(device, buffer[x]) + device->count;
}}
"""


def firmware(folder: Path, modules: int) -> Path:
    """Compile one module, with DWARF, and link copies of it under different names."""

    def run(*command: str) -> None:
        subprocess.run(command, cwd=folder, check=True)

    folder.mkdir()
    source = MODULE_HEAD
    for number in range(1, FUNCTIONS_PER_MODULE + 1):
        previous = f"step{number - 1}"
        call = CALLS[number % len(CALLS)].format(previous=previous)
        source += FUNCTION.format(number=number, size=8 * number, call=call, previous=previous)
    source += f"void run(void) {{ step{FUNCTIONS_PER_MODULE}(&device, 1); }}\n"
    (folder / "module.c").write_text(source)
    prefixes = [f"module{number}_" for number in range(modules)]
    declarations = "".join(f"void {prefix}run(void);\n" for prefix in prefixes)
    calls = "".join(f"{prefix}run();" for prefix in prefixes)
    (folder / "main.c").write_text(f"{declarations}void reset(void) {{ {calls} }}\n")
    (folder / "link.ld").write_text(SCRIPT)
    run(*GCC, "-Os", "-c", "module.c", "main.c")
    names = ["hook", "device", "run", *(f"step{number}" for number in range(FUNCTIONS_PER_MODULE + 1))]
    for prefix in prefixes:
        renamings = [f"--redefine-sym={name}={prefix}{name}" for name in names]
        run("arm-none-eabi-objcopy", *renamings, "module.o", f"{prefix}.o")
    objects = [f"{prefix}.o" for prefix in prefixes]
    run(*GCC, "main.o", *objects, "-nostdlib", "-Tlink.ld", "-Wl,-Map=fw.map,-ereset", "-o", "fw.elf")
    return folder / "fw.elf"


def cpu_seconds(program: str, elf: Path) -> float:
    """Log a file once, in a new repository."""
    # An installed package has its bytecode, so let the first run write it.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", folder], check=True)
        Path(folder, "footprint.toml").write_text('[targets.board]\nbinaries = { app = "fw.elf" }\n')
        options = ["--target", "board", "--name", "app", "--data-dir", "data", "--sha", "1" * 40]
        before = os.times()
        command = [sys.executable, "-c", program, "log", str(elf.resolve()), *options]
        subprocess.run(command, cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def report(name: str, elf: Path) -> float:
    """Print a file's row, and return the seconds that the analysis adds."""
    runs = [(cpu_seconds(WITHOUT_ANALYSIS, elf), cpu_seconds(WITH_ANALYSIS, elf)) for _ in range(RUNS)]
    without, whole = map(min, zip(*runs, strict=True))
    added = whole - without
    print(
        f"{name}: {without:.2f} s without, and the analysis adds {added:.2f} s or {added / without:.0%}",
        flush=True,
    )
    return added


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path, metavar="ELF")
    parser.add_argument("--modules", type=int, default=10, help="0 leaves out the generated firmware")
    options = parser.parse_args()
    for path in options.files:
        report(str(path), path)
    if not options.modules:
        return
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (
            report(
                f"{modules * FUNCTIONS_PER_MODULE:,} functions",
                firmware(Path(scratch, str(modules)), modules),
            )
            for modules in (options.modules, GROWTH * options.modules)
        )
    print(f"{GROWTH} times the functions add {large / small:.1f} times the time")


if __name__ == "__main__":
    main()
