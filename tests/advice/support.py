"""Small Cortex-M programs for the tests of `footprint advise`, and what a fix really saves."""

from pathlib import Path

from tests.support import footprint, need, sh, write

M0 = ("-mcpu=cortex-m0", "-mthumb")
M4F = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16")
# The flags of a well-tuned firmware. A test leaves one out, or adds one, to plant its waste.
TUNED = ("-Os", "-g", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "--specs=nano.specs")

SCRIPT = """\
MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 512K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K }
ENTRY(reset)
SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > FLASH
  .text : { *(.text*) *(.rodata*) } > FLASH
  .ARM.extab : { *(.ARM.extab*) } > FLASH
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; } > FLASH
  .init_array : { __init_array_start = .; KEEP(*(.init_array*)) __init_array_end = .; } > FLASH
  .data : { *(.data*) } > RAM AT> FLASH
  .bss : { *(.bss*) *(COMMON) end = .; } > RAM
}
"""
START = """\
int main(void);
void *__dso_handle;
void reset(void) { main(); for (;;); }
__attribute__((section(".vectors"), used)) void *const vectors[] = {(void *)0x20020000, reset};
"""
# The same, with the usual loops that fill .data and .bss.
COPYING_START = {
    "link.ld": SCRIPT.replace("*(.data*)", "_sdata = .; *(.data*) _edata = .;")
    .replace("*(.bss*)", "_sbss = .; *(.bss*)")
    .replace("  .bss :", "  _sidata = LOADADDR(.data);\n  .bss :"),
    "start.c": "extern int _sidata[], _sdata[], _edata[], _sbss[], end[];\n"
    + START.replace(
        "{ main();",
        """{ volatile int *to = _sdata; for (int *from = _sidata; to < _edata;) *to++ = *from++;
        for (to = _sbss; to < end;) *to++ = 0;
        main();""",
    ),
}


def build(files, flags=TUNED, *, cpu=M0, name="fw"):
    """Link these sources, of which one has `main`, with newlib. The map is left beside the ELF file."""
    need("arm-none-eabi-gcc")
    folder = Path(name)
    write(folder, {"link.ld": SCRIPT, "start.c": START, **files})
    sources = [source for source in ("start.c", *files) if source.endswith((".c", ".cpp", ".S"))]
    sources = list(dict.fromkeys(sources))
    sh("arm-none-eabi-gcc", *cpu, *flags, "-c", *sources, cwd=folder)
    linker = (
        "arm-none-eabi-g++" if any(source.endswith(".cpp") for source in sources) else "arm-none-eabi-gcc"
    )
    objects = [f"{Path(source).stem}.o" for source in sources]
    link = ["-nostartfiles", "--specs=nosys.specs", "-T", "link.ld", "-Wl,-Map=fw.map"]
    sh(linker, *cpu, *flags, *link, *objects, "-lm", "-o", "fw.elf", cwd=folder)
    return folder / "fw.elf"


def findings(elf, rule=None):
    """Return the findings of `footprint advise` as JSON, all or those of one rule."""
    (binary,) = footprint("advise", elf, "--format", "json").json["binaries"]
    return [finding for finding in binary["findings"] if rule in (None, finding["rule"])]


def saved(before, after):
    """Return the bytes by which each region is smaller in a second build."""
    old, new = footprint("size", before, after, "--format", "json").json["binaries"]
    pairs = zip(old["regions"], new["regions"], strict=True)
    return {first["name"]: first["occupied"] - second["occupied"] for first, second in pairs}
