"""A Cortex-M firmware of any size for the benchmarks, in an old and an edited version, with DWARF and a map.

    python scripts/generated_firmware.py SYMBOLS FOLDER

writes FOLDER/old/fw.elf and FOLDER/new/fw.elf, each with its fw.map. Half the symbols are functions and half are
variables, a hundred to a file. Every one is reached from the vector table: a function calls two others in its own
file, and the first function of a file calls those of two later files. One call in each file goes through a pointer.
"""

import argparse
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-g", "-ffunction-sections", "-fdata-sections"]
SCRIPT = """
MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 16M
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 16M
}
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .data : { *(.data*) } > RAM AT> FLASH
  .bss : { *(.bss*) } > RAM
}
"""
STARTUP = """
int module0_item0_step(int), module0_item1_step(int);
static unsigned stack[2048];
void Reset_Handler(void) { for (;;) module0_item0_step(1); }
void SysTick_Handler(void) { module0_item1_step(2); }
void Default_Handler(void) { for (;;); }
__attribute__((section(".vectors"))) void *const vectors[16] = {
  stack + 2048, Reset_Handler, [2 ... 14] = Default_Handler, SysTick_Handler
};
"""
SYMBOLS_PER_FILE = 100
ITEMS_PER_FILE = SYMBOLS_PER_FILE // 2
"""An item is a variable and the function that uses it."""
EDITED_FILES = 20
"""One file in this many differs in the new version."""


def module_source(number: int, modules: int, *, edited: bool) -> str:
    """One C file. Editing it makes a function and a table grow, adds a pair of symbols and renames a pair."""
    names = [f"module{number}_item{index}" for index in range(ITEMS_PER_FILE)]
    if edited:
        names[-1] += "_renamed"
    later_modules = [f"module{later}_item0" for later in (2 * number + 1, 2 * number + 2) if later < modules]
    lines = [f"struct state{number} {{ int count; short samples[6]; const char *name; }};"]
    lines += [f"int {name}_step(int);" for name in names + later_modules]
    lines.append(f"int (*module{number}_hook)(int) = {names[-1]}_step;")
    if edited:
        lines.append(f"const short module{number}_table[{64 + number}] = {{1, 2, 3}};")
        lines.append(f"int module{number}_look_up(int x) {{ return module{number}_table[x & 63]; }}")
    for index, name in enumerate(names):
        callees = names[2 * index + 1 : 2 * index + 3]
        if index == 0:
            callees += later_modules
        terms = [f"x * {index + 2}", *(f"{callee}_step(x)" for callee in callees)]
        if index == 1:
            terms.append(f"module{number}_hook(x)")
        if index == 7 and edited:
            terms.append(f"module{number}_look_up(x)")
        lines.append(f"struct state{number} {name}{' = {1}' * (index % 2)};")
        lines.append(f"int {name}_step(int x) {{ return {name}.samples[x & 3] += {' + '.join(terms)}; }}")
    return "\n".join(lines) + "\n"


def build(folder: Path, sources: dict[str, str], *, changed: list[str]) -> None:
    """Compiles the changed sources, and links the objects of all."""

    def compile_file(name: str) -> None:
        (folder / f"{name}.c").write_text(sources[name])
        command = [*GCC, f"-fdebug-prefix-map={folder.resolve()}=/firmware", "-c", f"{name}.c"]
        subprocess.run(command, cwd=folder, check=True)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(compile_file, changed))
    (folder / "link.ld").write_text(SCRIPT)
    objects = [f"{name}.o" for name in sources]
    link = ["-nostdlib", "-T", "link.ld", "-Wl,-e,Reset_Handler,--gc-sections,-Map=fw.map", "-o", "fw.elf"]
    subprocess.run([*GCC, *objects, *link], cwd=folder, check=True)


def firmware(folder: Path, symbols: int) -> tuple[Path, Path]:
    """The old and the new ELF file under `folder`, which are built unless they are there."""
    old, new = folder / "old", folder / "new"
    if not (new / "fw.elf").exists():
        modules = max(1, symbols // SYMBOLS_PER_FILE)
        sources = {"startup": STARTUP}
        sources |= {f"module{n}": module_source(n, modules, edited=False) for n in range(modules)}
        old.mkdir(parents=True, exist_ok=True)
        build(old, sources, changed=list(sources))
        shutil.copytree(old, new, dirs_exist_ok=True, ignore=shutil.ignore_patterns("fw.*"))
        edits = {
            f"module{n}": module_source(n, modules, edited=True) for n in range(0, modules, EDITED_FILES)
        }
        build(new, sources | edits, changed=list(edits))
    return old / "fw.elf", new / "fw.elf"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("symbols", type=int)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    for path in firmware(options.folder, options.symbols):
        print(path)


if __name__ == "__main__":
    main()
