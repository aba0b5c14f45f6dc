"""Source files from DWARF as GCC and clang write it: whole, split, packed, compressed and damaged."""

import shutil
import struct
from pathlib import Path

import pytest
import zstandard
from elftools.elf.elffile import ELFFile
from hypothesis import given, settings
from hypothesis import strategies as st

from footprint.binary.dwarf import codes
from footprint.binary.dwarf.entries import UnitList
from footprint.binary.dwarf.file_names import read_file_names
from footprint.binary.dwarf.sections import read_sections
from footprint.binary.elf import Elf
from footprint.binary.image import ReadOptions, open_program
from tests.binary.debug_data.programs import (
    CLANG,
    FILES,
    GCC,
    SECTIONS,
    SOURCES,
    build,
    replace_section,
    section,
    symbol_files,
)
from tests.oversized import with_debug_data
from tests.support import footprint, need, sh, write

COMPILERS = pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
VERSIONS = pytest.mark.parametrize("version", [4, 5])
FUNCTIONS = {each for each in FILES if each[0] in ("reset", "net", "middle", "last", "disk")}


@COMPILERS
@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_every_entry_equals_that_of_pyelftools(compiler, version):
    path = build(".", f"-gdwarf-{version}", *SECTIONS, compiler=compiler)
    assert symbol_files(path) == FILES
    units = UnitList(read_sections(Elf(path.read_bytes(), ""))).units
    with path.open("rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        for unit, other in zip(units, dwarf.iter_CUs(), strict=True):
            dies = [die for die in other.iter_DIEs() if not die.is_null()]
            names = [
                die.attributes["DW_AT_name"].value if "DW_AT_name" in die.attributes else b"" for die in dies
            ]
            assert [entry.text(codes.DW_AT_name).encode() for entry in unit.walk(lambda _: True)] == names
            variables = unit.walk(lambda abbreviation: abbreviation.tag == codes.DW_TAG_variable)
            assert len(list(variables)) == sum(die.tag == "DW_TAG_variable" for die in dies)
            listed = [each.name.decode() for each in dwarf.line_program_for_CU(other)["file_entry"]]
            assert [Path(name).name for name in read_file_names(unit).values()] == [
                Path(n).name for n in listed
            ]


@COMPILERS
@VERSIONS
def test_split_dwarf_is_found_in_place_after_a_move_and_in_a_package(compiler, version):
    build("first", f"-gdwarf-{version}", "-gsplit-dwarf", *SECTIONS, compiler=compiler)
    shutil.copy("first/fw.elf", "copy.elf")
    assert symbol_files("copy.elf") == FILES
    Path("first").rename("moved")
    assert symbol_files("moved/fw.elf") == FILES

    parts = list(Path("moved").rglob("*.dwo"))
    # Nothing packs this DWARF 5 of GCC's: dwp knows only version 4, and llvm-dwp never ends on it.
    packers = {4: ["dwp", "llvm-dwp-19"], 5: ["llvm-dwp-19"] if compiler == CLANG else []}
    for packer in packers[version]:
        need(packer)
        sh(packer, "-o", "copy.elf.dwp", *parts)
        assert symbol_files("copy.elf") == FILES


@COMPILERS
@VERSIONS
def test_without_its_dwo_files_code_keeps_its_source(compiler, version):
    path = build(".", f"-gdwarf-{version}", "-gsplit-dwarf", compiler=compiler)
    for part in Path("obj").rglob("*.dwo"):
        part.unlink()
    found = symbol_files(path, warning="lack their split debug data (obj/src/main.dwo was not found)")
    assert found >= FUNCTIONS
    assert {each for each in found if each[1] not in (None, "util.c")} <= FILES


@COMPILERS
def test_a_dwo_file_of_another_build_is_not_used(compiler):
    path = build(".", "-g", "-gsplit-dwarf", compiler=compiler)
    shutil.copy("obj/src/main.dwo", "obj/src/tables.dwo")
    assert ("curve", None) in symbol_files(path, warning="tables.dwo is of another build")
    write(".", {"obj/src/tables.dwo": "text", "fw.dwp": "text"})
    assert ("curve", None) in symbol_files(path, warning="tables.dwo: is not an ELF file")


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        ("gcc", ["-gdwarf-5", "-gdwarf64"]),
        ("gcc", ["-gdwarf-4", "-gsplit-dwarf", "-fdebug-types-section"]),
        ("gcc", ["-gdwarf-5", "-gsplit-dwarf", "-fdebug-types-section", "-gz"]),
        ("clang-19", ["-gdwarf-5", "-gsplit-dwarf", "-gdwarf64"]),
        ("clang-19", ["-gdwarf-5", "-gsplit-dwarf=single"]),
    ],
)
def test_rarer_forms_and_thread_local_variables(compiler, flags):
    need(compiler)
    sources = {
        "a/main.c": "extern __thread int mine; int main(void) { return mine; }",
        "b/data.c": "struct pair { int x, y; } both = {1, 2}; __thread int mine = 5;",
    }
    write(".", sources)
    for name in sources:
        sh(compiler, "-g", *flags, "-c", name, "-o", f"{name}.o")
        assert {file for _, file in symbol_files(f"{name}.o")} == {name}
    sh(compiler, "a/main.c.o", "b/data.c.o", "-o", "program")
    assert symbol_files("program") >= {("main", "a/main.c"), ("both", "b/data.c"), ("mine", "b/data.c")}


@pytest.mark.parametrize(
    "compiler", [GCC, CLANG, ("riscv64-unknown-elf-gcc",), ("avr-gcc",), ("xtensa-lx106-elf-gcc",)]
)
def test_an_object_file_names_its_source(compiler):
    need(compiler[0])
    write(".", SOURCES)
    sh(*compiler, "-gdwarf-4", "-c", "src/net/util.c")
    assert {file for _, file in symbol_files("util.o")} == {"src/net/util.c"}


def test_variables_that_clang_merges_into_one_block():
    sources = {
        "src/main.c": "int step(int); void reset(void) { step(1); }",
        "src/count.c": "int first = 1, second = 2; int step(int x) { first += x; return second += first; }",
    }
    path = build(".", "-g", "-mglobal-merge", "-O3", compiler=CLANG, sources=sources)
    assert symbol_files(path) >= {("first", "src/count.c"), ("second", "src/count.c")}


def test_strings_that_dwz_moved_to_a_shared_file():
    need("dwz")
    shutil.copy(build(".", "-g"), "twin.elf")
    sh("dwz", "-m", "common.debug", "fw.elf", "twin.elf")
    assert symbol_files("fw.elf") == FILES
    Path("common.debug").unlink()
    assert ("curve", None) in symbol_files("fw.elf", warning=".gnu_debugaltlink, which was not found")


@pytest.mark.parametrize("linker", ["ld.lld-19", "arm-none-eabi-ld"])
def test_zstd_sections(linker):
    path = build(".", "-g", linker=(linker, "--compress-debug-sections=zstd"))
    assert section(path, ".debug_info").startswith(struct.pack("<I", 2))
    assert symbol_files(path) == FILES


def test_zstd_sections_of_several_frames_and_of_the_wrong_size():
    def read(declared, method=2):
        content = struct.pack("<IIQQ", method, 0, declared, 1) + zstandard.compress(bytes(300)) * 2
        return footprint(*with_debug_data(content), "--by", "file", status=None)

    assert (read(600).status, read(600).err) == (0, "")
    assert "does not decompress to the size" in read(601).err
    assert "unknown method 9" in read(600, method=9).err
    assert (read(599).status, "more than the 599 bytes" in read(599).err) == (2, True)


def test_a_damaged_unit_costs_only_its_own_files():
    path = build(".", "-gdwarf-4")
    content = bytearray(section(path, ".debug_info"))
    content[11] = 0x7F  # the abbreviation of main.c's first entry
    replace_section(path, ".debug_info", content)
    found = symbol_files(path, warning="some of its debug data cannot be read (unknown abbreviation 127)")
    assert found - FILES == {("reset", None), ("sink", None)}


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """Programs, each with the file to damage: the program itself, or its package."""
    folder = tmp_path_factory.mktemp("intact")
    need("llvm-dwp-19")
    packed = build(folder / "packed", "-gdwarf-5", "-gsplit-dwarf", *SECTIONS, compiler=CLANG)
    sh("llvm-dwp-19", "-o", f"{packed}.dwp", *packed.parent.rglob("*.dwo"))
    whole = [build(folder / f"{version}", f"-gdwarf-{version}", *SECTIONS) for version in (3, 5)]
    return [(path, path) for path in (*whole, packed)] + [(packed, Path(f"{packed}.dwp"))]


@settings(max_examples=300)
@given(data=st.data())
def test_damaged_debug_data_changes_no_size(intact, data):
    program, victim = data.draw(st.sampled_from(intact))
    original = victim.read_bytes()
    sections = [each for each in Elf(original, "").sections if each.name.startswith(".debug") and each.size]
    damaged = bytearray(original)
    for each in data.draw(st.lists(st.sampled_from(sections), min_size=1, max_size=4)):
        damaged[each.offset + data.draw(st.integers(0, each.size - 1))] = data.draw(st.integers(0, 255))
    victim.write_bytes(damaged)
    try:
        image = open_program(program, ReadOptions())
        assert sum(row.size for row in image.rows) == sum(region.occupied for region in image.regions)
    finally:
        victim.write_bytes(original)
