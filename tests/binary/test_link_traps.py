"""Links where the map, the debug data or the archive says something other than it seems to."""

import struct
import subprocess
from pathlib import Path

import pytest

from footprint.binary.figures import Owner
from footprint.binary.grouping import component_finder
from footprint.binary.linkmap.reader import parse_map
from footprint.binary.names import split_name
from footprint.binary.read_options import FileOptions, ReadOptionsFinder
from footprint.errors import InputError
from tests.binary.oracles import ARM, SCRIPT, gnu_size, link, linker_usage, measure, rows_named
from tests.binary.test_regions import MAIN, blob, with_sections
from tests.support import footprint, need, sh, write

TLS = {"t.c": "__thread int seeded = 1; __thread char zeroed[99]; char ring[5]; void reset(void) {}"}
TLS_LAST = with_sections(".tdata : { *(.tdata*) } > RAM AT> FLASH\n.tbss : ALIGN(64) { *(.tbss*) } > RAM")
DMA = blob(".dma", "dma", 100, "aw", "nobits")
NOLOAD = ".dma (NOLOAD) : { *(.dma) } > RAM\n"
COPIED = ".copied : { *(.copied) } > RAM AT> FLASH\n"


def link_with_lld(files, script):
    """Compile one source file and link it with lld into fw.elf, with fw.map beside it."""
    need(ARM[0], "ld.lld-19")
    write(".", {**files, "link.ld": script})
    sh(*ARM, "-Os", "-c", *files, "-o", "a.o")
    sh("ld.lld-19", "-T", "link.ld", "a.o", "-Map=fw.map", "-o", "fw.elf")
    return Path("fw.elf")


def test_the_alignment_of_a_last_tbss_is_used(tmp_path):
    assert measure(link(tmp_path, TLS, script=TLS_LAST))["regions"]["RAM"]["used"] % 64 == 0


def test_an_lld_map_lists_thread_local_symbols_by_offset():
    elf = link_with_lld(TLS, TLS_LAST)
    assert footprint("size", elf).err == ""
    sh("arm-none-eabi-strip", elf)
    assert rows_named(measure(elf), "seeded") == [("flash", "a.o", 4), ("ram", "a.o", 4)]


def test_one_string_does_not_make_an_lld_section_all_strings():
    source = {"a.c": 'const char *reset(void) { return "hello"; }'}
    found = measure(link_with_lld(source, SCRIPT.replace(".srodata*)", ".srodata*) QUAD(3)")))
    assert rows_named(found, "[strings]") == [("flash", None, 6)]
    assert rows_named(found, "[section .rodata]") == [("flash", None, 8)]


@pytest.mark.parametrize(("length", "filled"), [("24K", "RAM"), ("32K", "RAM"), ("1K", "SRAM1")])
def test_a_later_region_over_most_of_an_earlier_one_is_an_alias(length, filled, tmp_path):
    script = SCRIPT.replace("32K }", f"32K  SRAM1 : ORIGIN = 0x20000000, LENGTH = {length} }}")
    found = measure(link(tmp_path, MAIN, script=script.replace("> RAM", f"> {filled}")))
    assert found["regions"][filled]["used"] == 304


@pytest.mark.parametrize(
    ("source", "sections"),
    [
        (blob(".page", "page", 100, align=1024), ".page : { *(.page) } > FLASH"),
        (blob(".log", "log", 3000, ""), ".log 0 (INFO) : { *(.log) }"),
        (
            blob(".stack", "s", 256, ""),
            ".heap (COPY) : { . += 512; } > RAM\n.stack (COPY) : { *(.stack) } > RAM",
        ),
        (DMA, NOLOAD),
        (DMA + blob(".copied", "c", 40, "aw"), NOLOAD + COPIED + ".crc : { LONG(0) } > FLASH"),
        (blob(".ramfunc", "f", 40, "ax"), ".ramfunc : { *(.ramfunc) } > RAM AT> FLASH"),
    ],
    ids=["aligned", "info", "copy", "noload", "copied after noload", "code after bss"],
)
def test_the_map_of_an_overflow_gives_the_linkers_figures(source, sections):
    need(ARM[0])
    script = with_sections(sections).replace("0x08000000", "0").replace("128K", "1K")
    write(".", {**MAIN, "a.S": blob(".rodata.big", "big", 1100) + source, "link.ld": script})
    flags = ["-nostdlib", "-T", "link.ld", "-Wl,-Map=fw.map,--print-memory-usage"]
    linker = subprocess.run([*ARM, *flags, "main.c", "a.S"], capture_output=True, text=True)
    assert "overflowed" in linker.stderr
    used = {name: region["used"] for name, region in measure("fw.map")["regions"].items()}
    assert used == linker_usage(linker.stdout)


def test_the_linkers_own_sections_belong_to_no_object_or_symbol():
    need("gcc")
    write(".", {"a.c": '#include <stdio.h>\nint main(void) { return puts("a"); }'})
    sh("gcc", "a.c", "-Wl,-Map=fw.map", "-o", "fw.elf")
    rows = rows_named(measure("fw.elf"), "[dynamic linking]")
    assert {file for _, file, _ in rows} == {None}
    sh("strip", "fw.elf")
    assert rows_named(measure("fw.elf"), "[dynamic linking]") == rows


def test_avr_libcs_nameless_unit_names_no_file():
    need("avr-gcc")
    write(".", {"a.c": "#include <avr/eeprom.h>\nchar EEMEM saved[7] = {1}; int main(void) {}"})
    sh("avr-gcc", "-mmcu=atmega328p", "-c", "a.c")
    sh("avr-gcc", "-mmcu=atmega328p", "a.o", "-Wl,-Map=fw.map", "-o", "fw.elf")
    assert rows_named(measure("fw.elf"), "saved") == [("eeprom", "a.o", 7)]


def test_a_symbol_version_is_no_compiler_suffix():
    assert split_name("stderr@GLIBC_2.2.5") == ("stderr@GLIBC_2.2.5", "")
    assert split_name("_ZTIi@CXXABI_1.3") == ("typeinfo for int@CXXABI_1.3", "")


def test_a_thin_archive_may_hold_the_members_of_another():
    need("gcc", "ar")
    write(".", {"a.c": "int a[3] = {1};", "b.c": "char b[70];", "c.c": "const char c[9] = {1};"})
    sh("gcc", "-c", "a.c", "b.c", "c.c")
    sh("ar", "rc", "inner.a", "b.o", "c.o")
    sh("ar", "rcT", "thin.a", "a.o", "inner.a")
    found = footprint("size", "thin.a", "--format", "json").json["binaries"]
    assert [(member["text"], member["data"], member["bss"], member["total"]) for member in found] == gnu_size(
        "thin.a"
    )
    sh("ar", "d", "inner.a", "c.o")
    assert "inner.a has changed" in footprint("size", "thin.a", status=2).err


@pytest.mark.parametrize(
    ("owner", "component"),
    [
        (Owner("memcpy", file="newlib/libc/machine/arm/memcpy-armv7m.S"), "runtime"),
        (Owner("__muldf3", file="libgcc/config/arm/ieee754-df.S"), "runtime"),
        (Owner("tflite::op_resolver_buffer"), "application"),
        (Owner("tflite::Model::subgraphs() const"), "interpreter"),
        (Owner("non-virtual thunk to tflite::SingleArenaBufferAllocator::ResetTemp()"), "interpreter"),
        (Owner("tflite::EvalQuantizeReference(TfLiteContext*, TfLiteNode*)"), "kernels"),
    ],
)
def test_tflm_components_without_a_map(owner, component):
    write(".", {"tensorflow/lite/micro/tools/make/Makefile": ""})
    rules = ReadOptionsFinder(FileOptions(repo=Path.cwd())).for_file(Path("fw.elf")).rules
    assert component_finder(rules.components)(owner) == component


def crafted_elf(sections, segments, content):
    """Return an ELF file with so many sections and segments. Every section covers its first `content` bytes."""
    table = 52 + 32 * segments
    header = struct.pack("<HHIIIIIHHHHHH", 2, 40, 1, 0, 52, table, 0, 52, 32, segments, 40, sections, 0)
    segment = struct.pack("<8I", 1, 0, 1, 1, 0, 0, 0, 0)
    section = struct.pack("<10I", 0, 1, 2, 0, 0, content, 0, 0, 0, 0)
    return b"\x7fELF\1\1\1".ljust(16, b"\0") + header + segment * segments + section * sections


@pytest.mark.parametrize(
    ("shape", "regions", "words"),
    [
        ((3000, 3000, 1), 1, "pairs of a section and a segment"),
        ((3000, 1, 1), 3000, "pairs of a section and a region"),
        ((20000, 1, 500_000), 1, "bytes in sections"),
    ],
)
def test_small_files_that_ask_for_quadratic_work_are_refused(shape, regions, words):
    memory = "".join(f"R{n} : o = {n}, l = 1\n" for n in range(regions))
    write(".", {"fw.elf": crafted_elf(*shape), "link.ld": f"MEMORY {{ {memory} }}"})
    assert words in footprint("size", "fw.elf", "--linker-script", "link.ld", status=2).err


def test_long_lines_do_not_backtrack():
    """A quadratic regular expression would need hours for either map."""
    lld = "VMA LMA Size Align Out In Symbol\n0 0 4 1 .text\n0 0 4 1         " + ":(" * 400_000
    with pytest.raises(InputError, match="line 3"):
        parse_map(lld, "lld")
    gnu = "A 0x0 0x1" + " " * 800_000 + "?\n*default* 0x0 0xff\nOUTPUT(a)\n"
    assert parse_map(gnu, "ld").memories == ()
