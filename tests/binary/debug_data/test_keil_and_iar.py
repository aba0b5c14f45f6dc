"""The quirks of armlink's and IAR's debug data and symbol tables, copied into programs that GNU tools link."""

import struct

import pytest

from footprint.binary.elf import SHN_ABS, STT_FILE, STT_FUNC, STT_NOTYPE, STT_SECTION
from tests.binary.debug_data.programs import (
    CLANG,
    FILES,
    GCC,
    SECTIONS,
    address_of,
    build,
    replace_section,
    section,
    symbol_files,
    with_symbol_table,
)
from tests.support import footprint, sh


@pytest.mark.parametrize("unpadded", [[0, 1, 2], [1]], ids=["all", "some"])
def test_address_ranges_with_no_padding_after_their_header(unpadded):
    path = build(".", "-gdwarf-4", *SECTIONS)
    rest, sets = section(path, ".debug_aranges"), []
    while rest:
        length = int.from_bytes(rest[:4], "little")
        sets.append(rest[: 4 + length])
        rest = rest[4 + length :]
    for number in unpadded:
        sets[number] = struct.pack("<I", len(sets[number]) - 8) + sets[number][4:12] + sets[number][16:]
    replace_section(path, ".debug_aranges", b"".join(sets))
    assert symbol_files(path) == FILES


@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
def test_a_dropped_function_that_leaves_zeros_in_a_list_of_ranges(compiler):
    path = build(".", "-gdwarf-4", *SECTIONS, compiler=compiler, linker=("arm-none-eabi-ld", "--gc-sections"))
    pairs = list(struct.iter_unpack("<II", section(path, ".debug_ranges")))
    dropped = pairs.index((1, 1))  # as GNU ld marks `middle`
    assert pairs[dropped + 1][0] == address_of(path, "last")
    pairs[dropped] = (0, 0)
    replace_section(path, ".debug_ranges", b"".join(struct.pack("<II", *pair) for pair in pairs))
    sh("arm-none-eabi-objcopy", "-R", ".debug_aranges", path)
    assert symbol_files(path) == FILES - {("middle", "src/net/util.c")}


def test_section_symbols_name_the_files_of_code_with_no_debug_data():
    path = build(".", sources={"all.s": ".text\n.global reset\nreset: .fill 256, 1, 1\n"})
    start, text = address_of(path, "reset"), 1

    def file(name):
        return name, 0, 0, STT_FILE, False, SHN_ABS

    def input_section(offset, size=0):
        return ".text", start + offset, size, STT_SECTION, False, text

    symbols = [
        *(file("Start\\\\vectors.s"), input_section(0, 40)),
        *(file("empty.s"), input_section(40)),
        *(file("../clib/memcpy.c"), input_section(40)),
        *(file("strings.c"), input_section(140)),
        *(file("../clib/memcpy.c"), input_section(170, 30)),
        *(file("last.c"), input_section(210)),
        ("memcpy", start + 41, 60, STT_FUNC, True, text),
        ("Region$$Table$$Base", start + 240, 0, STT_NOTYPE, True, text),
    ]
    with_symbol_table(path, symbols)
    [binary] = footprint("size", path, "--by", "file", "--format", "json").json["binaries"]
    assert {row["name"]: row["size"] for row in binary["rows"]} == {
        "Start/vectors.s": 40,
        "../clib/memcpy.c": 100 + 30,
        "strings.c": 30,
        "[section .text]": 10,  # after a section whose size is known
        "last.c": 30,
        "[no file]": 16,  # the linker's own table
    }


def test_a_patched_function_and_the_literals_of_arm_compiler_6_have_their_files():
    path = build(".", sources={"all.s": ".text\n.global reset\nreset: .fill 128, 1, 1\n"})
    start, text = address_of(path, "reset"), 1
    symbols = [
        ("main.c", 0, 0, STT_FILE, False, SHN_ABS),
        ("$t", start, 0, STT_NOTYPE, False, text),
        ("$Super$$main", start + 1, 100, STT_FUNC, False, text),
        ("__arm_cp.0_0", start + 100, 4, STT_NOTYPE, False, text),
        ("__arm_cp.0_1", start + 104, 4, STT_NOTYPE, False, text),
        ("system.c", 0, 0, STT_FILE, False, SHN_ABS),
        ("$Sub$$main", start + 109, 16, STT_FUNC, False, text),
        ("__arm_cp.0_0", start + 124, 4, STT_NOTYPE, False, text),
    ]
    with_symbol_table(path, symbols)
    [binary] = footprint("size", path, "--by", "symbol", "--format", "json").json["binaries"]
    assert {(row["name"], row["file"]): row["size"] for row in binary["rows"]} == {
        ("$Super$$main", "main.c"): 100,
        ("[constants]", "main.c"): 8,
        ("$Sub$$main", "system.c"): 16,
        ("[constants]", "system.c"): 4,
    }
