"""Corners of binutils and lld that ordinary builds seldom reach, each against the tool itself."""

import re
import struct
from pathlib import Path

import pytest

from footprint.binary.elf import SHF_ALLOC, Elf
from footprint.binary.linker_script.reader import read_script
from footprint.binary.linkmap.reader import read_map
from tests.binary.oracles import ARM, gnu_size, measure, rows_named
from tests.binary.test_elf import SOURCE, totals
from tests.binary.test_usage import GNU, LLD, MEMORY, PARTS, run_linker, sections, used
from tests.support import footprint, need, sh, write


@pytest.mark.parametrize("flags", [["-c"], ["-no-pie", "-Wl,-q"], ["-shared", "-fPIC"]], ids=str)
def test_allocated_tables_count_only_where_bfd_makes_them_sections(flags):
    need("cc", "size")
    write(".", {"a.c": SOURCE})
    sh("cc", *flags, "a.c", "-o", "plain")
    content = Path("plain").read_bytes()
    (table,) = struct.unpack_from("<Q", content, 0x28)
    names = []
    for section in Elf(content, "plain").sections:
        if section.name in (".symtab", ".strtab", ".shstrtab", ".rela.text", ".comment"):
            changed = bytearray(content)
            changed[table + 64 * section.number + 8] |= SHF_ALLOC
            names.append("with" + section.name)
            write(".", {names[-1]: bytes(changed)})
    assert len(names) > 3
    assert totals(*names) == [line for name in names for line in gnu_size(name)]


def test_common_symbols_and_compressed_sections_count_as_size_counts_them():
    need("cc", "size")
    write(".", {"a.c": SOURCE})
    sh("cc", "-c", "-g", "-gz", "-fcommon", "a.c")
    assert measure("a.o")["bss"] == 0


@pytest.mark.parametrize("kind", ["gnu", "bsd", "darwin"])
@pytest.mark.parametrize("threshold", ["1", "4294967296"], ids=["64-bit index", "32-bit index"])
def test_archive_formats(kind, threshold):
    need("cc", "size", "llvm-ar")
    write(".", {"a.c": SOURCE, "a name longer than sixteen.c": "char odd[7] = {1};"})
    sh("cc", "-c", "a.c", "a name longer than sixteen.c")
    members = ["a.o", "a name longer than sixteen.o"]
    sh("llvm-ar", f"--format={kind}", "rcs", "lib.a", *members, env={"SYM64_THRESHOLD": threshold})
    assert totals("lib.a") == [line for member in members for line in gnu_size(member)]
    assert footprint("size", "lib.a").err == ""


@pytest.mark.parametrize(
    ("old", "new"), [(b"sub/a.o", b"sub\\a.o"), (b"a.o/\n", b"a.o\0\0")], ids=["backslash", "NUL"]
)
def test_a_thin_archive_from_windows(old, new):
    need("cc", "ar", "size")
    write(".", {"sub/a.c": SOURCE})
    sh("cc", "-c", "sub/a.c", "-o", "sub/a.o")
    sh("ar", "rcT", "lib.a", "sub/a.o")
    write(".", {"lib.a": Path("lib.a").read_bytes().replace(old, new)})
    assert totals("lib.a") == gnu_size("lib.a")


def test_one_segment_may_pack_sections_that_run_far_apart():
    script = sections(".w : { *(.w) } > RAM AT> FLASH :all", MEMORY + "PHDRS { all PT_LOAD; }")
    expected = run_linker(GNU, PARTS, script.replace("> CODE", "> CODE :all"))
    assert expected["FLASH"] == 45
    assert used() == used(None) == expected


def test_a_region_declared_below_the_sections_is_in_the_table():
    script = sections(".w : { *(.w) } > RAM") + "\nMEMORY { LATE : ORIGIN = 0x4000000, LENGTH = 1K }"
    assert run_linker(GNU, PARTS, script)
    assert read_map(Path("fw.map")).memories == read_script(Path("link.ld"), {}).memories
    assert list(used(None)) == ["FLASH", "RAM", "FAST", "LATE"]


@pytest.mark.parametrize("linker", [GNU, LLD])
def test_the_map_of_a_partial_link(linker):
    need(ARM[0], linker)
    write(".", {"a.c": SOURCE, "b.c": "int other = 5; int twice(int x) { return x * other; }"})
    sh(*ARM, "-Os", "-c", "a.c", "b.c")
    sh(linker, "-r", "a.o", "b.o", "-Map=both.map", "-o", "both.o")
    assert footprint("size", "both.o", "--map", "both.map").err == ""
    found = measure("both.o", "--map", "both.map")
    assert {file for _, file, _ in rows_named(found, "other") + rows_named(found, "twice")} == {"b.o"}
    assert {file for _, file, _ in rows_named(found, "scratch")} == {"a.o"}
    assert "does not belong" in footprint("size", "a.o", "--map", "both.map").err
    assert "partial link" in footprint("size", "both.map", status=2).err


BOTH = [
    ("", "0100"),
    ("", "010K"),
    ("", "(-7 / 2) & 0xfffff"),
    ("", "(-7 % 4) & 0xffff"),
    ("", "1 << 68"),
    ("", "1F0h"),
    ("size = 4K; size += 1K;", "size"),
    ("size = 4K; size = size * 2;", "size"),
    ("size = 4K; given += size;", "given"),
    ("size = 4K; SCRIPT size = 9K;", "size"),
    ("size = DEFINED(later) ? 1K : 2K; later = 1;", "size"),
    ("size = DEFINED(size) ? size : 2K;", "size"),
    ("given = DEFINED(given) ? given : 2K;", "given"),
    ("PROVIDE(given = 1K); PROVIDE(size = 2K);", "given + size"),
    ("", "DEFINED(a) ? 1K : 2K"),
    ("SEARCH_DIR(lib) INCLUDE\n  sizes-1.ld\n", "included"),
]


@pytest.mark.parametrize(
    ("linker", "symbols", "length"),
    [(linker, *case) for linker in (GNU, LLD) for case in BOTH] + [(GNU, "", "A0h + 10x + 11b + 17o")],
)
def test_a_length_equals_the_linkers(linker, symbols, length):
    write(".", {"lib/sizes-1.ld": "included = 3K;"})
    memory = MEMORY.replace("LENGTH = 8K", f"LENGTH = {length}")
    above, _, below = symbols.partition("SCRIPT")
    script = above + sections(".a : { *(.a) } > FLASH", memory) + below
    need("arm-none-eabi-as", linker)
    write(".", {"a.s": PARTS, "link.ld": script})
    sh("arm-none-eabi-as", "a.s", "-o", "a.o")
    table = sh(linker, "--defsym=given=7K", "-T", "link.ld", "a.o", "--print-memory-usage", "-o", "fw.elf")
    number, unit = re.search(r"FAST: +0 GB +(\d+) (\w+)", table).groups()
    regions = measure("fw.elf", "--linker-script", "link.ld")["regions"]
    assert regions["FAST"]["length"] == int(number) << {"B": 0, "KB": 10, "MB": 20}[unit]


def test_a_symbol_that_the_binary_lacks_is_worked_out():
    write(".", {"link.ld": "a = DEFINED(b) ? 1 : 2; b = 4K; b += a; MEMORY { R-1 : o = a, l = b }\n"
                'REGION_ALIAS("S", R-1) MEMORY { T : o = ORIGIN(R-1), l = LENGTH(S) }'})  # fmt: skip
    assert {(memory.origin, memory.length) for memory in read_script(Path("link.ld"), {}).memories} == {
        (2, 4098)
    }


def test_a_memory_block_with_a_missing_part_is_refused():
    run_linker(GNU, PARTS, sections(""))
    Path("fw.map").unlink()
    write(".", {"link.ld": MEMORY.replace("{", "{ INCLUDE banks.ld")})
    assert "includes banks.ld" in footprint("size", "fw.elf", "--linker-script", "link.ld", status=2).err


@pytest.mark.parametrize("linker", [GNU, LLD])
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: text.index("a.o", text.index(".w"))], "cut short"),
        (lambda text: re.sub(r"a\.o", "a\n.o", text), "wrapped"),
        (lambda text: text + text, "several links|wrapped"),
    ],
    ids=["cut", "wrapped", "twice"],
)
def test_a_damaged_map_names_its_cause(linker, damage, words):
    run_linker(linker, PARTS, sections(".w : { *(.w) } > RAM"))
    write(".", {"bad.map": damage(Path("fw.map").read_text())})
    assert re.search(f"bad.map.*({words})", footprint("size", "fw.elf", "--map", "bad.map", status=2).err)


@pytest.mark.parametrize("linker", [GNU, LLD])
def test_tabs_and_what_else_the_linker_prints_change_nothing(linker):
    need("unexpand")
    run_linker(linker, PARTS, sections(".w : { *(.w) } > RAM"))
    clean = read_map(Path("fw.map"))
    write(".", {"tabs.map": sh("unexpand", "-a", "fw.map")})
    assert read_map(Path("tabs.map")) == clean
    write(".", {"mac.map": Path("fw.map").read_text().replace("\n", "\r")})
    assert read_map(Path("mac.map")) == clean
    for extra in ("--print-memory-usage", "--cref"):
        write(".", {"printed.map": sh(linker, "-T", "link.ld", "a.o", "-M", extra, "-o", "fw.elf")})
        assert read_map(Path("printed.map")) == clean
