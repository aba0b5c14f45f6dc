"""Which symbol and file each byte is given to, and which link maps are trusted."""

import re
import shutil
from pathlib import Path

import pytest

from footprint.binary.names import split_name
from tests.binary.oracles import ARM, link, measure, rows_named
from tests.support import footprint, need, sh, write

RISCV = ("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32")
PROJECT = {
    "main.c": """
        extern const char curve[]; char *net(void); char *disk(void); void use(const char *);
        void reset(void) { use(curve); use(net()); use(disk()); use("a string of the program"); }
        int small = 1;
        __attribute__((noinline)) void use(const char *text) { *(volatile int *)&small = *(volatile const char *)text; }
    """,
    "net/util.c": "static char scratch[76]; __attribute__((noinline)) char *net(void) { return scratch; }",
    "disk/util.c": "static char scratch[332]; __attribute__((noinline)) char *disk(void) { return scratch; }",
    "données/a curve.c": "const char curve[200] = {1, 2};",
}
SPLIT = ("-ffunction-sections", "-fdata-sections")


def assert_sources(found):
    """Check that the symbols of PROJECT are given to their source files."""
    assert rows_named(found, "scratch") == [("RAM", "disk/util.c", 332), ("RAM", "net/util.c", 76)]
    assert rows_named(found, "curve") == [("FLASH", "données/a curve.c", 200)]
    assert rows_named(found, "small") == [("FLASH", "main.c", 4), ("RAM", "main.c", 4)]
    assert rows_named(found, "reset")[0][1] == "main.c"


@pytest.mark.parametrize("with_map", [True, False])
@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        (ARM, ["-g"]),
        (ARM, ["-gdwarf-2", *SPLIT]),
        (ARM, ["-g", "-gz", "-mbig-endian"]),
        (ARM, ["-g", "-gz=zlib-gnu"]),
        (ARM, ["-g", "-flto", "-fno-ipa-cp", "-Wl,-u,curve,-u,small,-u,net,-u,disk"]),
        (RISCV, ["-g", *SPLIT]),
    ],
    ids=["plain", "dwarf2", "compressed-big-endian", "zdebug", "lto", "small-data"],
)
def test_files_come_from_dwarf(compiler, flags, with_map, tmp_path):
    elf = link(tmp_path, PROJECT, *flags, compiler=compiler)
    if not with_map:
        elf.with_suffix(".map").unlink()
    assert_sources(measure(elf, "--linker-script", "link.ld"))


def test_paths_are_relative_to_the_repository(tmp_path):
    sh("git", "init", "-q")
    found = measure(link(tmp_path / "boards" / "one", PROJECT, "-g"))
    assert rows_named(found, "curve") == [("FLASH", "boards/one/données/a curve.c", 200)]


def test_discarded_code_at_address_zero_claims_nothing(tmp_path):
    files = {
        "dead.c": "int dead(int *p) { return " + " + ".join(f"p[{n}] * {n + 3}" for n in range(40)) + "; }",
        "main.c": "volatile int port; void reset(void) { for (;;) port++; }",
    }
    script = "ENTRY(reset) MEMORY { ROM : ORIGIN = 0, LENGTH = 4K RAM : ORIGIN = 8K, LENGTH = 4K } SECTIONS { .text : { *(.text*) } > ROM .bss : { *(.bss*) } > RAM }"
    elf = link(tmp_path, files, "-g", *SPLIT, "-Wl,--gc-sections", script=script)
    elf.with_suffix(".map").unlink()
    assert {row["name"] for row in measure(elf)["file"]} == {"main.c"}


def test_without_dwarf_files_come_from_the_map_and_then_from_the_symbol_table(tmp_path):
    elf = link(tmp_path, PROJECT)
    found = measure(elf)
    assert rows_named(found, "scratch") == [("RAM", "disk/util.o", 332), ("RAM", "net/util.o", 76)]
    assert rows_named(found, "curve") == [("FLASH", "données/a curve.o", 200)]
    assert rows_named(found, "[strings]") == [("FLASH", "main.o", 24)]
    elf.with_suffix(".map").unlink()
    assert rows_named(measure(elf), "scratch") == [("ram", "util.c", 76), ("ram", "util.c", 332)]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_a_stripped_file_with_its_map_gives_the_same_symbols(linker, tmp_path):
    elf = link(tmp_path, PROJECT, *SPLIT)
    if linker == "lld":
        need("ld.lld-19")
        objects = [Path(name).with_suffix(".o") for name in PROJECT]
        Path("usage.txt").write_text(
            sh("ld.lld-19", "-T", "link.ld", *objects, "-Map=fw.map", "--print-memory-usage", "-o", elf)
        )
    whole = measure(elf, "--linker-script", "link.ld")
    sh("arm-none-eabi-strip", elf)
    assert measure(elf, "--linker-script", "link.ld")["symbol"] == whole["symbol"]


def test_aliases_count_once_under_the_strong_name(tmp_path):
    aliases = "".join(f'void irq{n}(void) __attribute__((weak, alias("unexpected")));\n' for n in range(9))
    found = measure(
        link(tmp_path, {"v.c": "void unexpected(void) { for (;;); } void reset(void) {}\n" + aliases})
    )
    assert {row["name"] for row in found["symbol"]} == {"unexpected", "reset"}


@pytest.mark.parametrize(
    ("linked", "name"),
    [
        ("_ZN5radio4sendEPKci.constprop.0.isra.0", "radio::send(char const*, int)"),
        ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"),
        ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
        ("helper.lto_priv.1", "helper"),
        ("x.3", "x"),
        ("i", "i"),
        ("_Znot_mangled", "_Znot_mangled"),
        ("_Z1f" + "P" * 9000 + "i", "_Z1f" + "P" * 9000 + "i"),
    ],
)
def test_names(linked, name):
    assert split_name(linked)[0] == name


def test_the_first_matching_component_wins(tmp_path):
    elf = link(tmp_path, PROJECT, "-g")
    write(
        ".",
        {
            "footprint.toml": '[components]\nnet = ["net/**"]\ntables = ["symbol:cur*"]\nutilities = ["util.c"]\n'
        },
    )
    rows = {(row["name"], row["region"]): row["size"] for row in measure(elf)["component"]}
    assert (
        rows.items()
        >= {
            ("net", "RAM"): 76,
            ("utilities", "RAM"): 332,
            ("tables", "FLASH"): 200,
            ("[other]", "RAM"): 4,
        }.items()
    )


def test_a_translated_map_with_windows_line_ends_reads_the_same(tmp_path):
    elf = link(tmp_path, PROJECT, *SPLIT)
    english = measure(elf)
    text = Path("fw.map").read_text()
    for old, new in {
        "Memory Configuration": "Configuration de la mémoire",
        "Linker script and memory map": "Скрипт компоновщика и карта памяти",
        "load address": "adresse de chargement",
        "Origin": "Origine",
    }.items():
        assert old in text
        text = text.replace(old, new)
    Path("fw.map").write_bytes(text.replace("\n", "\r\n").encode())
    assert measure(elf) == english
    assert measure("fw.map")["regions"] == english["regions"]


def test_a_map_that_drops_the_targets_leading_underscore_is_used(tmp_path):
    files = {
        "m.c": "char first[8] = {1}; char _first[16] = {1}; void reset(void) {}",
        "n.cc": "int twice(int n) { return 2 * n; }",
    }
    elf = link(tmp_path, files, "-fleading-underscore", "-fno-exceptions")
    whole = measure(elf)
    assert {"_first", "__first", "twice(int)"} <= {row["name"] for row in whole["symbol"]}
    # As ld writes it for RL78, RX or H8.
    link_map = elf.with_suffix(".map")
    text, count = re.subn(r"(?m)^( +0x\w+ +)_(\w+)$", r"\1\2", link_map.read_text())
    assert count >= 3
    link_map.write_text(text)
    assert measure(elf) == whole


@pytest.mark.parametrize(
    "other",
    [
        "char first[8] = {1}; char second[16] = {1}; char third[4] = {1};",
        "char first[16] = {1}; char second[8] = {1};",
        "char first[8] = {1}; char renamed[16] = {1};",
    ],
    ids=["larger", "same size, moved", "same size, renamed"],
)
def test_another_builds_map_is_noticed_and_not_used(other, tmp_path):
    elf = link(tmp_path / "a", {"m.c": "char first[8] = {1}; char second[16] = {1}; void reset(void) {}"})
    link(tmp_path / "b", {"m.c": other + " void reset(void) {}"})
    shutil.copy("b/fw.map", "a/fw.map")
    for options in ([], ["--map", "b/fw.map"]):
        result = footprint("size", elf, *options, "--format", "json")
        assert "does not belong" in result.err
        assert [region["name"] for region in result.json["binaries"][0]["regions"]] == ["flash", "ram"]


def test_a_host_program_and_its_map_agree():
    need("g++")
    write(
        ".",
        {
            "a.cc": "#include <iostream>\n#include <map>\nint main() { std::map<int, int> m{{1, 2}}; std::cout << m[1]; }"
        },
    )
    sh("g++", "-g", "a.cc", "-Wl,-Map=a.map", "-o", "a")
    assert footprint("size", "a", "--by", "file").err == ""
    found = measure("a")
    assert rows_named(found, "main")[0][1] == "a.cc"
    assert any(row["name"].startswith("std::map<int, int") for row in found["symbol"])


def test_top_shortens_only_what_people_read(tmp_path):
    elf = link(tmp_path, PROJECT)
    flash = (
        footprint("size", elf, "--by", "symbol", "--top", "2")
        .out.split("FLASH by symbol")[1]
        .split("RAM by")[0]
    )
    sizes = [int(size) for size in re.findall(r"^ *(\d+) ", flash, re.MULTILINE)]
    assert len(sizes) == 3
    assert sum(sizes) == measure(elf)["regions"]["FLASH"]["occupied"]
    assert len(footprint("size", elf, "--by", "symbol", "--top", "1", "--format", "csv").out.splitlines()) > 8
