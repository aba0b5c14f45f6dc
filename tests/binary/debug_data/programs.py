"""A small program for the tests of debug data, and ways to change its ELF file as other toolchains would write it."""

import struct
from pathlib import Path

from footprint.binary.elf import Elf
from tests.binary.oracles import ARM, SCRIPT
from tests.support import footprint, need, sh, write

GCC = ARM
CLANG = ("clang-19", "--target=thumbv7em-none-eabi")
SECTIONS = ("-ffunction-sections", "-fdata-sections")
SOURCES = {
    "src/main.c": """
        extern const char curve[]; extern int gain; char *net(void); char *disk(void); int last(int);
        volatile const void *sink;
        void reset(void) { sink = curve; sink = net(); sink = disk(); gain = last(gain); }
    """,
    "src/net/util.c": """
        static char scratch[76];
        char *net(void) { return scratch; }
        int middle(int x) { return x * 9 + scratch[x]; }
        int last(int x) { return x * 7 + scratch[x]; }
    """,
    "src/disk/util.c": "static char scratch[332]; char *disk(void) { return scratch; }",
    "src/tables.c": "const char curve[200] = {1, 2}; int gain = 3;",
}
FILES = {
    ("reset", "src/main.c"),
    ("sink", "src/main.c"),
    ("net", "src/net/util.c"),
    ("middle", "src/net/util.c"),
    ("last", "src/net/util.c"),
    ("scratch", "src/net/util.c"),
    ("disk", "src/disk/util.c"),
    ("scratch", "src/disk/util.c"),
    ("curve", "src/tables.c"),
    ("gain", "src/tables.c"),
}


def build(folder, *flags, compiler=GCC, linker=("arm-none-eabi-ld",), sources=SOURCES):
    """Build folder/fw.elf with no map, so that only the debug data can name the files. Objects go to obj/."""
    need(compiler[0], linker[0])
    folder = Path(folder)
    write(folder, {**sources, "link.ld": SCRIPT})
    objects = [Path("obj", name).with_suffix(".o") for name in sources]
    for source, target in zip(sources, objects, strict=True):
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        sh(*compiler, "-Os", "-ffreestanding", *flags, "-c", source, "-o", target, cwd=folder)
    sh(*linker, "-T", "link.ld", *objects, "-o", "fw.elf", cwd=folder)
    return folder / "fw.elf"


def symbol_files(path, *options, warning=None):
    """Return each symbol's name with its file. There must be no warning but the one that is expected."""
    result = footprint("size", path, "--by", "symbol", "--format", "json", *options)
    assert warning in result.err if warning else not result.err, result.err
    [binary] = result.json["binaries"]
    return {(row["name"], row["file"]) for row in binary["rows"] if not row["name"].startswith("[")}


def section(path, name):
    elf = Elf(Path(path).read_bytes(), str(path))
    return elf.contents(elf.section(name))


def replace_section(path, name, content):
    Path("section.bin").write_bytes(content)
    sh("arm-none-eabi-objcopy", f"--update-section={name}=section.bin", path)


def address_of(path, name):
    return next(symbol.address for symbol in Elf(Path(path).read_bytes(), "").symbols if symbol.name == name)


def with_symbol_table(path, symbols):
    """Give a 32-bit file another symbol table, of (name, address, size, type, is_global, section number)."""
    data = bytearray(Path(path).read_bytes())
    table = Elf(bytes(data), "").symbol_table
    names, records = b"\0", bytes(16)
    for name, address, size, kind, is_global, number in symbols:
        records += struct.pack("<IIIBBH", len(names), address, size, is_global << 4 | kind, 0, number)
        names += name.encode() + b"\0"
    (headers,) = struct.unpack_from("<I", data, 32)
    for number, content in ((table.number, records), (table.link, names)):
        struct.pack_into("<II", data, headers + 40 * number + 16, len(data), len(content))
        data += content
    Path(path).write_bytes(data)
