"""The four totals against GNU size, and files that are not what they should be."""

import contextlib
import random
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.elf import Elf
from footprint.binary.image import Image, ReadOptions
from footprint.errors import InputError
from tests.binary.oracles import ARM, gnu_size, measure
from tests.support import FOOTPRINT, footprint, need, sh, write

SOURCE = """
int counter = 3; const char banner[40] = "hello"; char scratch[100];
int main(void) { return counter + banner[counter] + scratch[counter]; }
"""
COMPILERS = {
    "x86-64": ("cc",),
    "arm": ARM,
    "arm-big-endian": (*ARM, "-mbig-endian"),
    "aarch64-big-endian": ("aarch64-linux-gnu-gcc", "-mbig-endian"),
    "riscv32": ("riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32"),
    "avr": ("avr-gcc", "-mmcu=atmega328p"),
}


def totals(*paths):
    """Return (text, data, bss, total) for each binary, as `footprint size` gives them."""
    binaries = footprint("size", *paths, "--format", "json").json["binaries"]
    return [(binary["text"], binary["data"], binary["bss"], binary["total"]) for binary in binaries]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    need("cc")
    folder = tmp_path_factory.mktemp("program")
    write(folder, {"a.c": SOURCE})
    sh("cc", "-g", "a.c", "-o", "a.out", cwd=folder)
    return folder / "a.out"


@pytest.mark.parametrize("machine", COMPILERS)
@pytest.mark.parametrize(
    "flags", [["-c"], ["-nostdlib", "-static", "-Wl,-e,main,--unresolved-symbols=ignore-all"]]
)
def test_any_machine(machine, flags):
    need(COMPILERS[machine][0])
    write(".", {"a.c": SOURCE})
    sh(*COMPILERS[machine], "-g", "-Os", "-fno-common", "a.c", *flags, "-o", "out")
    assert {row["name"]: row["size"] for row in measure("out")["symbol"]}.items() >= {
        "banner": 40,
        "scratch": 100,
    }.items()


def test_a_sweep_of_this_system():
    need("size")
    folders = [Path("/usr/bin"), *Path("/usr/lib").glob("*-linux-gnu")]
    paths = sorted(
        path for folder in folders for path in folder.iterdir() if path.is_file() and not path.is_symlink()
    )
    chosen = []
    for path in random.Random(1).sample(paths, min(len(paths), 600)):
        with contextlib.suppress(OSError), path.open("rb") as file:
            if file.read(4) in (b"\x7fELF", b"!<ar") and path.stat().st_size < 20 << 20:
                chosen.append(path)
    assert len(chosen) > 20
    assert totals(*chosen) == [line for path in chosen for line in gnu_size(path)]


def test_tables_equal_pyelftools(program):
    ours = Elf(program.read_bytes(), "a.out")
    with program.open("rb") as file:
        theirs = ELFFile(file)
        assert [(s.name, s.address, s.size) for s in ours.sections] == [
            (s.name, s["sh_addr"], s["sh_size"]) for s in theirs.iter_sections()
        ]
        assert [(s.name, s.address, s.size) for s in ours.symbols] == [
            (s.name, s["st_value"], s["st_size"])
            for s in theirs.get_section_by_name(".symtab").iter_symbols()
        ]


@pytest.mark.parametrize("mode", ["rcs", "rcsT"])
def test_an_archive_lists_its_members(mode):
    need("cc", "ar")
    write(".", {"a.c": SOURCE, "a_member_with_a_long_name.c": "char odd[7] = {1};"})
    sh("cc", "-c", "a.c", "a_member_with_a_long_name.c")
    sh("ar", mode, "lib.a", "a.o", "a_member_with_a_long_name.o")
    assert totals("lib.a") == gnu_size("lib.a")
    assert "lib.a(a_member_with_a_long_name.o)" in footprint("size", "lib.a").out


def test_extended_section_numbering():
    need("as")
    lines = (f'.section .data.s{n},"aw"\n.globl s{n}\ns{n}: .byte 1\n.size s{n},1\n' for n in range(65_600))
    write(".", {"many.s": "".join(lines)})
    sh("as", "many.s", "-o", "many.o")
    (binary,) = footprint("size", "many.o", "--by", "symbol", "--format", "json").json["binaries"]
    assert binary["data"] == gnu_size("many.o")[0][1] == 65_600
    assert {"s65599", "s65520"} <= {row["name"] for row in binary["rows"]}


def test_misleading_files_get_a_warning(program):
    content = bytearray(program.read_bytes())
    content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    write(".", {"bare": bytes(content), "a.c": SOURCE, "bitcode.o": b"BC\xc0\xde" + bytes(60)})
    sh("objcopy", "--only-keep-debug", program, "debug")
    sh("cc", "-flto", "-c", "a.c", "-o", "lto.o")
    for name, words in {
        "bare": "no section headers",
        "debug": "debug data",
        "lto.o": "LTO",
        "bitcode.o": "LTO",
    }.items():
        assert words in footprint("size", name).err
    assert totals("debug", "lto.o") == gnu_size("debug") + gnu_size("lto.o")
    assert footprint("size", program).err == ""


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b":020000040800F2\n:00000001FF\n", "Intel HEX"),
        (b"S00600004844521B\n", "S-record"),
        (b"\xcf\xfa\xed\xfe" + bytes(60), "Mach-O"),
        (b"MZ" + bytes(80), "PE"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "Git LFS"),
        (b"\x00\x50\x00\x20\x09\x00\x00\x08" * 9, "raw binary"),
        (b"\x7fELF\x02", "cut short"),
        (b"!<arch>\nshort", "cut short"),
    ],
)
def test_a_foreign_file_is_named_for_what_it_is(content, words):
    write(".", {"file": content})
    assert words in footprint("size", "file", status=2).err


def test_a_bad_file_does_not_hide_the_others(program):
    result = footprint("size", "absent", program, "--format", "json", status=2)
    assert "absent: no such file" in result.err
    assert len(result.json["binaries"]) == 1


@given(st.data())
def test_any_cut_is_an_error(program, data):
    content = program.read_bytes()
    with pytest.raises(InputError, match="cut short"):
        Elf(content[: data.draw(st.integers(4, len(content) - 1))], "cut")


@given(st.data())
def test_damage_is_refused_or_still_adds_up(program, data):
    content = bytearray(program.read_bytes())
    tables = st.one_of(st.integers(4, 64 + 56 * 8), st.integers(len(content) - 5000, len(content) - 1))
    for offset, value in data.draw(st.lists(st.tuples(tables, st.integers(0, 255)), min_size=1, max_size=6)):
        content[offset] = value
    with contextlib.suppress(InputError):
        image = Image("damaged", Elf(bytes(content), "damaged"), None, ReadOptions())
        assert sum(row.size for row in image.rows) == sum(region.occupied for region in image.regions)


@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
@pytest.mark.parametrize("count", [1 << 40, 900_000])
def test_a_huge_section_count_is_refused_in_little_memory(program, count):
    content = bytearray(program.read_bytes())
    (table,) = struct.unpack_from("<Q", content, 0x28)
    struct.pack_into("<H", content, 0x3C, 0)
    struct.pack_into("<Q", content, table + 32, count)
    write(".", {"huge": bytes(content)})
    done = subprocess.run(
        [shutil.which("prlimit"), f"--as={1 << 30}", *FOOTPRINT, "size", "huge"], capture_output=True
    )
    assert done.returncode == 2
    assert b"limit" in done.stderr or b"cut short" in done.stderr
