"""`--by source`, and the address and line of a symbol, against addr2line and nm."""

import re
from collections import Counter
from pathlib import Path

import pytest

from footprint.binary.elf import Elf
from tests.binary.debug_data.programs import CLANG
from tests.binary.grouping.support import SECTIONS, grouped, nm_symbols, rows_in
from tests.binary.oracles import ARM, SCRIPT, link
from tests.support import footprint, need, sh, write

RISCV = ("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32")
SOURCES = {
    "include/maths.h": """extern int gain;
        int filter(int x);
        static volatile int history[24];
        static inline __attribute__((always_inline)) int mix(int x) {
            for (int i = 0; i < x; i++) history[i & 15] += x * i;
            return history[3];
        }
    """,
    "src/main.c": """#include "../include/maths.h"
        int gain = 3;
        int reset(int x)
        {
            static int calls;
            return filter(x) + mix(x + gain++) + calls++;
        }
        int dropped(int x) { return mix(x) * mix(x + 1) * mix(x + 2) * mix(x + 3); }
    """,
    "src/filter.c": """#include "../include/maths.h"
        int dropped_too(int x) { return filter(x) + mix(x) * mix(x + 5) * mix(x + 6) * mix(x + 7); }
        __attribute__((noinline, used)) int filter(int x) { return mix(x * 5) / gain; }
    """,
}
PLACES = {
    "reset": ("src/main.c", 3),
    "filter": ("src/filter.c", 3),
    "gain": ("src/main.c", 2),
    "calls": ("src/main.c", 5),
    "history": ("include/maths.h", 3),
}


def code_by_file(path, folder, tool):
    """Ask addr2line about each byte of each function."""
    functions = [(start & ~1, size) for start, size, kind, _ in nm_symbols(path) if kind in "tT"]
    addresses = [hex(start + offset) for start, size in functions for offset in range(size)]
    files = [line.rpartition(":")[0] for line in sh(tool, "-e", path, *addresses).splitlines()]
    return Counter(str((folder / file).resolve().relative_to(folder.resolve())) for file in files)


def code_by_source(path):
    """The rows by source, less the start value of `gain`."""
    sizes = Counter(
        {row["name"]: row["size"] for row in rows_in("FLASH", path, "source").values() if row["file"]}
    )
    return sizes - Counter({"src/main.c": 4})


def places(path):
    return {
        row["name"]: (row["source"], row["line"]) for row in grouped(path, "symbol")["rows"] if row["line"]
    }


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        *[(ARM, [f"-gdwarf-{version}"]) for version in (2, 3, 4, 5)],
        (ARM, ["-g", "-flto"]),
        (ARM, ["-g", "-gsplit-dwarf"]),
        (ARM, ["-g", "-gz", "-mbig-endian"]),
        (RISCV, ["-g"]),
    ],
    ids=["2", "3", "4", "5", "lto", "split", "compressed-big-endian", "riscv"],
)
def test_inlined_code_and_variables_count_for_their_header(tmp_path, compiler, flags):
    path = link(tmp_path, SOURCES, *flags, *SECTIONS, compiler=compiler)
    oracle = path
    if "-gsplit-dwarf" in flags:  # addr2line does not read it
        oracle = link(tmp_path / "whole", SOURCES, "-g", *SECTIONS)
    expected = code_by_file(oracle, oracle.parent, compiler[0].replace("gcc", "addr2line"))
    assert expected["include/maths.h"] > 30
    assert code_by_source(path) == expected
    assert rows_in("RAM", path, "source")["include/maths.h"]["size"] == 2 * 24 * 4
    assert places(path) == PLACES


@pytest.mark.parametrize("suffix", ["c", "cc"])
def test_a_declaration_in_a_system_header_is_not_taken_for_the_definition(tmp_path, suffix):
    """SDKs are often included with -isystem, and GCC's debug data then has the header's line for a C definition."""
    header = "extern int level[9];\nint raise_level(void);\n"
    source = "#include <sdk.h>\nint level[9];\n\nint raise_level(void) { return level[2]++; }\n"
    path = link(
        tmp_path, {"sdk/sdk.h": header, f"m.{suffix}": source}, "-g", "-isystem", "sdk", "-fno-exceptions"
    )
    assert {row["file"] for row in grouped(path, "source")["rows"]} - {None} == {f"m.{suffix}"}
    found = {name.partition("(")[0]: place for name, place in places(path).items()}
    assert found["raise_level"] == (f"m.{suffix}", 4)
    assert found.get("level") in (None, (f"m.{suffix}", 2))


def test_clangs_line_tables(tmp_path):
    need(CLANG[0], ARM[0])
    write(".", {**SOURCES, "link.ld": SCRIPT})
    sh(*CLANG, "-Os", "-g", "-fno-unwind-tables", *SECTIONS[:2], "-c", "src/main.c", "src/filter.c")
    sh(
        *ARM,
        "-nostdlib",
        "-T",
        "link.ld",
        SECTIONS[2],
        "main.o",
        "filter.o",
        "-o",
        "fw.elf",
        "-Wl,-Map=fw.map",
    )
    header = "include/maths.h"
    assert (
        code_by_source("fw.elf")[header]
        == code_by_file("fw.elf", tmp_path, "arm-none-eabi-addr2line")[header]
        > 30
    )
    assert places("fw.elf").items() >= {name: PLACES[name] for name in ("reset", "filter", "gain")}.items()


def test_discarded_code_at_address_zero_is_not_taken_for_the_code_that_is_there(tmp_path):
    """addr2line is misled there, so the oracle is the same program at another address."""
    elsewhere = link(tmp_path / "elsewhere", SOURCES, "-g", *SECTIONS)
    at_zero = link(tmp_path / "zero", SOURCES, "-g", *SECTIONS, script=SCRIPT.replace("0x08000000", "0"))
    assert rows_in("FLASH", at_zero, "symbol")["reset"]["address"] == 0
    assert code_by_source(at_zero) == code_by_source(elsewhere)
    assert places(at_zero) == PLACES


@pytest.mark.parametrize(
    "compiler", [ARM, RISCV, ("cc", "-fno-asynchronous-unwind-tables")], ids=["arm", "riscv", "host"]
)
def test_an_object_file_has_lines_but_no_addresses(tmp_path, compiler):
    need(compiler[0])
    write(".", SOURCES)
    sh(*compiler, "-Os", "-g", *SECTIONS[:2], "-c", "src/filter.c")
    expected = Counter()
    for _, size, kind, name in nm_symbols("filter.o"):
        if kind == "T":
            tool = compiler[0].replace("gcc", "addr2line") if compiler[0] != "cc" else "addr2line"
            lines = sh(tool, "-e", "filter.o", "-j", f".text.{name}", *map(hex, range(size))).splitlines()
            expected.update(Path(line.rpartition(":")[0]).name for line in lines)
    rows = rows_in("flash", "filter.o", "source")
    assert {Path(name).name: row["size"] for name, row in rows.items()} == expected
    symbol = rows_in("flash", "filter.o", "symbol")["filter"]
    assert (symbol["address"], symbol["line"]) == (None, 3)


def test_addresses_are_those_of_nm_and_assembly_has_lines(tmp_path):
    assembly = (
        ".syntax unified\n.thumb\n.global spin\n.type spin, %function\nspin:\n  b spin\n.size spin, 2\n"
    )
    path = link(tmp_path, {**SOURCES, "src/spin.S": assembly}, "-g")
    rows = [row for row in grouped(path, "symbol")["rows"] if not row["name"].startswith("[")]
    expected = {(re.sub(r"\.\d+$", "", name), address & ~1) for address, _, _, name in nm_symbols(path)}
    assert {(row["name"], row["address"]) for row in rows} == expected
    assert places(path)["spin"] == ("src/spin.S", 6)
    table = footprint("size", path, "--by", "symbol").out
    assert re.search(r"0x0800[0-9a-f]{4}  reset +src/main.c:3\n", table)
    assert "include/maths.h:3 in src/filter.c" in table


def test_code_without_line_tables_beside_code_with_them_gets_a_note(tmp_path):
    assert grouped(link(tmp_path, SOURCES, "-g"), "source")["notes"] == []
    sh(*ARM, "-Os", "-c", "src/main.c", "-o", "src/main.o")
    sh(*ARM, "-nostdlib", "-T", "link.ld", "src/main.o", "src/filter.o", "-o", "fw.elf", "-Wl,-Map=fw.map")
    (note,) = grouped("fw.elf", "source")["notes"]
    assert "has no line table" in note and "Compile with -g" in note


def test_a_damaged_line_table_is_a_warning_and_the_rows_still_add_up(tmp_path):
    path = link(tmp_path, SOURCES, "-g")
    content = path.read_bytes()
    table = Elf(content, "fw.elf").section(".debug_line")
    warnings = set()
    for offset in range(0, table.size, 23):
        place = table.offset + offset
        path.write_bytes(content[:place] + b"\xff\x00\xff" + content[place + 3 :])
        grouped(path, "source")
        warnings.add(footprint("size", path, "--by", "source").err)
    assert any("some lines are not known" in warning for warning in warnings)
