"""Regions against the linker's own figures."""

import random
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from footprint.binary.linker_script.reader import read_script
from footprint.errors import InputError
from tests.binary.oracles import ARM, SCRIPT, link, linker_usage, measure, rows_named
from tests.support import footprint, need, sh, write

MAIN = {
    "main.c": "int ready = 1; char ring[300]; const char table[64] = {1}; void reset(void) { ring[ready] = table[ready]; }"
}


def blob(section, name, size, flags="a", kind="progbits", align=4):
    """Return assembly for one global object of the given size, in the given section."""
    return (
        f'.section {section},"{flags}",%{kind}\n.balign {align}\n.global {name}\n.type {name},%object\n'
        f"{name}: .space {size}\n.size {name},{size}\n"
    )


def with_sections(text):
    """Return the standard linker script with more statements at the end of its SECTIONS block."""
    return SCRIPT.rstrip().removesuffix("}") + text + "\n}\n"


@pytest.mark.parametrize("seed", range(24))
def test_random_layouts(seed, tmp_path):
    """`measure` compares `used` with what the linker printed."""
    rng = random.Random(seed)
    source, placed = "", ""
    for number in range(rng.randint(3, 9)):
        flags, kind, where = rng.choice(
            [("a", "progbits", "> FLASH"), ("ax", "progbits", "> FLASH"), ("aw", "progbits", "> FLASH"),
             ("aw", "progbits", "> RAM AT> FLASH"), ("ax", "progbits", "> FAST AT> FLASH"),
             ("aw", "nobits", "> RAM"), ("aw", "nobits", "> FAST"), ("aw", "nobits", "> FLASH")]
        )  # fmt: skip
        size, align = rng.choice([0, 1, 7, 64, 333]), rng.choice([1, 4, 32, 128])
        source += blob(f".s{number}", f"s{number}", size, flags, kind, align)
        padding = rng.choice(["", "", ". = ALIGN(16);"])
        placed += (
            f".s{number} {'(NOLOAD)' if kind == 'nobits' else ''} : {{ *(.s{number}) {padding} }} {where}\n"
        )
    memory = "FAST (rwx) : ORIGIN = 0, LENGTH = 8K\nFLASH : ORIGIN = 0x1000000, LENGTH = 64K\nRAM : ORIGIN = 0x2000000, LENGTH = 8K"
    script = f"MEMORY {{ {memory} }}\nSECTIONS {{ .text : {{ *(.text) }} > FLASH\n{placed} }}"
    found = measure(link(tmp_path, {"a.S": ".text\nnop\n" + source}, script=script))
    assert list(found["regions"]) == ["FAST", "FLASH", "RAM"]


def test_overlays_count_the_largest_in_ram_and_all_in_flash(tmp_path):
    source = blob(".one", "small", 100, "ax") + blob(".two", "large", 400, "ax")
    script = with_sections("OVERLAY : { .one { *(.one) } .two { *(.two) } } > RAM AT> FLASH")
    found = measure(link(tmp_path, {**MAIN, "o.S": source}, script=script))
    assert rows_named(found, "small") == [("FLASH", "o.o", 100)]
    assert rows_named(found, "large") == [("FLASH", "o.o", 400), ("RAM", "o.o", 400)]
    assert found["regions"]["RAM"]["occupied"] == 4 + 300 + 400


def test_thread_local_data(tmp_path):
    source = (
        "__thread char seeded[24] = {1}; __thread char zeroed[500]; char after[8] = {1}; void reset(void) {}"
    )
    script = SCRIPT.replace(
        ".data :", ".tdata : { *(.tdata*) } > RAM AT> FLASH\n.tbss : { *(.tbss*) } > RAM\n.data :"
    )
    found = measure(link(tmp_path, {"t.c": source}, "-g", script=script))
    assert rows_named(found, "seeded") == [("FLASH", "t.c", 24), ("RAM", "t.c", 24)]
    assert rows_named(found, "zeroed") == []
    assert (found["bss"], found["regions"]["RAM"]["used"]) == (500, 32)


@pytest.mark.parametrize(
    ("heap", "elastic"),
    [(". = ABSOLUTE(ORIGIN(RAM) + LENGTH(RAM) - 1K);", 32768 - 1024 - 304), (". += 2K;", 0)],
)
def test_only_a_heap_that_fills_its_region_is_elastic(heap, elastic, tmp_path):
    script = with_sections(f".heap (NOLOAD) : {{ {heap} }} > RAM\n.Stack (NOLOAD) : {{ . += 1K; }} > RAM")
    found = measure(link(tmp_path, MAIN, script=script))
    ram = found["regions"]["RAM"]
    assert (ram["elastic"], ram["reserved"]) == (elastic, (elastic or 2048) + 1024)
    assert rows_named(found, "[reserved]") == [("RAM", None, ram["reserved"])]


def test_the_table_comes_from_the_map_then_the_script_then_the_configuration(tmp_path):
    elf = link(tmp_path, MAIN)
    write(".", {"other.ld": SCRIPT.replace("128K", "64K")})
    regions = 'regions = { FLASH = { origin = 0x08000000, length = "16K" }, RAM = { origin = 0x20000000, length = 512 } }'
    write(".", {"footprint.toml": f"[targets.board]\n{regions}\n"})
    assert measure(elf, "--linker-script", "other.ld")["regions"]["FLASH"]["length"] == 128 << 10
    elf.with_suffix(".map").unlink()
    assert measure(elf, "--linker-script", "other.ld")["regions"]["FLASH"]["length"] == 64 << 10
    assert footprint("size", elf, "--format", "json").json["binaries"][0]["regions"][0]["length"] == 16 << 10


def test_the_default_regions_keep_a_writable_vector_table_out_of_ram(tmp_path):
    script = SCRIPT.replace(".text :", ".isr : { *(.isr) } > FLASH\n.text :")
    elf = link(tmp_path, {**MAIN, "v.S": blob(".isr", "vectors", 64, "aw")}, script=script)
    real = measure(elf)["regions"]
    elf.with_suffix(".map").unlink()
    default_regions = measure(elf)["regions"]
    assert [(region["used"], region["length"]) for region in default_regions.values()] == [
        (region["occupied"], None) for region in real.values()
    ]


def test_an_overflow_is_read_from_the_map_alone(tmp_path):
    need(ARM[0])
    script = SCRIPT.replace("128K", "1K").replace(
        "RAM (rwx)", "SPARE : ORIGIN = 0x08000400, LENGTH = 1K RAM (rwx)"
    )
    write(
        ".",
        {
            "a.S": blob(".rodata.big", "big", 1200)
            + blob(".data.v", "v", 40, "aw")
            + blob(".bss.z", "z", 99, "aw", "nobits"),
            "link.ld": script,
        },
    )
    command = [
        *ARM,
        "-nostdlib",
        "-T",
        "link.ld",
        "a.S",
        "-Wl,-Map=fw.map,--print-memory-usage",
        "-o",
        "fw.elf",
    ]
    linker = subprocess.run(command, capture_output=True, text=True)
    assert "overflowed by 216 bytes" in linker.stderr
    assert {name: region["used"] for name, region in measure("fw.map")["regions"].items()} == linker_usage(
        linker.stdout
    )
    assert "FLASH overflows by 216 bytes" in footprint("size", "fw.elf", status=3).out
    rows = footprint(
        "diff",
        link(tmp_path / "good", {"a.S": blob(".rodata.big", "big", 900)}),
        "fw.map",
        "--format",
        "json",
    ).json["rows"]
    assert (rows[0]["name"], rows[0]["delta"]) == ("big", 300)


def expressions():
    """Return a Hypothesis strategy for expressions in a linker script."""
    numbers = st.integers(1, 5000).flatmap(
        lambda n: st.sampled_from([str(n), hex(n), f"{n % 9 + 1}K", f"0{n:o}", f"0x{n % 99 + 1:x}k"])
    )
    leaves = numbers | st.sampled_from(["ORIGIN(A)", "LENGTH(A)", "early", "DEFINED(absent)", "1M"])
    signs = st.sampled_from(["+", "*", "&", "|", "<", "==", "&&", "-"])
    return st.recursive(
        leaves,
        lambda inner: st.one_of(
            st.builds("{} {} {}".format, inner, signs, inner),
            st.builds("({}) / {}".format, st.builds("({}) & 0xffff".format, inner), numbers),
            st.builds("({} ? {} : {})".format, inner, inner, inner),
            st.builds("MAX({}, {})".format, inner, inner),
            st.builds("ALIGN(({}) & 0xffff, 256)".format, inner),
            st.builds("~({} << 2)".format, inner),
        ),
        max_leaves=6,
    )


@given(expression=expressions())
def test_expressions_equal_the_linkers(tmp_path_factory, expression):
    need("ld", "as")
    folder = tmp_path_factory.mktemp("script")
    script = f"early = 3 * 4K; /* MEMORY {{ }} */\nMEMORY {{\n A (rx) : org = 0x100, len = 2K\n B (!x) : o = 0, l = ({expression}) & 0xffffff\n}}"
    write(folder, {"link.ld": script, "a.s": ""})
    sh("as", "a.s", "-o", "a.o", cwd=folder)
    table = sh("ld", "-T", "link.ld", "a.o", "-M", cwd=folder)
    length = next(int(line.split()[2], 16) for line in table.splitlines() if line.startswith("B "))
    assert read_script(folder / "link.ld", {}).memories[1].length == length


def test_includes_aliases_and_defsym():
    write(
        ".",
        {
            "main.ld": 'INCLUDE sizes.ld\nMEMORY { ROM-1 : ORIGIN = base, LENGTH = size }\nREGION_ALIAS("TEXT", ROM-1);',
            "sizes.ld": "PROVIDE(base = 1); size = 10K;",
        },
    )
    (memory,) = read_script(Path("main.ld"), {"base": 0x4000}).memories
    assert (memory.name, memory.origin, memory.length) == ("ROM-1", 0x4000, 10240)


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("\nMEMORY { A : ORIGIN = start, LENGTH = 1 }", "line 2: region A: start is not defined"),
        ("MEMORY { A : ORIGIN = 1 / 0, LENGTH = 1 }", "division by zero"),
        ("MEMORY { A : ORIGIN = " + "(" * 5000, "nested"),
        ("MEMORY { A : ORIGIN = 0,", "ends in the middle"),
        ("SECTIONS { }", "no MEMORY block"),
        ("INCLUDE bad.ld", "INCLUDE files"),
    ],
)
def test_a_bad_script_names_its_cause(script, words):
    write(".", {"bad.ld": script})
    with pytest.raises(InputError, match=words):
        read_script(Path("bad.ld"), {})
