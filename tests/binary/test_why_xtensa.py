"""`footprint why` on Xtensa. The chains of features.c are in test_why.py, with those of the other processors."""

import random
import re

import pytest

from footprint.binary.elf import STT_FUNC
from footprint.binary.image import ReadOptions, open_program
from footprint.binary.references.graph import can_build_graph
from footprint.binary.references.machines.operation import Flow
from footprint.binary.references.machines.xtensa.instructions import decode
from footprint.binary.references.machines.xtensa.walk import walk
from tests.binary.oracles import gnu_size
from tests.binary.why_archive_oracle import read_archives
from tests.binary.why_builds import EMIT_RELOCS, GC_SECTIONS, SOURCES, XTENSA, build_for
from tests.binary.why_oracle import score
from tests.binary.why_support import NOIPA, chain, firmware, referrers, retained_names, why, without_map
from tests.support import footprint, need, sh, write

MODELS = ["xtensa", "xtensa-unrelaxed", "xtensa-text-literals"]
OBJDUMP = "xtensa-lx106-elf-objdump"
# Nothing is first in its section, so an addend that counts from the input section leads astray.
STATICS = """
    volatile int input;
    static const char first[64] = {1}, font[4000] = {2};
    NOIPA static int small(int x) { return first[x]; }
    NOIPA static int glyph(int x) { return font[x]; }
    NOIPA int draw(int x) { return glyph(x) + 1; }
    int main() { return small(input) + DRAW(input); }
"""


@pytest.mark.parametrize("flags", [(), (EMIT_RELOCS,)], ids=["plain", "relocations"])
@pytest.mark.parametrize("machine", MODELS)
def test_dropping_a_function_frees_what_the_linker_drops(machine, flags):
    path = firmware(machine, STATICS, "-DDRAW=draw", *flags, folder="with")
    smaller = firmware(machine, STATICS, "-DDRAW=small", *flags, folder="without")
    dropped = gnu_size(path)[0][3] - gnu_size(smaller)[0][3]
    for file in (path, without_map(path)):
        assert chain(file, "font") == ["reset", "main", "draw", "glyph", "font"]
        assert [link["by"] for link in why(file, "font")["chain"]] == [
            None,
            "call",
            "call",
            "call",
            "address",
        ]
        assert retained_names(file, "draw") == {"draw", "glyph", "font"}
        assert 4000 < why(file, "draw")["retained"] <= dropped < why(file, "draw")["retained"] + 16


@pytest.mark.parametrize("flags", [(), (EMIT_RELOCS,)], ids=["plain", "relocations"])
def test_a_shared_literal_keeps_its_target_but_not_the_function_that_brought_it(flags):
    source = """
        int table[100];
        NOIPA int one(int x) { return table[x]; }
        NOIPA int other(int x) { return table[x] + 1; }
        int main() { return one(1) + other(2); }
    """
    path = firmware("xtensa", source, *flags)
    literals = re.findall(r"l32r\s+a\d+, (\w+) .*<table>", sh(OBJDUMP, "-d", path))
    assert len(literals) == 2 and len(set(literals)) == 1
    assert referrers(path, "table") == {"one", "other"}
    for name in ("one", "other"):
        assert (referrers(path, name), retained_names(path, name)) == ({"main"}, {name})


def test_a_call_from_flash_to_ram_stays_long():
    source = """
        NOIPA __attribute__((section(".iram1"))) int in_ram(int x) { return x + 1; }
        int main() { return in_ram(1) + 1; }
    """
    path = firmware("xtensa", source, "-Wl,--section-start=.iram1=0x40100000", "-mtext-section-literals")
    assert "callx0" in sh(OBJDUMP, "--disassemble=main", path)
    assert [(link["name"], link["by"]) for link in why(path, "in_ram")["chain"]][-1] == ("in_ram", "call")


# Debian's assembler is for a core without register windows, so those instructions are spelled out.
WINDOWED = r"""
    .macro function name
    .align 4; .global \name; .type \name,@function
    \name: .byte 0x36, 0x41, 0x00  # entry a1, 32
    .endm
    .macro return name
    .byte 0x1d, 0xf0  # retw.n
    .size \name, . - \name
    .endm
    .macro calln n, offset
    .byte 5 | \n << 4 | (\offset & 3) << 6, (\offset >> 2) & 255, (\offset >> 10) & 255
    .endm
    .begin no-transform
    .text
    .align 4
    .Lfar: .word far
    .Lstale: .word only_address
    function by_4; return by_4
    function by_8; return by_8
    function by_12; return by_12
    function far; return far
    function only_address; return only_address
    function after_return; return after_return
    function main
    calln 1, -13
    calln 2, -12
    calln 3, -11
    l32r a7, .Lfar
    l32r a8, .Lstale
    .byte 0xe0, 0x02, 0x00  # callx8 a2, which overwrites a8 but not a7
    .byte 0xe0, 0x08, 0x00
    .byte 0xe0, 0x07, 0x00
    return main
    function unused; return unused
    .end no-transform
"""


def test_windowed_calls():
    write(".", {"windowed.s": WINDOWED})
    path = build_for(".", "xtensa", "windowed.s")
    reached_by = {
        name: why(path, name)["chain"][-1]["by"] for name in ("by_4", "by_8", "by_12", "far", "only_address")
    }
    assert reached_by == dict.fromkeys(("by_4", "by_8", "by_12", "far"), "call") | {"only_address": "address"}
    assert chain(path, "after_return") == chain(path, "unused") == []


def test_vectors_in_ram_are_roots_and_markers_around_the_code_are_no_table():
    source = """
        NOIPA void on_level_2(void) {}
        __attribute__((section(".Level2.text"))) void level_2(void) { on_level_2(); }
        NOIPA int helper(void) { return 1; }
        int orphan(void) { return helper() + 1; }
        int main() { return helper() + 2; }
    """
    script = """SECTIONS {
        .iram0.vectors 0x40080000 : { *(.Level2.literal) KEEP(*(.Level2.text)) }
        .flash.text 0x400d0000 : {
            _instruction_reserved_start = .; *(.literal .text .literal.* .text.*) _instruction_reserved_end = .;
        }
    }"""
    write(".", {"main.c": NOIPA + source, "esp.ld": script})
    need(XTENSA[0])
    sh(XTENSA[0], "-Os", "-mlongcalls", "-nostdlib", "-Tesp.ld", "-emain", "main.c", "-o", "fw.elf")
    assert (why("fw.elf", "on_level_2")["root"], chain("fw.elf", "on_level_2")[0]) == (
        "vector table",
        "level_2",
    )
    assert chain("fw.elf", "orphan") == []


def test_variables_at_the_bounds_of_sections_are_not_taken_for_the_bounds():
    source = """
        int first_in_data = 1;
        extern char _ebss[];
        NOIPA char *heap(void) { first_in_data++; return _ebss; }
        int main() { return *heap(); }
    """
    assert referrers(firmware("xtensa", source), "first_in_data") == {"heap"}


def test_stripped_file_with_its_map():
    path = firmware("xtensa", STATICS, "-DDRAW=draw")
    sh("xtensa-lx106-elf-strip", path, "-o", "bare.elf")
    found = why("bare.elf", "font", "--map", path.with_suffix(".map"))
    assert [link["name"] for link in found["chain"]] == ["reset", "main", "draw", "glyph", "font"]


@pytest.mark.parametrize("flags", [(), (EMIT_RELOCS,)], ids=["plain", "relocations"])
@pytest.mark.parametrize("literals", ["-mtext-section-literals", "-mno-text-section-literals"])
def test_library_whose_static_functions_have_no_symbols(literals, flags):
    source = """
        int level = 1;
        NOIPA int exported(int x) { return x + level; }
        NOIPA static int hidden(int x) { return exported(x) + 100000; }
        int main() { return hidden(1) + 1; }
    """
    write(".", {"blob.c": NOIPA + source})
    need(XTENSA[0])
    sh(XTENSA[0], "-Os", "-mlongcalls", literals, "-c", "blob.c")
    sh("xtensa-lx106-elf-strip", "--strip-unneeded", "blob.o")
    path = build_for(".", "xtensa", "blob.o", *flags)
    for file in (path, without_map(path)):
        assert chain(file, "level") == ["reset", "main", "[section .text]", "exported", "level"]


def test_archives_give_the_same_references_as_emitted_relocations(tmp_path):
    need(XTENSA[0])
    sh(XTENSA[0], "-Os", "-mlongcalls", *GC_SECTIONS[:2], "-c", SOURCES / "features.c")
    sh("xtensa-lx106-elf-ar", "rcs", "libmain.a", "features.o")
    path = build_for(tmp_path, "xtensa", "libmain.a", EMIT_RELOCS)
    from_archive = score(path, lambda image: read_archives(tmp_path, image))
    outside = {"reset", "handlers", "on_timer", "count_tick"}
    assert from_archive.confirmed == {pair for pair in score(path).confirmed if pair[0].name not in outside}
    assert len(from_archive.confirmed) > 25 and not from_archive.wrong | from_archive.missed


def test_big_endian_code_is_not_guessed_at(monkeypatch):
    elf = open_program(firmware("xtensa", STATICS, "-DDRAW=draw", EMIT_RELOCS), ReadOptions()).elf
    assert can_build_graph(elf)
    monkeypatch.setattr(elf, "byte_order", ">")
    assert not can_build_graph(elf)


@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
def test_walk_finds_the_instructions_that_the_property_tables_give(tmp_path, level):
    """objdump reads .xt.prop, and so knows the padding. `walk` gets only each function's bytes."""
    path = build_for(tmp_path, "xtensa-properties", "features.c", level)
    elf = open_program(path, ReadOptions()).elf
    assert elf.section(".xt.prop")
    listed = re.findall(r"^(\w+):\t\w{4,6} +\t(?!\.byte|ill)", sh(OBJDUMP, "-d", path), re.MULTILINE)
    text = elf.section(".text")
    functions = [symbol for symbol in elf.symbols if symbol.type == STT_FUNC]
    found = set()
    for function in functions:
        code = elf.contents(text)[function.address - text.address :][: function.size]
        found |= {operation.address for operation in walk(function.address, code, word_at=lambda _: None)}
    inside = {address for f in functions for address in range(f.address, f.address + f.size)}
    assert found == {int(address, 16) for address in listed} & inside and len(found) > 200


def test_decoding_agrees_with_objdump():
    need(OBJDUMP)
    generator = random.Random(1)
    words = [generator.randbytes(3) for _ in range(6000)]
    words += [bytes([low, high, 0]) for low in range(0, 256, 16) for high in range(0, 256, 5)]
    words += [bytes([low, 0xF0, 0]) for low in range(13, 256, 16)]
    # Whatever becomes of a word's last bytes, objdump is in step again at the next label.
    lines = [f"w{number}: .byte {','.join(map(str, word))},0,0" for number, word in enumerate(words)]
    write(".", {"words.s": "\n".join(lines) + "\n"})
    sh("xtensa-lx106-elf-as", "words.s", "-o", "words.o")
    sh("xtensa-lx106-elf-objcopy", "-R", ".xt.prop", "--change-addresses=0x1000000", "words.o")
    listing = re.findall(r"<w(\d+)>:\n *(\w+):\t(\w+) +\t(\S+)\s*?(.*)", sh(OBJDUMP, "-dz", "words.o"))
    known = [entry for entry in listing if entry[3] not in ("excw", ".byte")]
    assert len(known) > 3000
    flows = {"call0": Flow.CALL, "callx0": Flow.INDIRECT_CALL, "j": Flow.JUMP, "jx": Flow.INDIRECT_JUMP}
    flows |= dict.fromkeys(("ret", "rfe", "rfi", "rfde", "rfdo", "rfdd"), Flow.RETURN) | {"ill": Flow.TRAP}
    for number, address, code, mnemonic, operands in known:
        operation = decode(words[int(number)], 0, int(address, 16))
        name, case = mnemonic.removesuffix(".n"), (code, mnemonic, operands)
        is_branch = name.startswith("b") and name != "break"
        assert operation.size == len(code) // 2, case
        assert operation.flow is (Flow.BRANCH if is_branch else flows.get(name, Flow.NEXT)), case
        if is_branch or name in ("call0", "j", "l32r"):
            assert operation.target == int(re.search(r"(\w+) <", operands)[1], 16), case
        if name in ("addi", "addmi", "movi"):
            assert (operation.immediate - int(operands.split()[-1], 0)) % 2**32 == 0, case
        if re.fullmatch(
            r"l\d+\w+|add\w*|sub\w*|mov\w*|and|x?or|s[lr][lac]i?|extui|mul\w+|neg|abs|nsau?", name
        ):
            assert f"a{operation.destination}," == operands.split()[0], case
        elif is_branch or re.fullmatch(r"s\d+i|ss\w+", name):
            assert operation.destination is None, case


def test_any_bytes_are_walked_within_their_bounds():
    generator = random.Random(2)
    for _ in range(300):
        content = bytes(
            generator.choice([0, generator.randrange(256)]) for _ in range(generator.randrange(200))
        )
        operations = walk(
            0x1000, content, word_at=lambda address: 0x1000 + address % 97 if address % 5 else 0
        )
        assert all(0x1000 <= each.address < each.end <= 0x1000 + len(content) for each in operations)


def test_diff_has_chains_without_relocations():
    old = firmware("xtensa", STATICS, "-DDRAW=small", folder="old")
    new = firmware("xtensa", STATICS, "-DDRAW=draw", folder="new")
    changes = footprint("diff", old, new, "--format", "json").out
    assert re.search(r'"main",\s+"draw",\s+"glyph",\s+"font"', changes)
