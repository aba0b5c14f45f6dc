"""`used` against --print-memory-usage, for scripts where the linker does not count what lies in a region."""

import random
import subprocess
from pathlib import Path

import pytest

from footprint.binary.image import ReadOptions, open_images
from tests.binary.oracles import linker_usage
from tests.binary.test_regions import blob
from tests.support import footprint, need, sh, write

GNU, LLD = "arm-none-eabi-ld", "ld.lld-19"
MEMORY = """MEMORY {
  FLASH (rx) : ORIGIN = 0x1000000, LENGTH = 64K
  RAM (w) : ORIGIN = 0x2000000, LENGTH = 32K
  FAST : ORIGIN = 0x3000000, LENGTH = 8K
}
REGION_ALIAS("CODE", FLASH);
"""
PARTS = (
    ".text\nnop\n"
    + blob(".a", "a", 100)
    + blob(".w", "w", 41, "aw")
    + blob(".z", "z", 300, "aw", "nobits", 32)
    + blob(".tbss", "t", 500, "awT", "nobits")
)


def run_linker(linker, source, script, *flags):
    """Assemble and link fw.elf. Return the linker's own usage by region, or None if the link fails."""
    need("arm-none-eabi-as", linker)
    write(".", {"a.s": source, "link.ld": script})
    sh("arm-none-eabi-as", "a.s", "-o", "a.o")
    command = [linker, "-T", "link.ld", "a.o", "-Map=fw.map", "--print-memory-usage", "-o", "fw.elf", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    return None if done.returncode else linker_usage(done.stdout)


def used(script="link.ld", file="fw.elf"):
    """Return footprint's `used` by region, after checking that the rows add up."""
    (image,) = open_images(Path(file), ReadOptions(linker_script=script and Path(script)))
    assert sum(row.size for row in image.rows) == sum(region.occupied for region in image.regions)
    return {region.name: region.used for region in image.regions}


def sections(text, memory=MEMORY):
    """Return a linker script with these output sections after .text. The rest of PARTS is discarded."""
    return (
        f"{memory}SECTIONS {{\n.text : {{ *(.text) }} > CODE\n{text}\n/DISCARD/ : {{ *(.a .w .z .tbss) }} }}"
    )


@pytest.mark.parametrize("linker", [GNU, LLD])
@pytest.mark.parametrize(
    "text",
    [
        "_etext = ALIGN(4); .w : AT(_etext) { *(.w) } > RAM",
        ".a 0x100f000 : { *(.a) }",
        ".a 0x100f000 : { *(.a) } > FLASH  .w 0x1001000 : { *(.w) } > FLASH",
        ".w : { *(.w) } > RAM AT> FLASH  .z (NOLOAD) : { *(.z) } > RAM AT> FLASH",
        ".w : { *(.w) } > RAM AT> FLASH  .tbss : { *(.tbss) } > RAM",
        ".tbss : { *(.tbss) } > RAM  .z : { *(.z) } > RAM",
        ".w 0x2000100 : { *(.w) } AT> FLASH",
        ".a : { */*.o(.a) *(.a) } > FLASH =0xff  .w : AT(0x1008000) { *(.w) } > FAST /* end */",
        'ASSERT(1, "two\nlines {") . += 4; .w (0x2000000 + 64) : AT(0x1008000) { *(.w) } > RAM',
    ],
)
def test_the_script_says_what_the_linker_counts(linker, text):
    expected = run_linker(linker, PARTS, sections(text))
    assert used() == expected
    Path("fw.map").unlink()
    assert used() == expected


@pytest.mark.parametrize("load", ["AT> FLASH", ""], ids=["named", "handed on"])
def test_align_with_input_makes_gnu_ld_count_a_section_without_content(load):
    text = f".w : {{ *(.w) }} > RAM AT> FLASH  .z (NOLOAD) : ALIGN_WITH_INPUT {{ *(.z) }} > RAM {load}"
    expected = run_linker(GNU, PARTS, sections(text))
    assert expected["FLASH"] > 300
    assert used() == expected


@pytest.mark.parametrize("where", [": AT(0x1008000) {} > RAM", ": {} > RAM AT> FLASH", "0x2000100 : {}"])
def test_overlays(where):
    overlay = "OVERLAY " + where.replace("{}", "{ .a { *(.a) } .w { *(.w) } }")
    expected = run_linker(GNU, PARTS, sections(overlay))
    assert used() == expected


def test_an_orphan_is_loaded_as_the_section_before_it():
    source = ".text\nnop\n" + blob(".data", "d", 40, "aw") + blob(".orphan", "o", 24, "aw")
    by_address, by_region = ".data : AT(0x1008000) { *(.data) } > RAM", ".x : { *(.bss) } > RAM AT> FLASH"
    for statement in (by_address, by_region.replace(".bss", ".data"), by_address + " " + by_region):
        expected = run_linker(GNU, source, sections(statement))
        assert used() == expected


@pytest.mark.parametrize("linker", [GNU, LLD])
@pytest.mark.parametrize("flag", ["-Tdata=0x2000000", "-Tdata=0x2000100", "--section-start=.a=0x1000100"])
def test_an_address_from_the_command_line(linker, flag):
    source = PARTS + blob(".data", "d", 40, "aw") + blob(".orphan", "o", 24, "aw")
    text = ".a : { *(.a) } > FLASH  .data : { *(.data) } > RAM AT> FLASH  .z : { *(.z) } > RAM"
    expected = run_linker(linker, source, sections(text), flag)
    assert used() == expected


def test_lld_counts_tbss_without_its_script():
    expected = run_linker(LLD, PARTS, sections(".w : { *(.w) } > RAM  .tbss : { *(.tbss) } > RAM"))
    write(".", {"memory.ld": MEMORY})
    assert used("memory.ld") == expected


def test_an_empty_section_that_sets_a_symbol_takes_its_alignment():
    text = ".w : { *(.w) } > RAM  .data : ALIGN(64) { start = .; *(.data) } > RAM AT> FLASH"
    expected = run_linker(GNU, PARTS, sections(text))
    assert (expected["FLASH"], expected["RAM"]) == (64, 64)
    assert used() == used(None) == used(None, "fw.map") == expected


def test_the_script_tells_overlapping_regions_apart():
    memory = MEMORY.replace("0x3000000, LENGTH = 8K", "0x2000000, LENGTH = 32K")
    expected = run_linker(GNU, PARTS, sections(".z : { *(.z) } > FAST", memory))
    assert used() == expected


def test_without_the_script_used_is_the_high_water_mark():
    assert run_linker(GNU, PARTS, sections(".w : AT(0x1008000) { *(.w) } > RAM"))["FLASH"] == 4
    assert used(None)["FLASH"] == 0x8000 + 41


def test_the_script_of_another_link_is_not_believed():
    expected = run_linker(GNU, PARTS, sections(".w : { *(.w) } > RAM AT> FLASH"))
    write(".", {"other.ld": sections(".w : { *(.w) } > FAST"), "cut.ld": sections("")[:-9]})
    assert used("other.ld") == expected
    assert "cut.ld, line 10: the script ends" in footprint("size", "fw.elf", "--linker-script", "cut.ld").err


def test_an_overflow_that_the_linker_misses_gets_a_warning():
    assert run_linker(GNU, PARTS, sections(".w : AT(0x1010000 - 40) { *(.w) } > RAM"))
    assert "1 bytes past the end of FLASH" in footprint("size", "fw.elf", "--linker-script", "link.ld").err


@pytest.mark.parametrize("linker", [GNU, LLD])
def test_an_overflow_by_the_script_and_the_map(linker):
    text = ".w : { *(.w) } > RAM AT> FLASH  .a (NOLOAD) : { *(.a) } > RAM AT> FLASH  .z : { *(.z) } > FAST"
    expected = run_linker(linker, PARTS, sections(text))
    assert not run_linker(linker, PARTS, sections(text, MEMORY.replace("64K", "16")))
    assert used(file="fw.map") == expected


def test_the_toolchains_own_script_for_avr():
    need("avr-gcc", "avr-ld")
    write(
        ".",
        {"a.c": '#include <stdio.h>\nint n = 3; char b[9]; int main(void) { return sprintf(b, "%d", n); }'},
    )
    printed = sh("avr-gcc", "-mmcu=atmega328p", "a.c", "-Wl,-Map=fw.map,--print-memory-usage", "-o", "fw.elf")
    write(".", {"link.ld": sh("avr-ld", "-mavr5", "--verbose").split("=" * 50)[1]})
    assert used() == linker_usage(printed)
    Path("fw.map").unlink()
    assert used() == linker_usage(printed)


def random_link(rng, linker):
    """Return the assembly source and the linker script of a random layout."""
    source, text = ".text\nnop\n", ""
    for number in range(rng.randint(2, 7)):
        flags, kind = rng.choice(
            [("a", "progbits"), ("ax", "progbits"), ("aw", "progbits"), ("aw", "nobits")]
        )
        name = f".s{number}"
        if number == 3 and rng.random() < 0.5:
            name, flags, kind = ".tbss", "awT", "nobits"
        source += blob(name, f"s{number}", rng.choice([1, 7, 64, 333]), flags, kind, rng.choice([1, 4, 32]))
        region, origin = rng.choice([("CODE", 0x1000000), ("RAM", 0x2000000), ("FAST", 0x3000000)])
        address = hex(origin + 0x400 * rng.randint(2, 6)) if rng.random() < 0.2 and name != ".tbss" else ""
        where = "" if address and rng.random() < 0.4 else f"> {region}"
        at, load = rng.choice([("", ""), ("", "AT> FLASH"), (f"AT({0x1008000 + 0x400 * number})", "")])
        align = rng.choice(["", "", "ALIGN(16)", "ALIGN_WITH_INPUT" if linker == GNU else ""])
        no_load = "(NOLOAD)" if rng.random() < 0.15 and name != ".tbss" else ""
        text += f"{name} {address} {no_load} : {at} {align} {{ *({name}) }} {where} {load}\n"
    return source, sections(text)


@pytest.mark.parametrize("linker", [GNU, LLD])
def test_random_scripts(linker):
    linked = 0
    for seed in range(25):
        source, script = random_link(random.Random(seed), linker)
        if expected := run_linker(linker, source, script):
            assert used() == expected, script
            linked += 1
    assert linked > 10


def test_a_budget_counts_the_load_image_that_the_linker_leaves_out():
    source = ".text\nnop\n" + blob(".data", "d", 400, "aw")
    flash = run_linker(GNU, source, sections(".data : AT(0x1008000) { *(.data) } > RAM"))["FLASH"]
    config = '[targets.t]\nlinker_script = "link.ld"\n[[budgets]]\nmetric = "FLASH"\nmax = 300\n'
    write(".", {"footprint.toml": config})
    (result,) = footprint("check", "fw.elf", "--base-file", "fw.elf", "--format", "json", status=1).json[
        "results"
    ]
    assert (result["verdict"], result["new"]) == ("breach", flash + 400)
